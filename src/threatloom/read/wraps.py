"""Rejoin lines that were broken only to fit, settling each break from the rest of the report."""

import re
from collections.abc import Sequence
from itertools import pairwise

from threatloom.read.chunks import is_prose
from threatloom.read.suffixes import is_delegated
from threatloom.read.tlp import LABEL
from threatloom.wordlists import word_list

_LONGEST_TOKEN = 2_000
_PUNCTUATION = "\"'“”‘’()<>,.;:!?*`"
_SPECIAL_USE = ("example", "test", "invalid", "onion", "local", "bit")
_HYPHENS = ("-", "‐", "\xad")
_ITEM = re.compile(r"\s*(?:[-*+•▪◦●■‣–>#]+|\(?(?:\d{1,2}|[a-z])[.)]|\[\d+\]|o)\s")
_FIELD = re.compile(r"[A-Z][\w&/-]*(?: [\w&/-]+){0,2}: ")
_HASH = r"(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})"
_DOT = r"(?:\.|\[\.\])"
_HOST = rf"(?:[\w-]{{1,63}}{_DOT}){{1,8}}(?:[a-z]{{2,12}}|\d{{1,3}})"
_STARTS_VALUE = re.compile(
    rf"(?i)\W?(?:[a-z]{{3,5}}\[?:\]?//|www{_DOT}|[a-z]:\\|%\w+%|HK[A-Z_]{{2,}}\\|{_HASH}$)"
)
_ADDRESS = re.compile(rf"(?i)\W?(?:[a-z]{{3,5}}\[?:\]?//|{_HOST}(?::\d+)?/)")
_PATH = re.compile(r"(?i)\W?(?:[a-z]:|%\w+%|HK[A-Z_]{2,})\\")
_WHOLE_HOST = re.compile(rf"(?i)(?:[\w.+-]{{1,200}}@)?{_HOST}(?::\d+)?")


def _tail(line: str) -> str:
    return (line[-_LONGEST_TOKEN:].rsplit(None, 1) or [""])[-1]


def _head(line: str) -> str:
    return (line[:_LONGEST_TOKEN].split(None, 1) or [""])[0]


def _key(token: str) -> str:
    return token.replace("[.]", ".").strip(_PUNCTUATION).lower()


def _is_suffix(word: str) -> bool:
    return word in word_list("read/data/endings")


def is_new_item(line: str) -> bool:
    """A bullet, a numbered item, a table row or a marking: never the rest of the line above."""
    return bool(_ITEM.match(line) or "|" in line or LABEL.fullmatch(line.strip()))


def reads_on(line: str, following: str) -> bool:
    """Whether the words suggest that a line which filled its width goes on in the next."""
    if is_new_item(following) or "|" in line or not is_prose(line) or len(line.split()) < 3:
        return False
    if _tail(line).lower() in word_list("read/data/function-words") or line.endswith(","):
        return True
    if line.rfind("(") > line.rfind(")") and ")" in following:
        return True
    if _FIELD.match(following) or (line.endswith(":") and not is_prose(following)):
        return False
    # Only a sentence's last word stands alone on a line, and it has a stop after it.
    return " " in following.strip() or following.rstrip().endswith((".", ")", ":", "”", '"'))


class Joiner:
    """Knows which words and values a report spells out whole."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.known: set[str] = set()
        self.guesses: list[str] = []
        for previous, line in pairwise(["", *lines]):
            tokens = line.split()[previous.endswith(_HYPHENS) :]
            for key in map(_key, tokens):
                self.known.add(key)
                self.known.update(re.split(r"[/@:]", key))
        breaks = [(_tail(a)[:-1], _head(b)) for a, b in pairwise(lines) if a.endswith(_HYPHENS)]
        dropped = sum(_key(left + right) in self.known for left, right in breaks)
        kept = sum(_key(f"{left}-{right}") in self.known for left, right in breaks)
        self._hyphenates = dropped > kept

    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{value} is broken at a hyphen and appears nowhere whole; the hyphen was kept."
            for value in dict.fromkeys(self.guesses)
        )

    def mend(self, line: str, following: str, full: bool, in_cell: bool = False) -> str | None:
        """`line` as it should end if `following` goes on in mid-word or mid-value, else None.

        `full` says that the line had no room for another character.
        """
        left, right = _tail(line), _head(following)
        if not left or not right or _STARTS_VALUE.match(right) or _ITEM.match(following):
            return None
        if left.endswith(_HYPHENS) and left[-2:-1].isalnum() and right[0].isalnum():
            if right in ("and", "or", "to"):  # "first- and second-stage"
                return None
            keep = left[-1] != "\xad" and self._keeps_hyphen(left[:-1], right)
            return line[:-1] + "-" * keep
        alone = in_cell and left == line.strip() and right == following.strip()
        return line if self._is_broken_value(left, right, full, alone) else None

    def _keeps_hyphen(self, left: str, right: str) -> bool:
        whole = _key(f"{left}-{right}")
        if whole in self.known:
            return True
        if _key(left + right) in self.known:
            return False
        first, second = left.lstrip(_PUNCTUATION), right.rstrip(_PUNCTUATION)
        if first.isalpha() and second.isalpha() and second.islower():
            is_word = first.lower() in self.known or first.lower() in word_list(
                "read/data/prefixes"
            )
            if self._hyphenates:
                return is_word and second in self.known and len(second) > 3
            return is_word or first.isupper() or (second in self.known and len(second) > 4)
        if _is_domain(whole):
            self.guesses.append(whole)
        return True

    def _is_broken_value(self, left: str, right: str, full: bool, alone: bool) -> bool:
        first, second, whole = _key(left), _key(right), _key(left + right)
        if left[-1] in ",;:)\"”'" or not second:
            return False
        if "." in whole and whole in self.known and not _is_domain(first):
            return not (left.endswith(".") and right[0].isupper())
        if left.endswith((".", "[.]")):
            ending = re.split(r"\W", right)[0]
            return _is_suffix(ending) and (alone or len(ending) > 2 or "/" in right)
        if right.startswith((".", "[.]")):
            return _is_suffix(second.lstrip(".")) and (alone or "." in first)
        if _PATH.match(left) or left.count("\\") > 1:
            goes_on = left.endswith("\\") and re.search(r"\\|\.\w", right)
            return bool(goes_on or (full and re.match(r"\\\w", right)))
        if _is_broken_host(left, right):
            return True
        if _ADDRESS.match(left):
            return _is_broken_route(left, right, full)
        if full and len(left) >= 30 and "@" in right and not re.search(r"[@.]", left):
            return not re.fullmatch(_HASH, first)
        return alone and full and _is_broken_cell(left, right)


def _is_domain(key: str) -> bool:
    ending = key.partition(":")[0].rpartition(".")[2]
    is_known = _is_suffix(ending) or ending in _SPECIAL_USE
    return bool(_WHOLE_HOST.fullmatch(key)) and (is_known or is_delegated(ending))


def _host(token: str) -> str:
    return re.split("[/:]", _key(token))[0]


def _is_broken_host(left: str, right: str) -> bool:
    """What is plainly the start of a host has no ending, and the next line gives it one."""
    scheme, _, start = _key(left).rpartition("//")
    is_host = scheme or "[.]" in left or re.fullmatch(r"[a-z0-9.-]+\.[a-z-]{6,}", left)
    is_file = "." in start and start.rpartition(".")[2] in word_list("read/data/extensions")
    if not is_host or is_file or re.search(r"[/:]|\.\d+$", start):
        return False
    if not start:
        return True
    return not _is_domain(start) and _is_domain(start + _host(right)) and not right.istitle()


def _is_broken_route(left: str, right: str, full: bool) -> bool:
    if re.match(r"\d+\W+\d+\W+\d+\W+\d|[(*\[<]|cve-", right.lower()):
        return False
    is_page = _host(right).endswith((".php", ".htm", ".html", ".exe", ".pdf"))
    if _WHOLE_HOST.fullmatch(_host(right)) and not is_page:
        return False
    is_route = re.search(r"[/=&%_]|\.[a-z]{2,5}$|[a-z]\d|\d[a-z]|[a-z]-[a-z]", _key(right))
    ended = re.search(r"\.(?:php|html?|aspx?|exe|pdf|zip|dll|jsp)$", _key(left))
    return bool(is_route) and (left[-1] in "=&?_" or (full and not ended))


def _is_broken_cell(left: str, right: str) -> bool:
    """A table cell's line with no space in it, cut where the cell ends."""
    first, second = _key(left), _key(right)
    if len(left) < 12 or not re.search("[a-z]", first):
        return False
    if _is_domain(first):  # whole already, unless its ending was cut: ".co", "m"
        return len(second) <= 3 and _is_suffix((first + second).rpartition(".")[2])
    if re.fullmatch(r"[0-9a-f]+", first) or not right[0].isalnum():
        return False  # the indicator finder joins hashes, by their length
    if len(left) >= 30:
        return not (second.isalpha() and right[1:].islower())
    return left.islower() and _is_domain(first + _host(right))
