"""Which files make up an ontology: a name, a file or a folder, and what they import."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from threatloom.errors import UsageError
from threatloom.ontology.model import local_name
from threatloom.ontology.words import read_data
from threatloom.storage import cached_folder

SUFFIXES = (".ttl", ".turtle", ".n3", ".nt", ".owl", ".rdf", ".rdfs", ".jsonld", ".shacl")
# A file with one of these suffixes counts as RDF only if it holds the mark.
_MARKS = {".xml": b"22-rdf-syntax-ns#", ".json": b'"@id"'}
MAX_BYTES = 50_000_000  # twenty times D3FEND
_BUILT_IN = re.compile(r"https?://www\.w3\.org/(2002/07/owl|2000/01/rdf|1999/02/22-rdf|ns/shacl)")


@dataclass(frozen=True)
class SourceFile:
    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: cannot read the ontology: {error.strerror}.") from error
        if len(content) > MAX_BYTES:
            raise UsageError(
                f"{path}: larger than {MAX_BYTES // 10**6} MB. Give its schema without the data."
            )
        return cls(path, content)


@dataclass(frozen=True)
class Sources:
    name: str
    files: tuple[SourceFile, ...]
    missing: tuple[str, ...] = ()  # imports
    namespace: str = ""  # only terms in it are offered


def content_key(files: Iterable[SourceFile], *more: str) -> str:
    digest = hashlib.sha256("\0".join(more).encode(errors="replace"))
    for file in files:
        digest.update(bytes(Path(file.path.name)) + hashlib.sha256(file.content).digest())
    return digest.hexdigest()[:24]


def find_sources(name_or_path: str) -> Sources:
    named = read_data("named")
    if entry := named.get(name_or_path):
        spec = find_spec(entry["package"])
        path = Path(spec.origin).parent / entry["path"] if spec and spec.origin else None
        if path is None or not path.exists():
            raise UsageError(
                f"{name_or_path}: this ontology is not installed. "
                f"Run `pip install '.[{entry.get('extra')}]'`."
            )
        return Sources(name_or_path, _read_all(path), namespace=entry.get("namespace", ""))
    path = Path(name_or_path).expanduser().resolve()
    if not name_or_path or not path.exists():
        raise UsageError(
            f"{name_or_path or repr('')}: no such ontology. "
            f"Give {', '.join(named)}, or a local file or folder."
        )
    return Sources(str(path), *_with_imports(_read_all(path)))


def _read_all(path: Path) -> tuple[SourceFile, ...]:
    if not path.is_dir():
        return (SourceFile.read(path),)
    visible = (
        inner
        for inner in sorted(path.rglob("*"))
        if not any(part.startswith(".") for part in inner.relative_to(path).parts)
    )
    if files := tuple(_rdf_files(visible)):
        return files
    raise UsageError(f"{path}: holds no ontology file ({', '.join(SUFFIXES)}).")


def _rdf_files(paths: Iterable[Path]) -> Iterator[SourceFile]:
    for path in paths:
        suffix = path.suffix.lower()
        if (suffix in SUFFIXES or suffix in _MARKS) and path.is_file():
            file = SourceFile.read(path)
            if _MARKS.get(suffix, b"") in file.content:
                yield file


def _with_imports(given: Sequence[SourceFile]) -> tuple[tuple[SourceFile, ...], tuple[str, ...]]:
    files, missing, batch = list(given), [], given
    settled: set[str] = set()
    while batch:
        declared, imports = _header(batch)
        settled |= set(map(_bare, declared))
        importers, batch = batch, []
        for iri in imports:
            if _bare(iri) in settled or _BUILT_IN.match(iri):
                continue
            settled.add(_bare(iri))
            found = _locate(iri, sorted({file.path.parent for file in importers}))
            if found is None:
                missing.append(iri)
            elif all(found.path != file.path for file in files):
                files.append(found)
                batch = [*batch, found]
    return tuple(files), tuple(missing)


def _bare(iri: str) -> str:
    return iri.rstrip("/#")


def _header(files: Sequence[SourceFile]) -> tuple[list[str], list[str]]:
    """The ontologies that some files declare, and those that they import."""

    def build(folder: Path) -> None:
        from rdflib import OWL, RDF

        from threatloom.ontology.parsing import parse

        declared, imports = set(), set()
        for graph in map(parse, files):
            declared |= {*graph.subjects(RDF.type, OWL.Ontology)}
            declared |= {*graph.objects(None, OWL.versionIRI)}
            imports |= {*graph.objects(None, OWL.imports)}
        header = [sorted(map(str, iris)) for iris in (declared, imports)]
        (folder / "header.json").write_text(json.dumps(header))

    folder = cached_folder(f"ontologies/header-{content_key(files)}", build)
    declared, imports = json.loads((folder / "header.json").read_bytes())
    return declared, imports


def _locate(iri: str, folders: Sequence[Path]) -> SourceFile | None:
    """By a catalog, by its path if it is a file's IRI, or among the importer's neighbours."""
    for folder in folders:
        for path in (*_catalogued(iri, folder), *_as_paths(iri, folder)):
            if path.is_file():
                return SourceFile.read(path.resolve())
    mark = local_name(iri).encode(errors="replace")
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*"))):
        try:
            for file in _rdf_files([path]):
                if mark in file.content and _bare(iri) in map(_bare, _header([file])[0]):
                    return file
        except UsageError:
            continue  # a broken neighbour; if it was the import, that is reported as missing
    return None


def _as_paths(iri: str, folder: Path) -> list[Path]:
    if not iri.startswith("file:"):
        return []
    path = unquote(urlsplit(iri).path)  # if it was relative, any leading "../" is gone by now
    return [*(base / path.lstrip("/") for base in (folder, folder.parent)), Path(path)]


def _catalogued(iri: str, folder: Path) -> Iterator[Path]:
    """Where OASIS XML catalogs in a folder, such as Protégé writes, place an IRI."""
    for catalog in sorted(folder.glob("catalog*.xml")):
        try:
            entries = [entry.attrib for entry in ElementTree.parse(catalog).iter()]
        except (ElementTree.ParseError, OSError) as error:
            raise UsageError(f"{catalog}: not an XML catalog: {error}. Correct it.") from error
        for entry in entries:
            target, start = None, entry.get("uriStartString")
            if _bare(entry.get("name", "")) == _bare(iri):
                target = entry.get("uri")
            elif start and iri.startswith(start):
                target = entry.get("rewritePrefix", "") + iri.removeprefix(start)
            if target and urlsplit(target).scheme in ("", "file"):
                yield folder / unquote(urlsplit(target).path)
