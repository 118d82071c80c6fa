"""What the layout says: which hashes are one file's, and whose indicators a table lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from threatloom.graph import Entity, Span
from threatloom.indicators.context import MASK, Passage, Place, cells
from threatloom.indicators.lexicon import cue
from threatloom.indicators.sighting import HASHES, Sighting

_LABELLED = re.compile(rf"(?i)\b(?:md5|sha-? ?\d+|name|file|hash)\w*\W{{0,8}}{MASK}")
# Between a file's name and its hash in prose: 'x.exe (MD5: ', 'x.exe", with the SHA-256 hash '.
_NAME_TO_HASH = re.compile(
    r"(?i)[\"”'*`]*,? ?(?:[(\[] ?|(?:with|has|having) (?:the |an? )?(?=md5|sha|hash))"
    r"(?:(?:md5|sha-? ?\d+|hash|value|of|sum)[:=\s]*){0,4}[`*]*"
)
_HASH_TO_HASH = re.compile(r"(?i)[`*]*[,;/]? ?(?:and )?\(?(?:md5|sha-? ?\d+)(?: hash)?[:=\s]*[`*]*")
_HASH_TO_NAME = re.compile(r"[`*]* ?\([\"“]?")
_BREAKS_RECORD = re.compile(r"\n\s*\n|\n(?![^\n]*[:|\t])[^\n]+\n")
_LONGEST_GAP = 300
_LONGEST_NAME = 4  # words
_NAME_WORD = re.compile(r"[^\W_]+(?:[._-][^\W_]+)*")
_MID_SENTENCE = re.compile(r"(?<=[a-z,] )[^\W\d_]++(?![.-]?\w)")
_OWNERS = ("malware", "tool", "campaign", "actor")  # the more particular first


@dataclass
class FileRecord:
    """One file, as a row or a block of labelled lines describes it."""

    hashes: list[Sighting] = field(default_factory=list)
    name: Sighting | None = None

    def accepts(self, sighting: Sighting) -> bool:
        if sighting.type == "file":
            return self.name is None
        return all(known.type != sighting.type for known in self.hashes)

    def add(self, sighting: Sighting) -> None:
        if sighting.type == "file":
            self.name = sighting
        else:
            self.hashes.append(sighting)

    @property
    def span(self) -> Span:
        spans = [sighting.span for sighting in (*self.hashes, self.name) if sighting]
        return Span(min(spans).start, max(spans).end)


def _goes_with(text: str, last: Sighting, next_: Sighting, places: Mapping[Span, Place]) -> bool:
    if next_.span.start - last.span.end > _LONGEST_GAP:
        return False
    between = text[last.span.end : next_.span.start]
    row, next_row = places[last.span].row, places[next_.span].row
    if row and next_row and row.span != next_row.span:
        labelled = all(
            r.text.count(MASK) == 1 and _LABELLED.search(r.text) for r in (row, next_row)
        )
        is_field = all(len(cells(r.text)) <= 2 for r in (row, next_row))
        return (
            labelled
            and is_field
            and not _BREAKS_RECORD.search(between)
            and not cue("other-file", between)
        )
    if row and next_row:
        name = next((s for s in (last, next_) if s.type == "file"), None)
        # A description may name another file: "dropped by x.exe".
        return not cue("other-file", between) and (
            name is None or not cue("other-file", places[name.span].before.rpartition("|")[2])
        )
    if last.type == "file":
        return bool(_NAME_TO_HASH.fullmatch(between))
    if next_.type == "file":
        return bool(_HASH_TO_NAME.fullmatch(between)) and text.startswith(")", next_.span.end)
    return bool(_HASH_TO_HASH.fullmatch(between))


def file_records(
    text: str, sightings: Sequence[Sighting], places: Mapping[Span, Place]
) -> Iterator[FileRecord]:
    """A row that has two names, or two hashes of a kind, describes no one file."""
    parts = [s for s in sightings if s.type in HASHES or s.type == "file"]
    plain: list[Sighting] = []
    for row, group in groupby(parts, lambda sighting: places[sighting.span].row):
        members = list(group)
        kinds = [member.type for member in members]
        if row and any(kinds.count(kind) > 1 for kind in HASHES):
            continue
        plain += [m for m in members if not (row and m.type == "file" and kinds.count("file") > 1)]
    record, last = FileRecord(), None
    for sighting in [*plain, None]:
        if not (
            sighting
            and last
            and record.accepts(sighting)
            and _goes_with(text, last, sighting, places)
        ):
            if len(record.hashes) + bool(record.name) > 1:
                yield record
            record = FileRecord()
        if sighting:
            record.add(sighting)
        last = sighting


def _owner_rank(entity: Entity) -> int | None:
    """None for anything but a malware, tool, campaign or actor."""
    if entity.indicator:
        return None
    kind = (
        f"{entity.category} {entity.hint}" if entity.category in ("", "event") else entity.category
    )
    if entity.category in ("malware capability", "malware feature"):
        return None
    return next((rank for rank, owner in enumerate(_OWNERS) if cue(f"is-{owner}", kind)), None)


class Owners:
    """Finds the one malware, campaign or actor that a row or a heading names."""

    def __init__(self, entities: Sequence[Entity], text: str) -> None:
        self._written = set(_MID_SENTENCE.findall(text))
        self._names: dict[tuple[str, ...], tuple[int, str]] = {}
        self._seen: dict[str, set[tuple[int, str]]] = {}
        for entity in entities:
            self.add(entity)

    def _marks_name(self, word: str) -> bool:
        """A capital does, unless it only opens a sentence or a cell; so does `x_y` or `x2`."""
        if word.islower():
            return bool(re.search(r"[\d_.]", word))
        is_common = word.lower() in self._written and word not in self._written
        return not (word.isdigit() or (word.istitle() and is_common) or cue("generic-name", word))

    def _is_name(self, name: str) -> bool:
        is_numbered = re.fullmatch(r"[A-Z]{2,4}[ -]\d+", name)  # APT 28
        marked = any(map(self._marks_name, _NAME_WORD.findall(name)))
        return bool(is_numbered or marked) and not cue("generic-name", name)

    def add(self, entity: Entity) -> None:
        if (rank := _owner_rank(entity)) is not None and self._is_name(entity.name):
            for name in filter(self._is_name, (entity.name, *entity.aliases)):
                self._names.setdefault(tuple(_NAME_WORD.findall(name.lower())), (rank, entity.id))
            self._seen.clear()

    def named_in(self, text: str) -> set[tuple[int, str]]:
        if text not in self._seen:
            words, found, start = _NAME_WORD.findall(text.lower()), set(), 0
            while start < len(words):
                sizes = range(min(_LONGEST_NAME, len(words) - start), 0, -1)
                size = next((n for n in sizes if tuple(words[start : start + n]) in self._names), 0)
                if size:
                    found.add(self._names[tuple(words[start : start + size])])
                start += size or 1
            self._seen[text] = found
        return self._seen[text]

    def of(self, place: Place) -> tuple[str, Passage] | None:
        """An entity's id, and the passage that names it. None if that could be either of two."""
        assert place.row
        for passage in (place.row, place.caption, place.heading):
            if passage is place.caption and not (
                len(passage.text) < 80 or cue("introduces", passage.text)
            ):
                continue
            if named := self.named_in(passage.text):
                best = [id_ for rank, id_ in named if rank == min(named)[0]]
                is_clear = len(best) == 1 and not cue("other-owner", passage.text)
                return (best[0], passage) if is_clear else None
            if (
                passage is place.caption
                and passage != place.heading
                and not cue("kind-caption", passage.text)
            ):
                return None  # a subheading that names something unknown
        return None


def column_owner(place: Place) -> tuple[str, str] | None:
    """The name and category in a row's "Malware family", "Campaign" or "Actor" column."""
    row = cells(place.row.text) if place.row else []
    for title, cell in (
        zip(place.header, row, strict=False) if len(row) == len(place.header) else ()
    ):
        is_name = re.fullmatch(r"[A-Z][\w.-]{2,30}(?: [A-Z0-9][\w.-]{0,30}){0,2}", cell)
        for category in ("malware", "event", "threat actor"):
            if (
                is_name
                and cue(f"{category.split()[-1]}-column", title)
                and not cue("generic-name", cell)
            ):
                return cell, category
    return None
