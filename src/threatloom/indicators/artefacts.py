"""Paths, registry keys, catalogue ids, autonomous systems and wallets."""

import hashlib
import re
from collections.abc import Iterator

from threatloom.graph import Span
from threatloom.indicators.hosts import address_type
from threatloom.indicators.lexicon import cue, file_extensions, is_function_word, words
from threatloom.indicators.sighting import Sighting, line_around, stands_alone

_PART = r"(?:[^\s\\/:*?\"“”‘’'`|,;«»]|(?<=\w)'(?=\w)){1,255}+"
_ROOT = re.compile(
    r"(?<![\w%])(?:(?P<hive>HKEY_[A-Z_]{4,25}|HK(?:LM|CU|CR|CC|U)):?|[A-Z]:|%[\w()]{2,30}%"
    r"|\$env:\w{2,30}|(?<![\\:\]>}])\\\\[\w.$-]{1,63})(?=\\{1,2}[^\s\\])",
    re.IGNORECASE,
)
_STEP = re.compile(rf"\\{{1,2}}(?P<part>{_PART})")
_FOLDER_REST = re.compile(r"(?: [\w(&-][\w().&-]{0,40}+){1,4}(?=\\)")
_FILE_REST = re.compile(r"(?: [A-Z0-9(][\w()-]{0,40}+){1,3}\.(\w{2,5})\b")
_LAST_REST = re.compile(r"(?P<words>(?: [A-Z][A-Za-z]{1,30}+){1,2})(?P<closed>[\"”`])?")
_QUOTES = {'"': '"”', "“": '”"', "'": "'", "‘": "’", "`": "`"}
_QUOTED = re.compile(r"(?:[^\n\t/:*?\"“”‘’'`|<>]|(?<=\w)['’](?=\w)){1,260}+")
_PROGRAM = re.compile(r"(?i)\.(?:exe|com|bat|cmd|scr|ps1|vbs|js|dll)(?=,| (?! *\.\w))")
_ARGUMENT = re.compile(r" (?:[-%$]\w|&&|\\|\.\\)|, ")
_UNIX = re.compile(
    r"(?<![\w/.:~>\])-])(?:~|\$HOME|/(?:etc|tmp|var|usr|bin|sbin|opt|home|root|dev|proc|lib|lib64|boot"
    r"|mnt|run|data|sdcard|system|private|Library|Users|Applications|System))"
    r"(?:/(?:Application Support|[\w.@+~-]{1,255}+)){1,40}+/?"
)
_DASH = r"[-‐-―_ ] ?"
_CATALOGUE = re.compile(
    rf"(?<![A-Za-z0-9])(?:CVE{_DASH}(?P<year>(?:19|20)\d\d) ?{_DASH}(?P<number>\d{{4,7}})"
    rf"|CWE{_DASH}(?P<weakness>\d{{1,4}})|(?-i:AS(?:N:? ?|-)?(?P<system>\d{{2,10}})))(?!\d)",
    re.IGNORECASE | re.ASCII,
)
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_WALLET = re.compile(
    rf"(?<![\w/+])(?:(?P<checked>[13LMDTX][{_BASE58}]{{25,34}})|(?:bc|ltc)1[02-9ac-hj-np-z]{{25,87}}"
    rf"|0x[0-9a-fA-F]{{40}}|[48][0-9AB][{_BASE58}]{{93}}(?:[{_BASE58}]{{11}})?)(?![\w+])"
)


def _has_extension(part: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]\w{0,7}$|\.\d{3}$", part))


def _path_end(text: str, position: int) -> int:
    """A space is within a path if more of the path follows it, before any word of prose."""
    while step := _STEP.match(text, position):
        position = step.end()
        if text.startswith("\\", position):
            continue
        if _has_extension(step["part"].rstrip(".)]")) or step["part"].endswith("."):
            break
        rest = _FOLDER_REST.match(text, position)
        joins = rest and not any(
            w.islower() and is_function_word(w)
            for w in rest[0].split()
            if rest[0] != " and Settings"
        )
        if rest and joins and not _ROOT.match(text, position + rest[0].rfind(" ") + 1):
            position = rest.end()
        elif (name := _FILE_REST.match(text, position)) and name[1].lower() in file_extensions():
            return name.end()
        elif (last := _LAST_REST.match(text, position)) and (
            last["closed"] is not None
            or (step["part"] + last["words"]).replace(" ", "").lower() in words("system-places")
        ):
            return last.end("words")
    return position + text.startswith("\\", position)


def _quoted_end(text: str, root: re.Match[str]) -> int:
    """Quotes show how far a path reaches, unless they hold a command or a sentence. Else 0."""
    closers = _QUOTES.get(text[root.start() - 1 : root.start()])
    inside = _QUOTED.match(text, root.end())
    if not (closers and inside):
        return 0
    program = _PROGRAM.search(inside[0])
    path = inside[0][: program.end()] if program else inside[0].rstrip(" ,;.")
    is_closed = text.startswith(tuple(closers), inside.end())
    first, *rest = path.rpartition("\\")[2].split() or [""]
    if not (program or is_closed) or _ARGUMENT.search(path):
        return 0
    if rest and f"{first.lower()}.exe" in words("system-files") and "\\windows\\" in path.lower():
        return 0
    glue = [word for word in rest if word.islower() and is_function_word(word)]
    if set(glue) - {"of", "and", "for", "to"} or (glue and not _has_extension(path)):
        return 0
    return root.end() + len(path)


def find_paths(text: str) -> Iterator[Sighting]:
    end = 0
    for root in _ROOT.finditer(text):
        if root.start() < end:
            continue
        path = text[root.start() : _quoted_end(text, root) or _path_end(text, root.end())]
        for _ in range(3):
            path = path.rstrip(".!")
            if path[-1] in ")]>" and path.count(path[-1]) > path.count(
                "([<"[")]>".index(path[-1])]
            ):
                path = path[:-1]
        end = root.start() + len(path)
        value = (path[:1] + path[1:].replace("\\\\", "\\")).rstrip("\\")
        kind = "file" if _has_extension(value.rpartition("\\")[2]) else "directory"
        if "\\" in value.lstrip("\\"):
            yield Sighting(
                Span(root.start(), end), "windows-registry-key" if root["hive"] else kind, value
            )
        if root[0].startswith("\\") and address_type(server := root[0][2:]):
            yield Sighting(Span(root.start(), end), "ipv4-addr", server, implied=True)
    for match in _UNIX.finditer(text):
        path = match[0].rstrip(".")
        kind = "directory" if path.endswith("/") else "file"
        yield Sighting(Span(match.start(), match.start() + len(path)), kind, path.rstrip("/"))


def _has_checksum(address: str) -> bool:
    number = 0
    for digit in address:
        number = number * 58 + _BASE58.index(digit)
    raw = number.to_bytes(26, "big")[1:]
    return hashlib.sha256(hashlib.sha256(raw[:-4]).digest()).digest()[:4] == raw[-4:]


def find_identifiers(text: str) -> Iterator[Sighting]:
    for match in _CATALOGUE.finditer(text):
        span = Span(*match.span())
        if match["year"]:
            yield Sighting(span, "cve", f"CVE-{match['year']}-{match['number']}")
        elif match["weakness"]:
            yield Sighting(span, "cwe", f"CWE-{match['weakness']}")
        elif not text[span.end : span.end + 1].isalpha() and int(match["system"]) < 1 << 32:
            before, after = line_around(text, span)
            is_product = int(match["system"]) in (400, 9100)
            if not is_product or stands_alone(before, after) or cue("address-nearby", before):
                yield Sighting(span, "autonomous-system", f"AS{int(match['system'])}")
    for match in _WALLET.finditer(text):
        span = Span(*match.span())
        if not match["checked"] or _has_checksum(match[0]):
            yield Sighting(span, "cryptocurrency-wallet", match[0])
        elif cue("wallet-nearby", line_around(text, span)[0]) and not re.fullmatch(
            "(?i)[0-9a-f]+", match[0]
        ):
            yield Sighting(span, "cryptocurrency-wallet", match[0], "its checksum is wrong")
