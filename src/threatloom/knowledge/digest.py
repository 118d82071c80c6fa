"""Boil 12 MB of catalogues down to one file that loads in milliseconds."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from threatloom.errors import UsageError
from threatloom.knowledge.attack_bundle import bundle_entries
from threatloom.knowledge.entries import Entry, name_key
from threatloom.knowledge.galaxies import cluster_entries

# Catalogues disagree on whether these are part of a name: "Sandworm Team", "Sandworm".
_OPTIONAL_ENDING = re.compile(r"\s+(group|team|gang|ransomware)$", re.IGNORECASE)
_PROSE_WORD = re.compile(r"(?<=[a-z,] )[A-Za-z]+(?=[ ,]|\. )")


def digest(clusters: Sequence[Path], attack: Path | None) -> dict[str, Any]:
    """`entries` by id, ids by name in `names` and `synonyms`, and `ordinary` words among those."""
    entries: dict[str, Entry] = {}
    words: Counter[str] = Counter()
    for path in clusters:
        cluster = _parse(path)
        reader = partial(cluster_entries, path.stem)
        entries |= _entries(path, cluster, reader, "a MISP galaxy cluster")
        for value in cluster["values"]:
            words.update(_PROSE_WORD.findall(str(value.get("description", ""))))
    if attack:
        entries |= _entries(attack, _parse(attack), bundle_entries, "an ATT&CK STIX bundle")
    named = [e for e in entries.values() if e.kind != "technique" and not e.successor]
    names = _index((entry, entry.name) for entry in named)
    synonyms = _index((entry, name) for entry in named for name in entry.synonyms)
    return {
        "entries": {id_: entry[1:] for id_, entry in entries.items()},
        "names": names,
        "synonyms": synonyms,
        "ordinary": sorted(_ordinary(words) & (names.keys() | synonyms.keys())),
    }


def _parse(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON: {error}. Download it again.") from error


def _entries(
    path: Path, content: Any, reader: Callable[[Any], Iterator[Entry]], expected: str
) -> dict[str, Entry]:
    complaint = f"{path}: not {expected}; give the file as its publisher releases it."
    try:
        entries = {entry.id: entry for entry in reader(content)}
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(complaint) from error
    texts = (text for e in entries.values() for text in (e.id, e.name, *e.synonyms))
    if not entries or not all(isinstance(text, str) for text in texts):
        raise UsageError(complaint)
    return entries


def _index(names: Iterable[tuple[Entry, str]]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = defaultdict(list)
    for entry, name in names:
        for key in (name_key(name), name_key(_OPTIONAL_ENDING.sub("", name))):
            if key and entry.id not in ids[key]:
                ids[key].append(entry.id)
    return ids


def _ordinary(words: Counter[str]) -> set[str]:
    """Words that the catalogues' own prose writes in lower case, more than as a slip."""
    everyday = Counter[str]()
    for word, count in words.items():
        everyday[word.lower()] += count
    return {word for word, count in everyday.items() if words[word] >= max(2, count / 4)}
