"""File hashes: whole, wrapped over lines, or damaged."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from threatloom.graph import Span
from threatloom.indicators.sighting import DAMAGED, HASH_TYPES, Sighting, line_around, stands_alone

# A label may be run together with its hash, and the next word with the hash's end.
_HEX = re.compile(
    r"(?:(?<![0-9A-Za-z])(?!SHA|MD5)|(?<=MD5)|(?<=SHA1)|(?<=SHA256)|(?<=SHA-256))"
    r"[0-9a-fA-F]++(?=[^0-9A-Za-z]|\Z|[G-Z][A-Za-z]?[g-zG-Z])"
)
_WRAP = re.compile(r"-?[ \t\xa0]{0,8}\n?[ \t]{0,40}")
_DAMAGE = re.compile(r"[^\s,;:|/\\=()\[\]<>_.\-]")
_LABEL = re.compile(r"(?i)\b(md5|sha-? ?(?:1|256|512))(?:sum)?\b")
_SHORTEST_PART = 8
_MOST_PARTS = 8


def _label(text: str, start: int) -> str | None:
    """The kind of hash named just before, on this line or alone on the one above."""
    labels = list(_LABEL.finditer(text, max(0, start - 40), start))
    if not labels or re.search(r"[0-9a-fA-F]{8}", text[labels[-1].end() : start]):
        return None
    return re.sub(r"[- ]", "", labels[-1][1].lower())


def _wrapped(text: str, parts: Sequence[re.Match[str]], whole: set[str]) -> int:
    """How many of the parts make one hash; 1 if they do not."""
    label, digits = _label(text, parts[0].start()), parts[0][0]
    if len(digits) < _SHORTEST_PART or HASH_TYPES.get(len(digits), "") == label:
        return 1
    is_whole, best = len(digits) in HASH_TYPES, 1
    for count, (last, part) in enumerate(pairwise(parts), 2):
        if (
            not _WRAP.fullmatch(text, last.end(), part.start())
            or len(part[0]) > len(parts[0][0]) + 40
        ):
            break
        if count > 2 and len(last[0]) < len(parts[count - 3][0]):
            break  # a short line is a value's last
        digits += part[0]
        if not (kind := HASH_TYPES.get(len(digits))):
            continue
        if kind == label or digits.lower() in whole:
            return count
        # Two whole hashes are a list, and a size or a date may follow one.
        if len(part[0]) not in HASH_TYPES and not (is_whole and part[0].isdigit()):
            even = all(len(other[0]) >= _SHORTEST_PART for other in parts[1 : count - 1])
            is_last = count == len(parts) or not _WRAP.fullmatch(
                text, part.end(), parts[count].start()
            )
            if even and (best == 1 or is_last):
                best = count
    return best


def _damaged(text: str, parts: Sequence[re.Match[str]]) -> int:
    """How many of the parts are one hash with a wrong glyph, standing for two digits, between."""
    count, digits = 1, len(parts[0][0])
    for last, part in pairwise(parts):
        if not _DAMAGE.fullmatch(text, last.end(), part.start()):
            break
        count, digits = count + 1, digits + len(part[0])
    fits = any(0 < length - digits <= 2 * (count - 1) for length in HASH_TYPES)
    return count if fits and count <= 4 else 1


def _flaw(text: str, span: Span, digits: str) -> str | None:
    """Why hex digits are no usable hash: empty if they are one, None if they are nothing like."""
    before, after = line_around(text, span)
    label = _label(text, span.start)
    if len(set(digits)) < 5 or (digits.isdigit() and not label):
        return None
    if after.startswith(("...", "…")) and label and HASH_TYPES.get(len(digits)) != label:
        return "the hash is cut short"
    if len(digits) in HASH_TYPES:
        return None if re.search(r"(?:\\x|[+/]\w{20}[+/])$", before) else ""
    is_near = any(abs(len(digits) - length) <= 2 for length in HASH_TYPES)
    if is_near and (label or stands_alone(before, after)):
        return f"no hash has {len(digits)} digits"
    return None


def find_hashes(text: str) -> Iterator[Sighting]:
    parts = list(_HEX.finditer(text))
    whole = {part[0].lower() for part in parts if len(part[0]) in HASH_TYPES}
    index = 0
    while index < len(parts):
        ahead = parts[index : index + _MOST_PARTS]
        broken = _damaged(text, ahead)
        count = broken if broken > 1 else _wrapped(text, ahead, whole)
        index += count
        span = Span(ahead[0].start(), ahead[count - 1].end())
        digits = "".join(part[0] for part in ahead[:count]).lower()
        if broken > 1:
            yield Sighting(span, "md5", text[span.start : span.end], DAMAGED)
        elif len(digits) >= 16 and (flaw := _flaw(text, span, digits)) is not None:
            yield Sighting(span, HASH_TYPES.get(len(digits), "md5"), digits, flaw)
