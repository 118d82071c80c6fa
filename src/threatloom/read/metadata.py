"""A report's title, date and publisher, from its text, where the format does not give them."""

import datetime
import re
from collections.abc import Sequence
from itertools import takewhile

from threatloom.read.document import CELL_BREAK, INDICATOR_LIKE
from threatloom.read.tlp import LABEL
from threatloom.wordlists import list_lines, word_list

_HEAD = 2_500  # characters: about a first page
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_DATES = (
    rf"\b{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    rf"\b{_DAY}(?: of)?[ -]{_MONTH},?[ -]{_YEAR}\b",
    rf"\b{_MONTH} {_DAY},? {_YEAR}\b",
    rf"\b(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_YEAR}\b",
    rf"\b{_MONTH},? {_YEAR}\b",
)
_DATE_LABEL = re.compile(r"\b(?:date|published|posted|released?|issued)\b", re.IGNORECASE)
_PUBLISHER = re.compile(
    r"^\W{0,3}(?:(?:publisher|organi[sz]ation)\W{0,3}[:|]|(?:published|issued|prepared) by\b:?)"
    r"[ *]*(?P<name>[^\n|]{2,60}?)(?: on [^\n]{6,30})?[. *]*$",
    re.IGNORECASE | re.MULTILINE,
)
_COPYRIGHT = re.compile(
    r"(?:©|\([cC]\)(?= ?\d{4})|Copyright(?= ?[©(\d]))(?: ?(?:©|\([cC]\)|Copyright))?[\d\s,–-]{0,14}"
    r"(?:by )?(?!All\b)(?P<name>[A-Z][\w&-]*(?: (?!All\b)[A-Z][\w&-]*){0,4})"
)


def parse_date(text: str) -> str | None:
    """The ISO date, or year and month, in `text`. None if it could be either, like 03/04/2024."""
    for pattern in _DATES:
        if not (match := re.search(pattern, text, re.IGNORECASE)):
            continue
        parts = match.groupdict()
        if "first" in parts:
            low, high = sorted((int(parts["first"]), int(parts["second"])))
            if low != high <= 12:
                return None
            parts |= {"month": str(low), "day": str(high)}
        name = parts["month"][:3].casefold()
        try:
            month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
            date = datetime.date(int(parts["year"]), month, int(parts.get("day", 1)))
        except ValueError:
            return None
        return date.isoformat() if "day" in parts else date.isoformat()[:7]
    return None


def find_date(text: str) -> str | None:
    """A date line near the top. A date in a sentence is an event's, not the report's."""
    found: list[tuple[bool, int, str]] = []
    for line in text[:_HEAD].splitlines():
        glue = word_list("read/data/function-words").intersection(line.split()) - {"by", "on", "at"}
        is_event = re.match(r"\W*(?:In|On|Since|By \d|Update|Last|First|Compile)", line)
        if len(line) > 100 or glue or is_event or INDICATOR_LIKE.search(line):
            continue
        labelled = bool(_DATE_LABEL.search(line))
        if (labelled or not line.endswith(".")) and (date := parse_date(line)):
            found.append((not labelled, len(found), date))
    return min(found)[2] if found else None


def find_title(text: str) -> str | None:
    """The first line, unless that is already a sentence or a value."""
    lines = [line for line in text[:_HEAD].splitlines() if re.search(r"\w", LABEL.sub("", line))]
    for line in lines[:10]:
        if labelled := re.match(r"(?i)\W{0,3}(?:title|subject):\W*(\w.{0,200})$", line):
            return labelled[1].strip()
    if len(lines) < 2:
        return None
    # A cover may start with a word a line: "JOINT", "ADVISORY".
    cover = len(list(takewhile(lambda line: line.isupper() and " " not in line.strip(), lines[:4])))
    first = lines[cover] if 1 < cover < len(lines) else lines[0]
    title = LABEL.sub("", first).replace("[]", "").replace("()", "").strip(" \t#*=_-–|")
    if len(title) > 160 or title.endswith((".", ",", ";", ":")) or CELL_BREAK in title:
        return None
    return None if INDICATOR_LIKE.search(title) else title


def find_publisher(text: str, margins: Sequence[str] = ()) -> str | None:
    """By a "Published by" line, a copyright notice, or a known name in a byline or a margin."""
    if labelled := _PUBLISHER.search(text, 0, _HEAD):
        return labelled["name"]
    ends = [*text[:_HEAD].splitlines(), *text[-_HEAD:].splitlines()]
    for line in (*margins, *(line for line in ends if len(line) <= 200)):
        if notice := _COPYRIGHT.search(line):
            return notice["name"]
    bylines = [line for line in text[:_HEAD].splitlines()[1:] if len(line.split()) <= 6]
    bylines = [line for line in bylines if not line.endswith(".")]
    names = list_lines("read/data/publishers")
    for line in (*bylines, *margins):
        words = " ".join(re.findall(r"[\w-]+", line.lower()))
        if name := next((name for name in names if f" {name.lower()} " in f" {words} "), None):
            return name
    return None
