"""The Traffic Light Protocol marking, told apart from a mention of TLP in prose."""

import re
from collections.abc import Iterator, Sequence

from threatloom.graph import TLP_LEVELS, Tlp
from threatloom.wordlists import word_list

LABEL = re.compile(
    r"(?<![a-z])(?:TLP|Traffic Light Protocol)(?: ?\(TLP\))?(?: (?:level|marking|classification))?"
    r"[\s:：_*/|=\[(\-–—‑]{0,6}"
    r"(?P<colour>white|clear|green|red|amber(?P<strict>[\s+_\-–(]{1,3}strict)?)(?![a-z])",
    re.IGNORECASE,
)
_DECLARED = re.compile(
    r"(?:\b(?:this|the following|the present) (?:\w+ ){0,2}"
    r"(?:document|report|advisory|alert|bulletin|product|information|message|e-?mail|brief|briefing"
    r"|note|paper|analysis|notification|flash|assessment|publication)"
    r" (?:is|has been) (?:(?:being )?(?:marked|classified|designated|labell?ed|distributed|shared"
    r"|released|issued|provided|published) )?(?:as |under |at |with )?"
    r"|^\W*(?:marked|classified)(?: as)? )\W{0,3}$",
    re.IGNORECASE,
)
_FIELD_BREAK = re.compile(r"[|•·\t\[\]()]|\s[-–—]\s|\s{2,}|//|:\s")
_LONGEST_BANNER = 120
_LEGEND = 3  # this many different colours explain the protocol rather than mark the report


def _level(label: re.Match[str]) -> Tlp:
    colour = "amber+strict" if label["strict"] else label["colour"].lower()
    return next((level for level in TLP_LEVELS if level == colour), "clear")


def _stands_apart(before: str, after: str) -> bool:
    """Whether a label is a banner, a field or a paragraph's own mark, not part of a sentence."""
    if not re.search(r"[^\W\d]", before):
        return not re.match(r"[\s*_\"”']*(?:[a-z]|,|and\b|or\b)", after)
    if len(before) + len(after) > _LONGEST_BANNER:
        return False
    field = f"{_FIELD_BREAK.split(before)[-1]} {_FIELD_BREAK.split(after)[0]}"
    if word_list("read/data/function-words").intersection(field.split()):
        return False
    return not (after.rstrip().endswith((".", "?")) and len(f"{before} {after}".split()) > 5)


def _labels(text: str) -> Iterator[tuple[re.Match[str], str, str]]:
    reach = _LONGEST_BANNER + 1
    for label in LABEL.finditer(text):
        before = text[max(0, label.start() - reach) : label.start()].rpartition("\n")[2]
        yield label, before, text[label.end() : label.end() + reach].partition("\n")[0]


def find_tlp(text: str, margins: Sequence[str] = ()) -> Tlp | None:
    """The strictest marking in the text or its margins. TLP:WHITE is read as TLP:CLEAR."""
    certain: list[Tlp] = []
    apart: list[tuple[int, Tlp]] = []
    for label, before, after in _labels("\n".join(margins)):
        if _DECLARED.search(before) or _stands_apart(before, after):
            certain.append(_level(label))
    for label, before, after in _labels(text):
        if _DECLARED.search(before):
            certain.append(_level(label))
        elif _stands_apart(before, after):
            apart.append((label.start(), _level(label)))
    levels = [level for _, level in apart]
    if len(set(levels)) >= _LEGEND:
        # A legend names each colour once; the report's own comes first, or again.
        repeated = [level for level in set(levels) if levels.count(level) > 1]
        levels = certain + repeated or levels
    return max(certain + levels, key=TLP_LEVELS.index, default=None)
