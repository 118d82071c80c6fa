"""ATT&CK and the MISP galaxies, looked up by id or by name."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from threatloom.errors import UsageError
from threatloom.graph import content_id
from threatloom.knowledge.entries import Entry, galaxy_tag
from threatloom.knowledge.galaxies import cluster_files
from threatloom.knowledge.wording import word_lists
from threatloom.storage import cached_folder

_DIGEST_FORMAT = 1  # raise it when `digest` changes what it writes


class Catalogue:
    def __init__(self, digest: dict[str, Any]) -> None:
        self._entries: dict[str, list[Any]] = digest["entries"]
        self._names: dict[str, list[str]] = digest["names"]
        self._synonyms: dict[str, list[str]] = digest["synonyms"]
        self.ordinary = frozenset[str](digest["ordinary"])  # names that are everyday words too

    def get(self, id_: str) -> Entry | None:
        return self._entry(id_) if id_ in self._entries else None

    def _entry(self, id_: str) -> Entry:
        fields: list[Any] = [tuple(f) if isinstance(f, list) else f for f in self._entries[id_]]
        return Entry(id_, *fields)

    def current(self, id_: str) -> str:
        """The id itself or, if ATT&CK revoked it, the one that stands for it now."""
        seen = set()
        while id_ not in seen and (entry := self.get(id_)) and entry.successor:
            seen.add(id_)
            id_ = entry.successor
        return id_

    def named(self, key: str) -> list[Entry]:
        """The entries whose own name has this `name_key`."""
        return [self._entry(id_) for id_ in self._names.get(key, ())]

    def also_named(self, key: str) -> list[Entry]:
        """The entries that list a synonym with this `name_key`."""
        return [self._entry(id_) for id_ in self._synonyms.get(key, ())]

    def galaxy_tag(self, id_: str) -> str | None:
        """The MISP tag for any of an entity's `external_ids`, if there is one."""
        if id_.startswith("misp-galaxy:"):
            return id_
        if id_.startswith("sector:"):
            value = word_lists("sectors").get(id_.removeprefix("sector:"), {}).get("galaxy")
            return galaxy_tag("sector", value) if value else None
        entry = self.get(id_)
        return entry.tag if entry else None

    def tactics(self, id_: str) -> tuple[str, ...]:
        """A technique's tactics, by their short names: "initial-access"."""
        entry = self.get(id_)
        return entry.tactics if entry else ()


def load_catalogue(attack: Path | None = None, galaxies: Path | None = None) -> Catalogue:
    """The packaged catalogues, with a newer ATT&CK bundle or galaxy folder laid over them."""
    clusters = tuple(cluster_files(galaxies))
    return _load(_fingerprint([*clusters, attack] if attack else clusters), clusters, attack)


def _fingerprint(paths: Sequence[Path]) -> str:
    try:
        states = [(path.absolute(), path.stat()) for path in paths]
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}.") from error
    versions = [(path, state.st_size, state.st_mtime_ns) for path, state in states]
    return content_id("catalogue", _DIGEST_FORMAT, *versions)


@cache
def _load(fingerprint: str, clusters: tuple[Path, ...], attack: Path | None) -> Catalogue:
    def build(folder: Path) -> None:
        from threatloom.knowledge.digest import digest

        (folder / "catalogue.json").write_text(json.dumps(digest(clusters, attack)), "ascii")

    digested = cached_folder(fingerprint, build) / "catalogue.json"
    return Catalogue(json.loads(digested.read_bytes()))
