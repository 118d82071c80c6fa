"""Facts as relationships (STIX 2.1, section 5) or, where an end has no object, as notes."""

from collections.abc import Iterator, Sequence
from itertools import product

from threatloom.export.kinds import stix_name
from threatloom.export.naming import one_line, short_id, title_of
from threatloom.export.statements import quotation, sentence
from threatloom.export.stix.ids import StixObject, keyed
from threatloom.export.words import table, words_of
from threatloom.graph import Fact, Graph, Report

HEDGED = "hedged"
_HEDGED_CEILING = 29  # the top of "Low" on the specification's None/Low/Med/High scale
_BETWEEN_EQUALS = ("derived-from", "duplicate-of")


def link(
    graph: Graph, fact: Fact, subjects: Sequence[StixObject], objects: Sequence[StixObject]
) -> tuple[StixObject, str, StixObject] | None:
    """A source, a relationship type and a target, out of the objects that stand for each end."""
    if not subjects or not objects or subjects[0]["id"] == objects[0]["id"]:
        return None
    for type_, inverse in _readings(graph, fact):
        for ends in product(subjects, objects):
            source, target = reversed(ends) if inverse else ends
            if _is_allowed(source["type"], type_, target["type"]):
                return source, type_, target
    return subjects[0], "related-to", objects[0]


def _is_allowed(source: str, type_: str, target: str) -> bool:
    if type_ in _BETWEEN_EQUALS:
        return source == target
    return target in table("stix")["relationships"].get(source, {}).get(type_, "").split()


def _readings(graph: Graph, fact: Fact) -> Iterator[tuple[str, bool]]:
    """Relationship types that would state the fact, and whether each runs from its object."""
    meanings = [(stix_name(fact.property), fact.inverse)]
    # Typing against STIX has weighed the meaning already, but saw an observable and no indicator.
    if graph.ontology != "stix" or fact.meaning == "indicates":
        meanings.append(("-".join(words_of(fact.meaning)), fact.meaning_inverse))
    for meaning, inverse in meanings:
        for type_ in table("stix")["meanings"].get(meaning, [meaning]):
            yield type_.removeprefix("^"), inverse != type_.startswith("^")


def relationship(
    graph: Graph, fact: Fact, source: StixObject, type_: str, target: StixObject
) -> StixObject:
    """The evidence is in the description: OpenCTI shows external references to every user."""
    ends = {"source_ref": source["id"], "target_ref": target["id"]}
    object_ = keyed("relationship", relationship_type=type_, **ends)
    return object_ | {"description": _account(graph, fact)} | _certainty(fact)


def fact_note(graph: Graph, fact: Fact, about: Sequence[str]) -> StixObject:
    return note(sentence(graph, fact), _account(graph, fact), about) | _certainty(fact)


def note(abstract: str, content: str, about: Sequence[str]) -> StixObject:
    id_ = keyed("note", content=content, attribute_abstract=abstract)["id"]
    refs = list(dict.fromkeys(about))
    return {
        "type": "note",
        "id": id_,
        "abstract": abstract,
        "content": content,
        "object_refs": refs,
    }


def credit(report: Report) -> str:
    return one_line(f"Source: {title_of(report)} {short_id(report)}")


def _account(graph: Graph, fact: Fact) -> str:
    statement = f"{fact.modality.capitalize()}: {sentence(graph, fact)}."
    evidence = (f"Evidence: {quotation(graph.report, span)}" for span in fact.evidence)
    return "\n".join((statement, *evidence, credit(graph.report)))


def _certainty(fact: Fact) -> StixObject:
    confidence = None if fact.confidence is None else min(100, max(0, round(fact.confidence * 100)))
    if fact.modality == "hedged":
        ceiling = _HEDGED_CEILING
        return {"labels": [HEDGED], "confidence": min(ceiling, confidence or ceiling)}
    return {} if confidence is None else {"confidence": confidence}
