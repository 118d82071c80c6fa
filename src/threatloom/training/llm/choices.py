"""The typer's examples: an item, a few terms of the graph's ontology, and the right one."""

import random
from collections.abc import Iterator, Sequence

from threatloom.agents.llm import tasks
from threatloom.agents.roles import Option, Question
from threatloom.graph import Graph
from threatloom.ontology import Ontology, load_ontology
from threatloom.ontology.questions import Questions
from threatloom.training.llm.examples import BY_RULE, Example, stated

_WRONG_OPTIONS = 4
_UNANSWERABLE = 0.1  # the share of examples without their answer, which teach it to decline
_CLOSED_LIST = 0.1  # the share that list every class, as closed-list typing does
_SMALL_ONTOLOGY = 100  # classes


def _option(ontology: Ontology, iri: str, inverse: bool = False) -> Option:
    term = ontology.classes.get(iri) or ontology.properties[iri]
    return Option(iri, term.label, term.description, len(ontology.children(iri)), inverse)


def _example(
    question: Question, right: Option, wrong: Sequence[Option], rng: random.Random
) -> Example:
    options = [*wrong] if wrong and rng.random() < _UNANSWERABLE else [right, *wrong]
    rng.shuffle(options)
    names = dict(zip(options, tasks.option_names(options), strict=True))
    reply = tasks.Chosen(choice=names.get(right, tasks.NO_CHOICE))
    return Example.of(tasks.choice(question, options), reply)


def _rivals(ontology: Ontology, iri: str, pool: Sequence[str], rng: random.Random) -> list[Option]:
    """Wrong terms, siblings among them. An ancestor or a descendant would be partly right."""
    apart = [t for t in pool if not (ontology.is_a(iri, [t]) or ontology.is_a(t, [iri]))]
    rng.shuffle(apart)
    parents = ontology.ancestors(iri)[1:2]
    siblings = [term for term in apart if ontology.is_a(term, parents)][: _WRONG_OPTIONS // 2]
    chosen = list(dict.fromkeys(siblings + apart))[:_WRONG_OPTIONS]
    return [_option(ontology, term) for term in chosen]


def typer_examples(graph: Graph, chunk_size: int, rng: random.Random) -> Iterator[Example]:
    if graph.ontology is None:
        return
    ontology, questions = load_ontology(graph.ontology), Questions(graph)
    classes = [iri for iri, class_ in ontology.classes.items() if class_.kind == "entity"]
    for entity in graph.entities:
        if entity.class_ in ontology.classes and entity.origin not in BY_RULE:
            wrong = _rivals(ontology, entity.class_, classes, rng)
            if len(classes) <= _SMALL_ONTOLOGY and rng.random() < _CLOSED_LIST:
                wrong = [_option(ontology, iri) for iri in classes if iri != entity.class_]
            right = _option(ontology, entity.class_)
            yield _example(questions.about_entity(entity), right, wrong, rng)
    for fact in stated(graph):
        if known := ontology.properties.get(fact.property):
            kinds = ontology.properties.values()
            pool = [p.iri for p in kinds if (p.relation if fact.object else p.attribute)]
            wrong = _rivals(ontology, fact.property, pool, rng)
            if fact.object and not known.symmetric:
                wrong.append(_option(ontology, fact.property, not fact.inverse))
            right = _option(ontology, fact.property, fact.inverse)
            yield _example(questions.about_fact(fact), right, wrong, rng)
