"""What a SHACL result says in words, and which claims caused it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from threatloom.conformance.shapes import Shapes, Target
from threatloom.conformance.triples import SH, TYPE, Claim, Literal, Node, Triples
from threatloom.errors import ThreatloomError

_MAX_LISTED = 8  # alternatives named in one reason
_WORDING = {
    "MinCount": "needs at least {} value(s)",
    "MaxCount": "allows at most {} value(s)",
    "Class": "must be a {}",
    "Datatype": "must be a valid {}",
    "In": "must be one of {}",
    "Or": "must be one of {}",
    "Not": "must not be {}",
    "Pattern": "must match {}",
    "HasValue": "must include {}",
    "Closed": "is not allowed on this class",
}


class Unchecked(ThreatloomError):
    """A shape cannot be run. The message says why, and follows the shape's name."""


class Result(NamedTuple):
    target: Target  # the outermost shape, and why it applied
    shape: str  # the one that holds the constraint
    constraint: str  # such as "MinCount"
    focus: Node
    path: Node | None
    value: Node | None
    message: Node | None

    def arguments(self, shapes: Shapes) -> list[Node]:
        parameter = SH + self.constraint[0].lower() + self.constraint[1:]
        return shapes.said(self.shape).get(parameter, [])


def _in_words(node: Node, shapes: Shapes, short: Callable[[str], str]) -> str:
    if isinstance(node, Literal):
        return node.text
    if not node.startswith("_:"):
        return short(node)
    said = shapes.said(node)
    named = [part for name in ("class", "datatype", "node") for part in said.get(SH + name, ())]
    parts = shapes.members(node) or [part for part in named if str(part)[:2] != "_:"]
    words = [_in_words(part, shapes, short) for part in parts[:_MAX_LISTED] if part != node]
    return ", ".join(words + ["…"] * (len(parts) > _MAX_LISTED)) or "an unnamed shape"


def reason(result: Result, shapes: Shapes, short: Callable[[str], str]) -> str:
    """The failed constraint and what it expects, in the shape's own words if it has any."""
    path, target = result.path, result.target
    if inverse := shapes.said(path or "").get(SH + "inversePath"):
        place = f"the inverse of {short(str(inverse[0]))}"
    elif path is not None:
        place = "a path" if str(path).startswith("_:") else short(str(path))
    elif target.kind in ("targetSubjectsOf", "targetObjectsOf"):
        end = "subject" if target.kind == "targetSubjectsOf" else "object"
        place = f"the {end} of {short(str(target.term))}"
    else:
        place = f"a {short(str(target.term))}" if target.kind == "targetClass" else "it"
    arguments = result.arguments(shapes)
    has_own_words = SH + "message" in shapes.said(result.shape) or not arguments
    if isinstance(result.message, Literal) and has_own_words:
        return f"{place}: {' '.join(result.message.text.split())}"
    wording = _WORDING.get(result.constraint, f"fails the {result.constraint} constraint {{}}")
    expected = " and ".join(_in_words(argument, shapes, short) for argument in arguments)
    return f"{place} {wording.format(expected)}".strip()


def _flat(ends: Mapping[Node, list[Claim]]) -> list[Claim]:
    return [claim for claims in ends.values() for claim in claims]


def blame(result: Result, triples: Triples, shapes: Shapes) -> list[Claim]:
    """The least that must be withheld for the result to go. Empty if no item caused it."""
    focus, path, target = result.focus, result.path, result.target
    if inverse := shapes.said(path or "").get(SH + "inversePath"):
        ends = triples.subjects(str(inverse[0]), focus)
    else:
        ends = triples.objects(focus, str(path))
    if result.value is not None and result.value in ends:
        return ends[result.value]
    if result.constraint == "MaxCount" and ends:  # values were added from the most certain
        allowed = int(result.arguments(shapes)[0][0])
        return _flat(dict(list(ends.items())[allowed:]))
    if target.kind == "targetSubjectsOf":
        return _flat(triples.objects(focus, str(target.term)))
    if target.kind == "targetObjectsOf":
        return _flat(triples.subjects(str(target.term), focus))
    if own := _flat(triples.objects(focus, TYPE)):
        return own
    # Its class is withheld already, so only facts can have made it a target.
    for index in (triples.by_subject.get(str(focus), {}), triples.by_object.get(focus, {})):
        if facts := [c for ends in index.values() for c in _flat(ends) if c.part == "fact"]:
            return facts
    return []
