"""ANCHOR's six discovery tools, and `describe`. The docstrings are what a client reads."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from threatloom.errors import UsageError
from threatloom.ontology import Hit, Index

Json = dict[str, Any]
Query = Annotated[str, Field(min_length=1, max_length=1000, description="Plain words.")]
ClassName = Annotated[str | None, Field(description="A class, by IRI, prefixed name or label.")]
Scope = Annotated[str | None, Field(description="The `iri` of an earlier result with `group`.")]
Limit = Annotated[int, Field(ge=1, le=100)]


def _results(hits: Sequence[Hit]) -> Json:
    return {"results": list(map(asdict, hits))}


class OntologyTools:
    def __init__(self, index: Index) -> None:
        self._index, self._ontology = index, index.ontology

    def tools(self) -> list[Callable[..., Json]]:
        return [
            self.search_classes,
            self.navigate_classes,
            self.search_attributes,
            self.navigate_attributes,
            self.search_relations,
            self.navigate_relations,
            self.describe,
        ]

    def search_classes(self, query: Query, limit: Limit = 5) -> Json:
        """Find the classes nearest in meaning to a kind of thing, such as "ransomware"."""
        return _results(self._index.search_classes(query, limit=limit))

    def navigate_classes(self, parent: ClassName = None) -> Json:
        """List the classes directly under `parent`, or the top ones, with their child counts."""
        return _results(self._index.navigate_classes(parent))

    def search_attributes(
        self,
        query: Query,
        subject: ClassName = None,
        value: Annotated[str | None, Field(description="Favours its datatype.")] = None,
        scope: Scope = None,
        limit: Limit = 5,
    ) -> Json:
        """Find the properties that could hold a literal value, such as "first seen", of a class."""
        hits = self._index.search_attributes(query, subject, value, scope, limit)
        return _results(hits)

    def navigate_attributes(self, subject: ClassName = None, scope: Scope = None) -> Json:
        """List a class's attributes, its facets' and inherited ones too. `scope` opens a group."""
        return _results(self._index.navigate_attributes(subject, scope))

    def search_relations(
        self,
        query: Query,
        subject: ClassName = None,
        object: ClassName = None,
        scope: Scope = None,
        limit: Limit = 5,
    ) -> Json:
        """Find the properties that could state a phrase, such as "was deployed by".

        A result with `inverse` runs from the object to the subject.
        """
        return _results(self._index.search_relations(query, subject, object, scope, limit))

    def navigate_relations(
        self, subject: ClassName = None, object: ClassName = None, scope: Scope = None
    ) -> Json:
        """List the relations that may link two classes, either way. `scope` opens a group."""
        return _results(self._index.navigate_relations(subject, object, scope))

    def describe(
        self,
        term: Annotated[str | None, Field(description="An IRI, prefixed name or label.")] = None,
    ) -> Json:
        """Describe a class or a property in full or, with no `term`, the ontology."""
        ontology = self._ontology
        if term is None:
            return {
                "ontology": ontology.name,
                "classes": len(ontology.classes),
                "relations": sum(known.relation for known in ontology.properties.values()),
                "attributes": sum(known.attribute for known in ontology.properties.values()),
                "has_shapes": ontology.has_shapes,
                "prefixes": dict(ontology.prefixes),
                "warnings": list(ontology.warnings),
            }
        if not (terms := ontology.find(term)):
            raise UsageError(f"{term!r} is not in the ontology; look for it with a search tool.")
        return {"terms": [asdict(t) | {"children": ontology.children(t.iri)} for t in terms]}
