"""Sentences labelled with ATT&CK techniques, from three sources that each label only in part."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from threatloom.graph import Span
from threatloom.knowledge.entries import parent_of
from threatloom.read.chunks import sentences

Source = Literal["procedure", "description", "tram2", "annoctr"]
_MARKDOWN_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_SHINGLE = 10  # words in a row that two texts do not share by chance


@dataclass(frozen=True)
class Example:
    text: str
    source: Source
    techniques: frozenset[str]
    report: str = ""
    possible: frozenset[str] = frozenset()  # unlabelled, but too likely to count as absent


@dataclass(frozen=True)
class LabelledReport:
    name: str
    source: Source
    text: str
    techniques: frozenset[str]


@dataclass(frozen=True)
class Corpus:
    techniques: list[str]  # all of Enterprise ATT&CK
    examples: list[Example]
    reports: list[LabelledReport]  # the reports that the examples come from
    dev: list[LabelledReport]  # AnnoCTR's, which no example overlaps


def _rows(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def load_corpus(folder: Path) -> Corpus:
    described = [
        r for r in _rows(folder / "attack/techniques.jsonl") if r["domain"] == "enterprise"
    ]
    current = {row["id"]: row["id"] for row in described}
    revoked = _rows(folder / "attack/revoked.jsonl")
    current |= {row["old"]: row["new"] for row in revoked if row["new"] in current}
    dev, _ = _annoctr(folder, "dev", current)
    tram_reports, tram_examples = _tram2(folder, current)
    reports, examples = _annoctr(folder, "train", current)
    examples += [*tram_examples, *_procedures(folder, dev), *_descriptions(described)]
    held_out = {shingle for report in dev for shingle in _shingles(report.text)}
    examples = [example for example in examples if held_out.isdisjoint(_shingles(example.text))]
    return Corpus(sorted(row["id"] for row in described), examples, tram_reports + reports, dev)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _shingles(text: str) -> set[str]:
    words = _words(text)
    return {" ".join(words[i : i + _SHINGLE]) for i in range(len(words) - _SHINGLE + 1)}


def _cites(url: str, report: LabelledReport) -> bool:
    """AnnoCTR names a report by its publisher, its date and the first words of its title."""
    publisher, _, title = report.name.split("_", 2)
    wanted = _words(title)
    return publisher in url and len(set(wanted) & set(_words(url))) > len(wanted) / 2


def _procedures(folder: Path, dev: list[LabelledReport]) -> Iterator[Example]:
    """ATT&CK labels a sentence with one technique, though it may show others of the same user."""
    rows = [r for r in _rows(folder / "attack/procedures.jsonl") if r["domain"] == "enterprise"]
    repertoire: dict[str, set[str]] = defaultdict(set)
    labels = defaultdict(set)
    for row in rows:
        repertoire[row["source_id"]] |= {row["target_id"], parent_of(row["target_id"])}
    for row in rows:
        if not any(_cites(url, report) for url in row["refs"] for report in dev):
            labels[row["source_id"], _without_own_name(row)].add(row["target_id"])
    possible = {user: frozenset(ids) for user, ids in repertoire.items()}
    for (user, text), ids in labels.items():
        yield Example(text, "procedure", frozenset(ids), possible=possible[user])


def _without_own_name(row: Any) -> str:
    """The model must learn the behaviour, not who is known for it."""
    text: str = row["text"]
    for start, end, id_ in sorted(row["links"], reverse=True):
        if id_ == row["source_id"]:
            text = text[:start] + text[end:]
    return text


def _descriptions(rows: Iterable[Any]) -> Iterator[Example]:
    for row in rows:
        opening = row["description"].partition("\n")[0]
        texts = [row["name"], *(opening[s.start : s.end] for s in sentences(opening)[:2])]
        yield from (Example(text, "description", frozenset([row["id"]])) for text in texts)


def _tram2(folder: Path, current: dict[str, str]) -> tuple[list[LabelledReport], list[Example]]:
    reports: list[LabelledReport] = []
    examples: list[Example] = []
    for row in _rows(folder / "tram2/sentences.jsonl"):
        labels = [frozenset(current[id_] for id_ in ids) for ids in row["labels"]]
        text = " ".join(row["sentences"])
        reports.append(LabelledReport(row["doc"], "tram2", text, frozenset().union(*labels)))
        examples += _examples(reports[-1], zip(row["sentences"], labels, strict=True))
    return reports, examples


def _annoctr(
    folder: Path, split: str, current: dict[str, str]
) -> tuple[list[LabelledReport], list[Example]]:
    """AnnoCTR links phrases to parent techniques. A sentence takes the links of its phrases."""
    links = defaultdict(list)
    for link in _rows(folder / f"annoctr/links_{split}.jsonl"):
        if id_ := current.get((link["link"] or "").rpartition("/")[2]):
            links[link["doc"]].append((link, parent_of(id_)))
    reports: list[LabelledReport] = []
    examples: list[Example] = []
    for row in _rows(folder / "annoctr/reports.jsonl"):
        if row["split"] == split:
            text, own = row["text"], links[row["doc"]]
            ids = frozenset(id_ for _, id_ in own)
            reports.append(LabelledReport(row["doc"], "annoctr", _unlinked(text), ids))
            placed = [(span, id_) for link, id_ in own for span in _places(link, text)]
            labelled = (
                (text[s.start : s.end], frozenset(id_ for at, id_ in placed if at.overlaps(s)))
                for s in sentences(text)
            )
            examples += _examples(reports[-1], labelled)
    return reports, examples


def _places(link: Any, text: str) -> Iterator[Span]:
    left, mention = link["left"][-30:], link["mention"]
    for match in re.finditer(re.escape(left + mention + link["right"][:30]), text):
        yield Span(match.start() + len(left), match.start() + len(left) + len(mention))


def _unlinked(markdown: str) -> str:
    return _MARKDOWN_LINK.sub(r"\1", markdown)


def _examples(
    report: LabelledReport, labelled: Iterable[tuple[str, frozenset[str]]]
) -> Iterator[Example]:
    for text, ids in dict.fromkeys(labelled):
        yield Example(_unlinked(text), report.source, ids, report.name)
