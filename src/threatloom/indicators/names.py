"""URLs, e-mail addresses, and dotted names, which may be domains, files or neither."""

import re
from collections.abc import Callable, Iterator

from threatloom.graph import Span
from threatloom.indicators.hosts import address_type, host_of, is_public_suffix, is_tld, known
from threatloom.indicators.lexicon import cue, file_extensions, is_function_word, words
from threatloom.indicators.sighting import DAMAGED, Sighting, line_around, stands_alone

_SCHEME = r"(?:https?|s?ftps?|tftp|wss?|tcp|udp|ldaps?|rmi|smb|stratum\+tcp|file)://"
_LONGEST_ROUTE = 4_000
# A URL ends at the next one, unless that is a parameter or an archived page.
_ROUTE = (
    rf"(?:(?!(?<![=/?]){_SCHEME})[^\s<>\"“”‘’`|\\^\u2026\u3000-\u303f\uff00-\uffef])"
    f"{{0,{_LONGEST_ROUTE}}}+"
)
_HOST = r"[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,12}+"
_URL = re.compile(
    rf"{_SCHEME}(?:[\w.%:-]{{1,100}}+@)?(?:{_HOST}|\[[0-9a-f:.]{{2,45}}\]|localhost)(?::\d{{1,5}})?"
    rf"(?:[/?#]{_ROUTE})?",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"(?<![\w-])(?<!\w\.)"
    # o'brien@ has an apostrophe, but in code b'name@ opens a string.
    r"(?:(?P<user>\w(?:[\w.+%-]|(?<=\w)(?<!\b[bfru])['’](?=\w)){0,250}+)@)?"
    r"(?P<name>[\w~$-]{1,250}+(?:\.[\w-]{1,100}+){1,12}+)",
)
_AFTER_HOST = re.compile(rf"(?::\d{{1,5}})?/{_ROUTE}", re.IGNORECASE)
_DAMAGE_BEFORE = re.compile(r"(?:[A-Za-z]{1,63}[!\"#$%&)*+\x00-\x08\x0e-\x1f]|\w{0,63}\ufffd)$")
_DAMAGE_AFTER = re.compile(r"\ufffd|[!\"#$%&)][a-z]{1,63}\.[a-z]{2}")
_BROKEN_BEFORE = re.compile(r"(?<![\w.-])([a-z0-9][a-z0-9.-]{0,63})(?:- | -)$")
_NAME_START = r"(\w[\w .&()\[\]+'–-]{0,70})$"
_QUOTED_START = re.compile(rf"(?:“|(?<![^\s(=])\"){_NAME_START}")
_LABELLED_START = re.compile(rf"(?i)(?:file ?name|attachment)s?:[\s|]*{_NAME_START}")
_ODD_NAME = re.compile(
    r"(?<![^\s(“\"|,/])[\w!#$%&\ufffd][\w.@!\"#$%&)\ufffd-]{3,250}+(?<=[\w.)\"])"
)
_BRACKETS = {")": "(", "]": "[", "}": "{"}
BROKEN = "it may be the end of a name that is broken at a hyphen"


def _trimmed(url: str) -> str:
    """Without the punctuation and markup of the sentence around it."""
    url = re.split(r"\]\(|',|'\)|';|,(?=[\w-]{1,63}\.[a-z]{2,6}/)", url)[0]
    surplus = {close: url.count(close) - url.count(open_) for close, open_ in _BRACKETS.items()}
    end = len(url)
    while url[end - 1] in ".,;:!?'*([" or surplus.get(url[end - 1], 0) > 0:
        surplus[url[end - 1]] = surplus.get(url[end - 1], 0) - 1
        end -= 1
    return re.sub(r"(?<=[/a-z.])\[\d{1,3}\]$", "", url[:end]).rstrip(".")


def _url(start: int, written: str) -> Iterator[Sighting]:
    url = _trimmed(written)
    span, host = Span(start, start + len(url)), host_of("url", url)
    position = url.lower().find(host)
    value = (
        url[: position + len(host)].lower() + url[position + len(host) :]
        if "@" not in url[:position]
        else url
    )
    kind = address_type(host) or ("domain-name" if is_tld(host.rpartition(".")[2]) else None)
    if "\ufffd" in url:
        yield Sighting(span, "url", value, DAMAGED)
    elif len(written) >= _LONGEST_ROUTE:
        yield Sighting(span, "url", value[:200], "it is too long to be read whole")
    elif kind or host == "localhost":
        yield Sighting(span, "url", value)
        if kind:
            yield Sighting(span, kind, host, implied=True)
    else:
        yield Sighting(span, "url", value, "its host is no whole domain or address")


def find_urls(text: str) -> Iterator[Sighting]:
    for match in _URL.finditer(text):
        if _DAMAGE_AFTER.match(text, match.end()):
            yield Sighting(Span(*match.span()), "url", match[0], DAMAGED)
        else:
            yield from _url(match.start(), match[0])


def _is_file_not_domain(name: str, before: str, after: str, defanged: bool) -> bool:
    """For an ending that is both, like .zip or .sh."""
    labels = name.lower().split(".")
    if labels[0] == "www" or re.match(r":\d|/\w", after) or known(name.lower()):
        return False
    if "_" in name or labels[-2] in file_extensions() - {"com"} or before.endswith(("/", "\\")):
        return True
    if cue("domain-before", before) or is_public_suffix(".".join(labels[-2:])):
        return False
    if cue("file-before", before) or cue("file-after", after):
        return True
    return not defanged or bool(re.search(r"(?i)\b[0-9a-f]{32}", f"{before} {after}"))


def _is_domain(name: str, before: str, after: str, defanged: bool) -> bool:
    labels = name.lower().split(".")
    *_, owner, ending = name.split(".")
    if len(name) > 253 or any(len(label) > 63 or label != label.strip("-") for label in labels):
        return False
    if re.search(r"[~$]", name) or "_" in owner or not is_tld(ending.lower()):
        return False
    if defanged or labels[0] == "www":
        return True
    if name.lower() in words("not-domains") or labels[0] in words("code-prefixes"):
        return (bool(known(name.lower())) and name.lower() not in words("not-domains")) or (
            len(labels) > 2 and labels[-1] in ("com", "org")
        )
    if not (ending.islower() or name.isupper()) or re.match(r"\(|\[| ?=", after):
        return False
    if before.endswith(("\\", "$", "%", ").", "].")) and not before.endswith("\\\\"):
        return False
    is_product = ending == "net" and owner.istitle()
    if len(labels) == 2 and (len(owner) < 2 or owner.isdigit() or is_product):
        return bool(known(name.lower()) or cue("domain-before", before) or not (before + after))
    if ending.lower() in words("tlds") and not is_function_word(ending):
        return True
    # The ending is also a word or a property: "user.name", "the attack.it was".
    if name != name.lower():
        return False
    if stands_alone(before, after) or re.match(r":\d\d|/\w", after) or known(name):
        return True
    if cue("domain-before", before) or cue("domain-after", after):
        return True
    return bool(re.search(r"-|\d", owner)) or is_public_suffix(".".join(labels[-2:]))


def _without_next_sentence(name: str) -> str:
    """ "relay.example.com.The" lacks a space."""
    head, _, last = name.rpartition(".")
    ending = head.rpartition(".")[2]
    is_glued = last.istitle() or (last.isdigit() and len(last) < 3)
    is_whole = ending in words("tlds") or ending in file_extensions()
    return head if is_glued and "." in head and is_whole else name


def _file(text: str, span: Span, before: str, after: str) -> Sighting:
    """A name has spaces only where quotes or a label show how far it reaches."""
    quoted = _QUOTED_START.search(before) if after.startswith(('"', "”")) else None
    start = quoted or (None if after.strip(" ,|") else _LABELLED_START.search(before))
    is_command = start and f"{start[1].split()[0].lower()}.exe" in words("system-files")
    if start and not is_command and not re.search(r"\.[A-Za-z]{2,4} ", start[1]):
        span = Span(span.start - len(start[1]), span.end)
    return Sighting(span, "file", text[span.start : span.end])


def _name(match: re.Match[str], is_defanged: Callable[[Span], bool]) -> Iterator[Sighting]:
    text, name = match.string, _without_next_sentence(match["name"].rstrip("-_"))
    start = match.start("name") + len(name) - len(name.lstrip("-_" * (not match["user"])))
    name = name[start - match.start("name") :]
    if name.startswith(".") or "." not in name:
        return
    span = Span(start, start + len(name))
    before, after = line_around(text, span)
    ending, defanged = name.rpartition(".")[2].lower(), is_defanged(span)
    route = _AFTER_HOST.match(text, span.end)
    if match["user"] and is_tld(ending) and ending not in ("zip", "png"):
        whole = Span(match.start(), span.end)
        yield Sighting(whole, "email-addr", f"{match['user']}@{name}".lower().replace("’", "'"))
    elif address_type(name):
        if route and not re.fullmatch(r"/\d{0,2}\W*|/[\d.]{7,}\W*", route[0]):
            yield from _url(start, name + route[0])
    elif ending in file_extensions() and (
        not is_tld(ending) or _is_file_not_domain(name, before, after, defanged)
    ):
        is_package = name.count(".") > 1 and name.startswith(("com.", "org."))
        is_code = is_package or after.startswith("(") or re.search(r"\]\(\S*$", before)
        if name.lower() not in words("not-domains") and not is_code:
            yield _file(text, span, before, after)
    elif _is_domain(name, before, after, defanged):
        # "a.com/b.com" offers two domains.
        is_choice = (
            route
            and route[0].rstrip(".,").rpartition(".")[2] in ("com", "net", "org")
            and route[0].count("/") == 1
        )
        if route and not is_choice and not _trimmed(name + route[0]).endswith((name + "/", name)):
            yield from _url(start, name + route[0])
        else:
            yield Sighting(span, "domain-name", name.lower())


def _checked(text: str, sighting: Sighting) -> Sighting:
    """A name that is only the part after or before a damaged glyph is flawed."""
    span = sighting.span
    before, after = line_around(text, span)
    lost = (
        _DAMAGE_BEFORE.search(before)
        if text[span.start].islower() or before.endswith("\ufffd")
        else None
    )
    if lost and lost[0][-1] in "*+" and (sighting.type == "file" or after.startswith("*")):
        # Emphasis, or a space in a URL.
        return sighting
    if (
        lost
        or _DAMAGE_AFTER.match(after)
        or (before.endswith("@") and _DAMAGE_BEFORE.search(before[:-1]))
    ):
        whole = Span(span.start - (len(lost[0]) if lost else 0), span.end)
        return Sighting(
            whole, sighting.type, text[whole.start : whole.end], DAMAGED, implied=sighting.implied
        )
    if (
        sighting.type == "domain-name"
        and not sighting.implied
        and (head := _BROKEN_BEFORE.search(before))
    ):
        whole = Span(span.start - len(head[0]), span.end)
        return Sighting(whole, sighting.type, f"{head[1]}-{sighting.value}", BROKEN)
    return sighting


def find_damaged(text: str, is_defanged: Callable[[Span], bool]) -> Iterator[Sighting]:
    """Defanged names with punctuation where a ligature was, wherever in the name that is."""
    for match in _ODD_NAME.finditer(text):
        name = match[0].rstrip(".!\"')")
        span = Span(match.start(), match.start() + len(name))
        is_odd = re.search(r"[!\"#$%&)][a-z.-]|\ufffd", name.rpartition("@")[2])
        if is_odd and is_tld(name.rpartition(".")[2]) and is_defanged(span):
            yield Sighting(span, "domain-name", name, DAMAGED)


def find_names(text: str, is_defanged: Callable[[Span], bool]) -> Iterator[Sighting]:
    covered = 0
    for match in _NAME.finditer(text):
        if match.start() >= covered:
            for sighting in _name(match, is_defanged):
                covered = sighting.span.end
                yield _checked(text, sighting)
