"""ANCHOR's six tools, on plain strings: search and navigation for each kind of term."""

from functools import cached_property

from threatloom.errors import UsageError
from threatloom.graph import FALLBACK_CLASS
from threatloom.ontology.class_index import ClassIndex
from threatloom.ontology.glosses import gloss_attribute, gloss_relation, gloss_thing
from threatloom.ontology.hits import Hit
from threatloom.ontology.model import Class, Ontology
from threatloom.ontology.property_index import ANY_CLASS, Ends, PropertyIndex

# Set by benchmarks/typing_accuracy.py. The paper's 0.45 and 0.30 are for another embedding model.
ENTITY_THRESHOLD = 0.9
PREDICATE_THRESHOLD = 0.9


class Index:
    """A class may be given by its IRI, its prefixed name or its label."""

    def __init__(
        self,
        ontology: Ontology,
        entity_threshold: float | None = None,
        predicate_threshold: float | None = None,
    ) -> None:
        self.ontology = ontology
        self.entity_threshold = _threshold(entity_threshold, ENTITY_THRESHOLD)
        self.predicate_threshold = _threshold(predicate_threshold, PREDICATE_THRESHOLD)

    @cached_property
    def classes(self) -> ClassIndex:
        return ClassIndex(self.ontology, self.entity_threshold)

    @cached_property
    def relations(self) -> PropertyIndex:
        return PropertyIndex(self.ontology, self.predicate_threshold, relations=True)

    @cached_property
    def attributes(self) -> PropertyIndex:
        return PropertyIndex(self.ontology, self.predicate_threshold, relations=False)

    def search_classes(self, query: str, limit: int = 5) -> list[Hit]:
        """The classes for a kind of thing, such as "banking trojan"."""
        return self.classes.search(gloss_thing(query), limit)

    def navigate_classes(self, parent: str | None = None) -> list[Hit]:
        """The subclasses of a class, or the roots."""
        parent = self._class(parent)
        return self.classes.navigate(None if parent == FALLBACK_CLASS else parent)

    def search_attributes(
        self,
        query: str,
        subject: str | None = None,
        value: str | None = None,
        scope: str | None = None,
        limit: int = 5,
    ) -> list[Hit]:
        """The attributes that a class has, its own or inherited, and that can hold a value."""
        ends = Ends(self._class(subject), value=value)
        return self.attributes.search(gloss_attribute(query), ends, self._class(scope), limit)

    def navigate_attributes(self, subject: str | None, scope: str | None = None) -> list[Hit]:
        """A class's attributes, with large groups collapsed; or those of one group."""
        return self.attributes.navigate(Ends(self._class(subject)), self._class(scope))

    def search_relations(
        self,
        query: str,
        subject: str | None = None,
        object_: str | None = None,
        scope: str | None = None,
        limit: int = 5,
    ) -> list[Hit]:
        """The relations for a phrase between two classes, forward or inverse."""
        ends = Ends(self._class(subject), self._class(object_))
        hits = self.relations.search(gloss_relation(query), ends, self._class(scope), limit)
        return [hit for hit in hits if hit.score]

    def navigate_relations(
        self, subject: str | None, object_: str | None, scope: str | None = None
    ) -> list[Hit]:
        """The relations between two classes, with large groups collapsed; or those of one group."""
        ends = Ends(self._class(subject), self._class(object_))
        return self.relations.navigate(ends, self._class(scope))

    def _class(self, name: str | None) -> str | None:
        if not name or name in (ANY_CLASS, FALLBACK_CLASS):
            return name or None
        found = [term.iri for term in self.ontology.find(name) if isinstance(term, Class)]
        if len(found) > 1:
            raise UsageError(f"{name}: is ambiguous. Give one of {', '.join(found)}.")
        if not found:
            raise UsageError(f"{name}: not a class of {self.ontology.name}. Search for it first.")
        return found[0]


def _threshold(given: float | None, default: float) -> float:
    if given is not None and not 0 < given <= 2:
        raise UsageError(f"{given}: a threshold must be above 0 and at most 2.")
    return default if given is None else given
