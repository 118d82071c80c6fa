"""Undo defanging, and the damage that typesetting does to a value."""

import re
import unicodedata
from collections.abc import Iterator

from threatloom.graph import Span
from threatloom.indicators.lexicon import is_function_word, words
from threatloom.indicators.rewritten import Rewritten

_OPEN, _CLOSE = r"\*{0,2}\\?[\[({<]\ ?", r"\ ?\\?[\])}>]\*{0,2}"
_GAP = r"[ \xa0\u200a\n]"
_DISGUISE = re.compile(
    rf"""
    (?P<scheme>(?<![a-z])
        (?:(?:\[(?=\w{{4,5}}\]))?h\[?[xtх*_]{{1,2}}\]?[px]?\]?(?P<secure>\[?s\]?)?
          |(?P<ftp>f[xt]p)(?P<ftps>s)?|meow(?P<meows>s)?)
        \]?(?:\ ?\\?[\[(]?:\\?[\])]?\ ?\\?\[?(?:/\ ?/?|\\\\?\\?\\?)\\?[\])]?|\[?//\]?)
        (?:\ (?=\w+\[))?)
  | (?P<dot>(?P<lead>{_GAP})?(?:{_OPEN}(?:\.|dot|,){_CLOSE}\.?|\[d\]|\[\.(?=\w)|(?<=\w)\.\](?=\w))
        (?P<trail>{_GAP}(?=\w))?)
  | (?P<escaped>(?<=\w)\\\\?\.(?=\w))
  | (?P<spoken>(?<=\w)(?:\ dot\ |[-_]dot[-_](?=(?:com|net|org)\b)|{_GAP}\.{_GAP}|[。．])(?=\w))
  | (?P<spaced>(?<=\w)\ \.(?=(?-i:com|net|org|ru|info)\b))
  | (?P<at>(?<=\w)(?:\ ?{_OPEN}(?:@|at){_CLOSE}\ ?|\ @\ (?=[\w-]{{1,63}}[.\[])
        |\ at\ (?=[\w-]{{1,63}}\ dot\ ))(?=\w))
  | (?P<mark>\[(?:::?|/|-|://)\])
  | (?P<markdown>\\_(?<!\\\\_))
  | (?P<hyphen>-\xad‐|(?<=\w)[‐‑](?=\w))
  | (?P<invisible>[\u200b-\u200f\u2060\ufeff\xad]+)
  | (?P<ligature>[ﬀ-ﬆ])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DEFANGED = re.compile(
    r"(?i)[\[({<] ?(?:[.:@/,-]|dot|at\b|d\])|\.\]|\\\.|\bdot\b| \. |^(?!https?:|ftp)\S{3,7}:/"
)
_REACH = 80


def is_defanged(written: str) -> bool:
    return bool(_DEFANGED.search(written)) or written.lower().startswith(("hx", "h*", "h["))


def _neighbours(match: re.Match[str]) -> tuple[str, str, str]:
    """The token that ends at the match, the one that starts after it, and the next word."""
    before = re.split(r"\s", match.string[max(0, match.start() - _REACH) : match.start()])[-1]
    after = [*match.string[match.end() : match.end() + _REACH].split(None, 2), "", ""]
    return before, after[0], after[1].strip(".,").lower()


def _dot(match: re.Match[str]) -> str:
    """A space beside "[.]" is part of the disguise, unless it divides words or values."""
    before, after, next_word = _neighbours(match)
    lead, trail = match["lead"] or "", match["trail"] or ""
    if not before[-1:].isalnum():
        return f"{lead}.{trail}"
    if lead and not trail:
        about_ending = is_function_word(before) or next_word in words("ending-nouns")
        return f"{lead}." if about_ending and "." not in before else "."
    if trail and not lead:
        is_whole = "." in before and before.rpartition(".")[2].lstrip("])}") in words("tlds")
        ending = re.split(r"\W", after)[0]
        if (ending.istitle() and ending.isalpha()) or (
            is_whole and (after != ending or ending not in words("tlds"))
        ):
            return f".{trail}"
    return "."


def _is_spoken_dot(match: re.Match[str]) -> bool:
    """ "relay dot example dot com", but not "the dot com years"."""
    before, after, next_word = _neighbours(match)
    ending = re.split(r"\W", after)[0]
    if match[0] in "。．":
        return before[-1:].isascii() and ending.isascii() and not ending.istitle()
    if is_function_word(before) or (ending.istitle() and "dot" not in match[0].lower()):
        return False
    if before[-1:].isdigit() and ending.isdigit():
        return True
    goes_on = (
        next_word == match[0].strip().lower() != ""
        or " . " in match.string[match.end() :][: len(after) + 3]
    )
    is_ending = ending.lower() in words("tlds") and not is_function_word(ending)
    return goes_on or (is_ending and next_word not in words("ending-nouns"))


def _plain(match: re.Match[str]) -> str:
    written = match[0]
    match match.lastgroup:
        case "scheme":
            if not re.search(r"(?i)p|xx", written) and "meow" not in written.lower():
                return written
            secure = match["secure"] or match["ftps"] or match["meows"]
            return ("ftp" if match["ftp"] else "http") + "s" * bool(secure) + "://"
        case "dot":
            return _dot(match)
        case "escaped":  # but not a hidden folder in a Windows path
            return written if re.search(r"\\[^._]|^\W?(?:%|\w:$)", _neighbours(match)[0]) else "."
        case "markdown":
            before = _neighbours(match)[0]
            return written if re.search(r"(?:\b\w:|%)$", before) else "_"
        case "spoken":
            return "." if _is_spoken_dot(match) else written
        case "spaced":  # but not "obfuscated .net"
            return "." if re.search(r"\w\.\w|//|@|\[\.", _neighbours(match)[0]) else written
        case "mark":
            return written[1:-1]
        case "ligature":
            return unicodedata.normalize("NFKC", written)
    return {"at": "@", "hyphen": "-"}.get(match.lastgroup or "", "")


def _edits(text: str) -> Iterator[tuple[Span, str]]:
    for match in _DISGUISE.finditer(text):
        if (plain := _plain(match)) != match[0]:
            yield Span(*match.span()), plain


def refang(text: str) -> Rewritten:
    return Rewritten(text, _edits(text))
