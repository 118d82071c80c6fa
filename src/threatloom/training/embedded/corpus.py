"""Read the training data: a data folder, and the project's own labels on its text."""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threatloom.agents.embedded.labels import GUIDE, Style
from threatloom.errors import ThreatloomError
from threatloom.training.embedded.passages import Passage, Statement, Thing

log = logging.getLogger(__name__)
Row = dict[str, Any]
# The labelling guide's types whose own names would not be plain words.
_CATEGORIES = {
    "Attacker": "threat actor",
    "Indicator:IP": "IP address",
    "Indicator:URL": "URL",
    "Indicator:Domain": "domain name",
    "Indicator:Hash": "file hash",
    "Malware Characteristic:Behavior": "attack behavior",
    "Malware Characteristic:Capability": "malware capability",
    "Malware Characteristic:Feature": "malware feature",
    "Malware Characteristic:Payload": "malware payload",
    "Malware Characteristic:Variants": "malware variant",
}
_STYLES = {  # by file; the rest follow the guide
    "ctinexus": Style(news=1),
    "like-ctinexus": Style(news=1),
    "written-news": Style(news=0.5),
    "sections": Style(platform=1),
}
_ATTACK_TYPES = {"intrusion-set": "threat actor", "malware": "malware", "tool": "tool"}
_ANNOCTR_TYPES = {"GROUP": "threat actor", "MALWARE": "malware", "TOOL": "tool", "LOC": "location"}
_ANNOCTR_TYPES |= {"SECTOR": "organization", "ORG": "organization"}


def read_rows(path: Path) -> list[Row]:
    try:
        with path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]
    except (OSError, ValueError) as error:
        raise ThreatloomError(f"{path}: {error}. The model card lists the data folder.") from error


def source_texts(data: Path) -> dict[tuple[str, str], str]:
    """The text that labels point into, by source and report."""
    texts = {("annoctr", r["doc"]): r["text"] for r in read_rows(data / "annoctr/reports.jsonl")}
    for row in read_rows(data / "tram2/sentences.jsonl"):
        texts["tram2", row["doc"]] = " ".join(row["sentences"])
    for source in ("apt-campaigns", "ctinexus"):
        texts |= {(source, r["id"]): r["text"] for r in read_rows(data / source / "reports.jsonl")}
    for row in read_rows(data / "attack/entities.jsonl"):
        texts["attack", row["id"]] = row["description"]
    return texts


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def text_of(row: Row, texts: dict[tuple[str, str], str]) -> str:
    """A row's own text, or the stretch of a source that it points at."""
    if "text" in row:
        return str(row["text"])
    text = texts.get((row["source"], row["report"]), "")[row["start"] : row["end"]]
    if digest(text) != row["digest"]:
        raise ThreatloomError(
            f"{row['source']}/{row['report']} is not the text that was labelled. "
            "The model card names the commit of each source."
        )
    return text


def phrase_of(parts: str | list[str | list[int]], text: str) -> str:
    """A phrase is stored as offsets into the text, between the words that a labeller added."""
    if isinstance(parts, str):
        return parts
    return " ".join(part if isinstance(part, str) else text[slice(*part)] for part in parts)


def _passage(row: Row, text: str, style: Style) -> Passage:
    number = {entity["id"]: n for n, entity in enumerate(row["entities"])}
    things = (
        Thing(
            _CATEGORIES.get(entity["type"], entity["type"].split(":")[-1].lower()),
            entity["kind"],
            tuple(map(tuple, entity["name_spans"])),
            tuple(map(tuple, entity["other_spans"])),
        )
        for entity in row["entities"]
    )
    statements = (
        Statement(
            number[fact["subject"]],
            phrase_of(fact["phrase"], text),
            number[fact["object"]],
            *(fact[key] for key in ("meaning", "inverse", "modality", "sentence")),
        )
        for fact in row["facts"]
    )
    origin = row["id"], row["source"], row["report"]
    sentences = tuple(map(tuple, row["sentences"]))
    return Passage(*origin, text, sentences, tuple(things), tuple(statements), style=style)


def labelled_passages(data: Path, labels: Path) -> list[Passage]:
    texts = source_texts(data)
    if not (ours := sorted(labels.glob("passages/*.jsonl"))):
        raise ThreatloomError(f"{labels}: holds no labelled passages; run this in a checkout.")
    files = [*data.glob("model-labelled/passages.jsonl"), *ours]
    if files == ours:
        log.warning("%s has no model-labelled/passages.jsonl; training without those.", data)
    return [
        _passage(row, text_of(row, texts), _STYLES.get(path.stem, GUIDE))
        for path in files
        for row in read_rows(path)
    ]


def is_held_out(passage: Passage) -> bool:
    """The validation split, by report: a third of CTINexus, and a twentieth of the rest."""
    return int(digest(passage.report), 16) % (3 if passage.source == "ctinexus" else 20) == 0


def name_pool(data: Path) -> dict[str, list[str]]:
    """Names to swap in. Actors and malware share some, so that context decides the category."""
    pool: dict[str, list[str]] = {category: [] for category in _ATTACK_TYPES.values()}
    for row in read_rows(data / "attack/entities.jsonl"):
        if row["type"] in _ATTACK_TYPES:
            pool[_ATTACK_TYPES[row["type"]]] += [row["name"], *row["aliases"]]
    pool["threat actor"] += pool["malware"][::6]
    return {category: pool[category] for category in ("threat actor", "malware")}


def _named_sentences(data: Path) -> Iterator[tuple[str, str, list[tuple[int, int, str]]]]:
    kinds = {row["id"]: row["type"] for row in read_rows(data / "attack/entities.jsonl")}
    for row in read_rows(data / "attack/procedures.jsonl"):
        links = [link for link in row["links"] if kinds.get(link[2]) in _ATTACK_TYPES]
        yield "attack", row["text"], [(a, b, _ATTACK_TYPES[kinds[id_]]) for a, b, id_ in links]
    for row in read_rows(data / "annoctr/spans_train.jsonl"):
        spans = [span for span in row["spans"] if span[2] in _ANNOCTR_TYPES]
        yield "annoctr", row["text"], [(a, b, _ANNOCTR_TYPES[kind]) for a, b, kind, _ in spans]


def named_sentences(data: Path) -> list[Passage]:
    """ATT&CK and AnnoCTR sentences with two or more labelled names."""
    passages = []
    for source, text, spans in _named_sentences(data):
        if len(spans) >= 2 and len(text) < 260:
            things = tuple(Thing(category, "", ((a, b),)) for a, b, category in spans)
            passages.append(Passage("", source, "", text, ((0, len(text)),), things, (), True))
    return passages
