"""Which shapes apply to which nodes, and who checks them: the screen, and then pyshacl."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from threatloom.conformance.results import Result, Unchecked
from threatloom.conformance.screen import Screen
from threatloom.conformance.shapes import Shapes, Target
from threatloom.conformance.triples import SH, Node, Triple, Triples


class Outcome(NamedTuple):
    results: list[Result]
    notes: list[str]  # one for each shape that could not be run


class ShapeRunner:
    def __init__(self, shapes: Shapes, short: Callable[[str], str]) -> None:
        self._shapes, self._short, self._screen = shapes, short, Screen(shapes)
        self._last: tuple[list[Triple], Outcome] | None = None

    @cached_property
    def _with_queries(self) -> frozenset[Target]:
        slow = self._shapes.custom_parameters | {SH + "sparql"}
        return frozenset(
            target
            for target in self._shapes.targets
            if target.kind == "target" or slow & self._shapes.predicates_within(target.shape)
        )

    @property
    def has_queries(self) -> bool:
        return bool(self._with_queries)

    def run_queries(self, triples: Triples) -> Outcome:
        """The last outcome is kept, since a graph is often written just after it is validated."""
        if not self.has_queries:
            return Outcome([], [])
        content, last = list(triples), self._last
        if last is None or last[0] != content:
            last = self._last = content, self.run(triples, queries=True)
        return last[1]

    def run(self, triples: Triples, queries: bool, only: Collection[Node] | None = None) -> Outcome:
        """Run the shapes that use SPARQL, or else the others, on all nodes or `only` some."""
        doubtful: dict[Target, list[Node]] = defaultdict(list)
        doubtful.update({t: [] for t in self._with_queries if queries and t.kind == "target"})
        for target, node in dict.fromkeys(self._shapes.focus_nodes(triples)):
            wanted = (target in self._with_queries) == queries and (only is None or node in only)
            if wanted and not self._screen.clears(triples, target.shape, node):
                doubtful[target].append(node)
        outcome = Outcome([], [])
        for target in sorted(doubtful, key=repr):
            from threatloom.conformance.shacl import validate

            if SH + "js" in self._shapes.predicates_within(target.shape):
                outcome.notes.append(
                    f"part of {self._name(target)} was not checked: SHACL-JS is never run"
                )
            try:
                outcome.results.extend(validate(triples, self._shapes, target, doubtful[target]))
            except Unchecked as cause:
                outcome.notes.append(f"{self._name(target)} was not checked: {cause}")
        return outcome

    def _name(self, target: Target) -> str:
        if not target.shape.startswith("_:"):
            return f"the shape {self._short(target.shape)}"
        term = str(target.term)
        return "an unnamed shape" if term.startswith("_:") else f"a shape for {self._short(term)}"
