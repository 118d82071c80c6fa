"""A quick proof that a node meets a shape, which spares most graphs the cost of pyshacl.

The screen can only clear a node. Whatever it cannot clear, because a constraint fails or is not
one of the plain ones below, goes to pyshacl, which has the last word.
"""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from threatloom.conformance.shapes import Shapes
from threatloom.conformance.triples import SH, TYPE, XSD, Literal, Node, Triples

_MAX_DEPTH = 8  # of shapes within shapes; deeper, they are likely to be recursive
_NOT_CONSTRAINTS = frozenset(
    SH + name for name in ("path", "message", "severity", "order", "group", "defaultValue")
)
# Constraints on each value, which a property without values meets whatever they say.
_ON_EACH_VALUE = frozenset(
    SH + name
    for names in (
        ("class", "datatype", "nodeKind", "in", "pattern", "flags", "languageIn", "uniqueLang"),
        ("minLength", "maxLength", "minInclusive", "maxInclusive", "minExclusive", "maxExclusive"),
        ("node", "property", "and", "or", "not", "xone"),
    )
    for name in names
)
_Test = Callable[[Triples, Node, int], bool]  # of one value, at a depth


class _Rule(NamedTuple):
    path: str | None = None
    least: int = 0
    most: float = float("inf")
    tests: tuple[_Test, ...] = ()


_NEVER = _Rule(most=-1)


def _count(argument: Node) -> int | None:
    plain = isinstance(argument, Literal) and argument.datatype == XSD + "integer"
    return int(argument[0]) if plain and argument[0].isdecimal() else None


def _has_datatype(value: Node, datatype: Node) -> bool:
    """Well-formedness needs no test: `literals` makes no ill-formed literal."""
    if not isinstance(value, Literal) or value.language:
        return False
    return (value.datatype or XSD + "string") == datatype


def _matches(pattern: str, value: Node) -> bool:
    if isinstance(value, Literal) and value.datatype:  # pyshacl matches the normalised form
        return False
    try:
        return bool(re.search(pattern, value if isinstance(value, str) else value.text))
    except re.error:
        return False


class Screen:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._rules: dict[Node, _Rule] = {}

    def clears(self, triples: Triples, shape: Node, focus: Node, depth: int = 0) -> bool:
        """True only if the node certainly conforms to the shape."""
        if shape not in self._rules:
            self._rules[shape] = self._compile(shape)
        path, least, most, tests = self._rules[shape]
        values: Collection[Node] = triples.objects(focus, path) if path else (focus,)
        if not least <= len(values) <= most or depth > _MAX_DEPTH:
            return False
        return not values or all(test(triples, v, depth + 1) for v in values for test in tests)

    def _compile(self, shape: Node) -> _Rule:
        said = self._shapes.said(shape)
        if said.pop(SH + "deactivated", None) == [Literal("true", XSD + "boolean")]:
            return _Rule()
        path = said.get(SH + "path", [None])[0]
        if isinstance(path, Literal) or (path and (path[:2] == "_:" or self._shapes.members(path))):
            return _NEVER
        rule = _Rule(path)
        for parameter, arguments in said.items():
            if parameter in _ON_EACH_VALUE:
                tests = tuple(self._test(parameter.removeprefix(SH), a) for a in arguments)
                rule = rule._replace(tests=rule.tests + tests)
            elif parameter in (SH + "minCount", SH + "maxCount"):
                if not path or len(arguments) > 1 or (count := _count(arguments[0])) is None:
                    return _NEVER
                is_least = parameter == SH + "minCount"
                rule = rule._replace(least=count) if is_least else rule._replace(most=count)
            elif parameter != TYPE and parameter not in _NOT_CONSTRAINTS:
                return _NEVER
        return rule

    def _test(self, name: str, argument: Node) -> _Test:
        shapes, members = self._shapes, self._shapes.members(argument)
        match name:
            case "class":
                return lambda triples, value, _: any(
                    argument in shapes.superclasses(c) for c in triples.objects(value, TYPE)
                )
            case "datatype":
                return lambda _, value, __: _has_datatype(value, argument)
            case "nodeKind":
                literals, iris = "Literal" in str(argument), "IRI" in str(argument)
                return lambda _, value, __: literals if isinstance(value, Literal) else iris
            case "in":
                return lambda _, value, __: value in members
            case "pattern" if isinstance(argument, Literal):
                return lambda _, value, __: _matches(argument.text, value)
            case "node" | "property":
                return lambda triples, value, depth: self.clears(triples, argument, value, depth)
            case "and" | "or":
                combine = all if name == "and" else any
                return lambda triples, value, depth: combine(
                    self.clears(triples, member, value, depth) for member in members
                )
        return lambda *_: False
