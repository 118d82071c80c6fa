"""ANCHOR's Algorithm 1: search, then navigation, then scoped search, then a fallback."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from threatloom.agents.roles import Option, Question, Typer
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Decision,
    Entity,
    Fact,
    Graph,
)
from threatloom.ontology.glosses import (
    Statement,
    Thing,
    gloss_attribute,
    gloss_entity,
    gloss_relation,
)
from threatloom.ontology.hits import Hit
from threatloom.ontology.index import Index
from threatloom.ontology.model import Ontology
from threatloom.ontology.property_index import Ends, PropertyIndex
from threatloom.ontology.questions import Questions
from threatloom.settings import Settings

MAX_OPTIONS = 30  # the most promising of a tier; a longer list overflows a small model's prompt
# Scoped search scores as the first search did, so under the same threshold it could never succeed.
SCOPED_ALLOWANCE = 0.1
Found = tuple[Hit, Decision]


class Discoverer:
    """Finds classes and properties. Its methods pass on the typer's `AgentError`."""

    def __init__(self, ontology: Ontology, typer: Typer, settings: Settings) -> None:
        self.ontology, self.typer, self.mode = ontology, typer, settings.discovery
        self.index = Index(ontology, settings.entity_threshold, settings.predicate_threshold)
        self._questions: Questions | None = None

    def type_entity(
        self, graph: Graph, entity: Entity, exclude: Collection[str] = (), feedback: str = ""
    ) -> Entity:
        """The entity with a class that is not in `exclude`. `feedback` tells the typer why."""
        thing, classes = gloss_entity(entity), self.index.classes
        found = None
        if self.mode in ("hybrid", "search") and (
            found := _settled(classes.search(thing, 1, exclude))
        ):
            class_ = classes.narrowed(found[0].iri, entity.name, exclude)
            return replace(entity, class_=class_, typing=found[1])
        if self.mode != "search" and classes.table.terms:
            question = self._ask(graph).about_entity(entity, feedback)
            if not thing.specific and not thing.general:  # its name is all there is to go by
                thing = Thing(((entity.name.lower(),),))
            if self.mode == "closed-list":
                every = classes.search(thing, len(classes.table.terms), exclude)
                listed = sorted(
                    (replace(hit, children=0) for hit in every), key=lambda hit: hit.label
                )
                found = self._choose(question, listed, "closed-list")
            else:
                found = self._navigate_classes(question, thing, exclude)
        if found is None:
            return replace(entity, class_=FALLBACK_CLASS, typing=Decision("fallback"))
        return replace(entity, class_=found[0].iri, typing=found[1])

    def type_fact(
        self, graph: Graph, fact: Fact, exclude: Collection[str] = (), feedback: str = ""
    ) -> Fact:
        """The fact with a property that fits the classes that its ends have in `graph`."""
        subject = graph.by_id[fact.subject]
        if fact.object is None:
            index, fallback = self.index.attributes, FALLBACK_ATTRIBUTE
            ends = Ends(subject.class_, value=fact.value or "")
            said = gloss_attribute(fact.phrase, fact.meaning)
        else:
            index, fallback = self.index.relations, FALLBACK_RELATION
            object_ = graph.by_id[fact.object]
            ends = Ends(subject.class_, object_.class_)
            categories = gloss_entity(subject).category, gloss_entity(object_).category
            said = gloss_relation(fact.phrase, fact.meaning, fact.meaning_inverse, categories)
        found = None
        if self.mode in ("hybrid", "search"):
            found = _settled(index.search(said, ends, limit=1, exclude=exclude))
        if found is None and self.mode != "search":
            question = self._ask(graph).about_fact(fact, feedback)
            found = self._navigate_properties(question, index, said, ends, exclude)
        if found is None:
            return replace(fact, property=fallback, inverse=False, typing=Decision("fallback"))
        return replace(fact, property=found[0].iri, inverse=found[0].inverse, typing=found[1])

    def _navigate_classes(
        self, question: Question, thing: Thing, exclude: Collection[str]
    ) -> Found | None:
        """Each tier is shown beside the class above it, so that stopping there is a choice too."""
        classes, path = self.index.classes, list[str]()
        reached: Found | None = None
        while True:
            here = path[-1] if path else None
            tier = [hit for hit in classes.navigate(here, thing, exclude) if hit.iri not in path]
            stay = [replace(reached[0], children=0)] if reached and reached[0].iri == here else []
            if not tier:
                return reached
            chosen = self._choose(question, stay + tier[:MAX_OPTIONS], "navigation")
            if chosen is None:
                return reached
            if chosen[0].iri == here:
                return chosen
            path.append(chosen[0].iri)
            if own := classes.score(chosen[0].iri, thing, exclude):  # none if it only groups
                reached = own, chosen[1]

    def _navigate_properties(
        self,
        question: Question,
        index: PropertyIndex,
        said: Statement,
        ends: Ends,
        exclude: Collection[str],
    ) -> Found | None:
        if self.mode == "closed-list":
            every = index.search(said, ends, limit=2 * len(index.properties), exclude=exclude)
            return self._choose(question, sorted(every, key=lambda hit: hit.label), "closed-list")
        tier = sorted(index.navigate(ends, None, said, exclude), key=lambda hit: -(hit.score or 0))
        chosen = self._choose(question, tier[:MAX_OPTIONS], "navigation")
        if chosen is None or not chosen[0].group:
            return chosen
        members = index.search(said, ends, chosen[0].iri, MAX_OPTIONS, exclude)
        score = members[0].score or 0
        if self.mode == "hybrid" and score >= index.threshold - SCOPED_ALLOWANCE:
            return members[0], Decision("scoped-search", round(score, 3))
        return self._choose(question, members, "navigation")

    def _choose(self, question: Question, hits: Sequence[Hit], route: str) -> Found | None:
        options = [
            Option(
                hit.iri,
                hit.label,
                hit.description,
                hit.children,
                hit.inverse,
                members=(hit.best,) if hit.children and hit.best != hit.label else (),
                score=hit.score,
            )
            for hit in hits
        ]
        choice = self.typer.choose(question, options) if options else None
        if choice is None:
            return None
        score = None if choice.score is None else round(choice.score, 3)
        return hits[choice.index], Decision(route, score)

    def _ask(self, graph: Graph) -> Questions:
        questions = self._questions  # held in a local, since threads may share a discoverer
        if questions is None or questions.graph is not graph:
            questions = self._questions = Questions(graph)
        return questions


def _settled(hits: Sequence[Hit]) -> Found | None:
    if hits and hits[0].settled:
        return hits[0], Decision("search", round(hits[0].score or 0, 3))
    return None
