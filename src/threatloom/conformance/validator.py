"""Validation of exactly the triples that the RDF formats write."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from threatloom.conformance.axioms import Violation, check_axioms
from threatloom.conformance.profile import load_profile
from threatloom.conformance.provenance import add_records
from threatloom.conformance.results import Result, blame, reason
from threatloom.conformance.runner import Outcome, ShapeRunner
from threatloom.conformance.shapes import load_shapes
from threatloom.conformance.statements import Schema, items_of, state
from threatloom.conformance.triples import Claim, Triples
from threatloom.graph import Graph
from threatloom.ontology import Ontology

# A hedged fact takes no place and fills none, so these say nothing about it.
_COUNTING = ("MinCount", "MaxCount", "QualifiedMinCount", "QualifiedMaxCount", "UniqueLang")


@dataclass
class Findings:
    """What is wrong with a graph, and its triples once that is withheld."""

    triples: Triples = field(default_factory=Triples)
    violations: list[Violation] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)  # the reasons, by id
    withheld: set[Claim] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # faults that belong to no item
    wave: int = 0

    def withhold(self, claim: Claim, violation: Violation) -> None:
        self.withheld.add(claim)
        # Labels are our addition, and the record keeps the name: the item is not at fault.
        if claim.part != "labels" and violation.reason not in self.flags.get(claim.item, ()):
            self.flags.setdefault(claim.item, []).append(violation.reason)
            self.violations.append(replace(violation, wave=self.wave))


class Validator:
    def __init__(self, ontology: Ontology) -> None:
        self.schema = Schema(ontology, load_shapes(ontology), load_profile(ontology))
        self.runner = ShapeRunner(self.schema.shapes, ontology.short)

    def examine(self, graph: Graph, queries: bool = True) -> Findings:
        """Withhold what breaks the ontology, and what that breaks in turn, until the rest conforms.

        Items that are flagged already stay so. Without `queries`, the slow shapes, which use
        SPARQL, are left out.
        """
        findings = Findings()
        claims = {entity.id: Claim(entity.id, "class") for entity in graph.entities}
        claims |= {fact.id: Claim(fact.id, "fact") for fact in graph.facts}
        for item in items_of(graph):
            for flag in item.flags:
                findings.withhold(claims[item.id], Violation(item.id, "Flagged", flag))
        for violation in check_axioms(graph, self.schema):
            findings.withhold(claims[violation.item], violation)
        while True:
            findings.wave += 1
            findings.triples = state(graph, self.schema, findings.withheld)
            add_records(findings.triples, graph, self.schema, findings.flags)
            self.schema.shapes.add_hierarchy(findings.triples)
            before = len(findings.withheld)
            notes = self._withhold(self.runner.run(findings.triples, queries=False), findings)
            if queries and len(findings.withheld) == before:
                notes += self._withhold(self.runner.run_queries(findings.triples), findings)
            if len(findings.withheld) == before:
                self._examine_hedged(graph, findings, queries)
            if len(findings.withheld) == before:
                findings.notes = list(dict.fromkeys(notes))
                return findings

    def _examine_hedged(self, graph: Graph, findings: Findings, queries: bool) -> None:
        """Hedged facts are not asserted, but each must be one that could be."""
        hedged = {Claim(fact.id, "fact") for fact in graph.facts if fact.modality == "hedged"}
        if not hedged - findings.withheld or not self.schema.shapes.targets:
            return
        triples = state(graph, self.schema, findings.withheld, hedged=True)
        self.schema.shapes.add_hierarchy(triples)
        touched = {
            node
            for subject, predicate, object_ in triples
            if not hedged.isdisjoint(triples.objects(subject, predicate)[object_])
            for node in (subject, object_)
        }
        for slow in (False, True) if queries else (False,):
            for result in self.runner.run(triples, slow, touched).results:
                if result.constraint not in _COUNTING:
                    for claim in blame(result, triples, self.schema.shapes):
                        if claim in hedged:
                            findings.withhold(claim, self._violation(claim, result))

    def _violation(self, claim: Claim, result: Result) -> Violation:
        words = reason(result, self.schema.shapes, self.schema.ontology.short)
        simple = isinstance(result.path, str) and not result.path.startswith("_:")
        return Violation(claim.item, result.constraint, words, str(result.path) if simple else None)

    def _withhold(self, outcome: Outcome, findings: Findings) -> list[str]:
        results, notes = outcome.results, list(outcome.notes)
        blamed = [(r, blame(r, findings.triples, self.schema.shapes)) for r in results]
        # A label may be all that is wrong with its entity, so labels go first.
        labels = [(r, [c for c in claims if c.part == "labels"]) for r, claims in blamed]
        for result, claims in labels if any(claims for _, claims in labels) else blamed:
            for claim in claims:
                findings.withhold(claim, self._violation(claim, result))
        for result in (result for result, claims in blamed if not claims):
            words = reason(result, self.schema.shapes, self.schema.ontology.short)
            notes.append(f"the RDF breaks a shape through no entity or fact: {words}")
        return notes


@lru_cache(maxsize=4)
def validator_for(ontology: Ontology) -> Validator:
    return Validator(ontology)
