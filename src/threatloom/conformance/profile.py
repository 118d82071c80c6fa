"""The optional data file that says what an ontology cannot say of itself."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threatloom.conformance.literals import to_literal
from threatloom.conformance.triples import XSD, Literal
from threatloom.errors import UsageError
from threatloom.ontology import Ontology

_FILE_NAME = "threatloom.toml"
_BUNDLED = Path(__file__).with_name("profiles")
_CLASS_KEYS = ("base-class", "class", "facet", "node-class")
Constants = Mapping[str, Literal]  # by property


@dataclass(frozen=True)
class Reification:
    """The node that stands for a relation, and its properties."""

    class_: str
    source: str
    target: str
    kind: str | None = None
    description: str | None = None
    constants: Constants = field(default_factory=dict)


@dataclass(frozen=True)
class Slot:
    """Where an indicator's value goes: on the entity or a facet, bare or in a node of its own."""

    property: str
    facet: str | None = None
    node_class: str | None = None
    node_property: str | None = None
    constants: Constants = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    base_class: str | None = None  # of entities with no class, or a withheld one
    name: str | None = None
    relationship: Reification | None = None
    indicators: Mapping[str, Slot] = field(default_factory=dict)  # by indicator type


class _Reader:
    def __init__(self, path: Path, ontology: Ontology) -> None:
        self._path, self._ontology = path, ontology
        try:
            self._data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}.") from error
        except ValueError as error:
            raise UsageError(f"{path}: not TOML in UTF-8: {error}.") from error
        self._prefixes = {**ontology.prefixes, **self._table(self._data, "prefixes")}

    def applies(self) -> bool:
        return self._ontology.term(self._expand(self._data["applies-to"])) is not None

    def read(self, lenient: bool) -> Profile:
        """`lenient` drops the indicators that name a term which the ontology lacks."""
        data, top = self._data, ("base-class", "name")
        tables = ("applies-to", "prefixes", "relationship", "indicators")
        base_class, name = self._terms(data, (), top, tables)
        relationship, slots = None, {}
        if table := self._table(data, "relationship"):
            terms = self._terms(table, ("class", "source", "target"), ("kind", "description"))
            relationship = Reification(*terms, constants=self._constants(table))  # type: ignore[misc]
        for type_ in self._table(data, "indicators"):
            try:
                slots[type_] = self._slot(self._table(data["indicators"], type_))
            except UsageError:
                if not lenient:
                    raise
        return Profile(base_class, name, relationship, slots)

    def _slot(self, table: dict[str, Any]) -> Slot:
        node = ("node-class", "node-property")
        needed = ("property", *node) if table.keys() & {*node, "constants"} else ("property",)
        self._terms(table, needed, ("facet", *node))
        terms = self._terms(table, ("property",), ("facet", *node))
        return Slot(*terms, constants=self._constants(table))  # type: ignore[misc]

    def _table(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        if not isinstance(table := parent.get(key, {}), dict):
            raise UsageError(f"{self._path}: `{key}` must be a table.")
        return table

    def _terms(
        self,
        table: dict[str, Any],
        needed: tuple[str, ...],
        optional: tuple[str, ...],
        others: tuple[str, ...] = ("constants",),
    ) -> list[Any]:
        known = tuple(dict.fromkeys((*needed, *optional, *others)))
        if unknown := [key for key in table if key not in known]:
            raise UsageError(f"{self._path}: unknown key `{unknown[0]}`; use {', '.join(known)}.")
        if missing := [key for key in needed if key not in table]:
            raise UsageError(f"{self._path}: a table lacks `{missing[0]}`; add it.")
        return [
            self._term(table[key], key in _CLASS_KEYS) if key in table else None
            for key in (*needed, *optional)
        ]

    def _expand(self, name: object) -> str:
        prefix, _, rest = str(name).partition(":")
        return f"{self._prefixes[prefix]}{rest}" if prefix in self._prefixes else str(name)

    def _term(self, name: object, is_class: bool = False) -> str:
        if not self._ontology.term(iri := self._expand(name)):
            raise UsageError(
                f"{self._path}: {name} is not in the ontology; give its IRI, or add its prefix."
            )
        if iri not in (self._ontology.classes if is_class else self._ontology.properties):
            raise UsageError(
                f"{self._path}: {name} is not a {'class' if is_class else 'property'}."
            )
        return iri

    def _constants(self, table: dict[str, Any]) -> Constants:
        constants = {}
        for name, value in self._table(table, "constants").items():
            datatype = {bool: "boolean", int: "integer", str: "string"}.get(type(value))
            if not datatype or not (literal := to_literal(str(value), [XSD + datatype])):
                raise UsageError(f"{self._path}: {name} must be a string, integer or boolean.")
            constants[self._term(name)] = literal
        return constants


def load_profile(ontology: Ontology) -> Profile:
    """The user's file, in the ontology's folder or beside its file, or else one of ours."""
    source = Path(ontology.name)
    if source.is_absolute():
        own = source / _FILE_NAME if source.is_dir() else source.with_suffix(f".{_FILE_NAME}")
        if own.exists():
            return _Reader(own, ontology).read(lenient=False)
    readers = (_Reader(path, ontology) for path in sorted(_BUNDLED.glob("*.toml")))
    return next((reader.read(lenient=True) for reader in readers if reader.applies()), Profile())
