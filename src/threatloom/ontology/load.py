"""Load an ontology: digest it on first sight, and read the digest from then on."""

import json
import logging
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from threatloom.ontology.model import Class, Ontology, Property
from threatloom.ontology.sources import SourceFile, Sources, content_key, find_sources
from threatloom.storage import cache_root, cached_folder

log = logging.getLogger(__name__)
# A digest depends on these as much as on its source.
_DIGESTERS = ("annotations", "classes", "digest", "model", "parsing", "properties", "words")


def load_ontology(name_or_path: str) -> Ontology:
    """The ontology with this name, or in this file or folder. Raises `UsageError`."""
    return _load(find_sources(name_or_path), cache_root())


@lru_cache(8)
def _load(sources: Sources, _cache: Path) -> Ontology:
    def build(folder: Path) -> None:
        from threatloom.ontology.digest import write_digest

        write_digest(sources, folder)

    warnings = tuple(
        f"{sources.name}: the import {iri} is missing, so its terms are too. Nothing is fetched: "
        "put its file beside the ontology, or list it in catalog-v001.xml."
        for iri in sources.missing
    )
    for warning in warnings:
        log.warning("%s", warning)
    key = content_key(sources.files, sources.namespace, _version())
    folder = cached_folder(f"ontologies/terms-{key}", build)
    digest = json.loads((folder / "terms.json").read_bytes())
    return Ontology(
        name=sources.name,
        classes={row["iri"]: Class(**_frozen(row)) for row in digest["classes"]},
        properties={row["iri"]: Property(**_frozen(row)) for row in digest["properties"]},
        folder=folder,
        files=tuple(str(file.path) for file in sources.files),
        iris=tuple(digest["iris"]),
        prefixes=digest["prefixes"],
        has_shapes=digest["has_shapes"],
        facet_link=digest["facet_link"],
        warnings=warnings,
    )


@cache
def _version() -> str:
    here = Path(__file__).parent
    paths = [*(here / f"{name}.py" for name in _DIGESTERS), here / "data" / "words.toml"]
    return content_key(map(SourceFile.read, paths))


def _frozen(row: dict[str, Any]) -> dict[str, Any]:
    if "pairs" in row:
        row["pairs"] = list(map(tuple, row["pairs"]))
    return {key: tuple(value) if isinstance(value, list) else value for key, value in row.items()}
