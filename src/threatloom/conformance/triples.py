"""RDF triples that remember which entity or fact they came from. No RDF library is needed."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal as OneOf
from typing import NamedTuple

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
SH = "http://www.w3.org/ns/shacl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE = RDF + "type"


class Literal(NamedTuple):
    text: str
    datatype: str = ""  # empty for a plain string
    language: str = ""


Node = str | Literal  # a string is an IRI or, starting with "_:", a blank node of a shape
Triple = tuple[str, str, Node]


class Claim(NamedTuple):
    """Triples that are asserted or withheld together.

    An entity makes three claims: its "class", the "base" class that stands in when that is
    withheld, and its "labels". A fact makes one.
    """

    item: str
    part: OneOf["class", "base", "labels", "fact"]


class Triples:
    def __init__(self) -> None:
        self.by_subject: dict[str, dict[str, dict[Node, list[Claim]]]] = {}

    def add(self, subject: str, predicate: str, object_: Node, claim: Claim | None = None) -> None:
        objects = self.by_subject.setdefault(subject, {}).setdefault(predicate, {})
        claims = objects.setdefault(object_, [])
        if claim:
            claims.append(claim)

    def objects(self, subject: Node, predicate: str) -> Mapping[Node, list[Claim]]:
        """Each object, with the claims that assert it."""
        if isinstance(subject, Literal):
            return {}
        return self.by_subject.get(subject, {}).get(predicate, {})

    def subjects(self, predicate: str, object_: Node) -> Mapping[Node, list[Claim]]:
        """Each subject, with the claims that assert it. Only for a finished set of triples."""
        return self.by_object.get(object_, {}).get(predicate, {})

    @cached_property
    def by_object(self) -> dict[Node, dict[str, dict[Node, list[Claim]]]]:
        index: dict[Node, dict[str, dict[Node, list[Claim]]]] = {}
        for subject, predicate, object_ in self:
            claims = self.by_subject[subject][predicate][object_]
            index.setdefault(object_, {}).setdefault(predicate, {})[subject] = claims
        return index

    def __iter__(self) -> Iterator[Triple]:
        for subject, said in self.by_subject.items():
            for predicate, objects in said.items():
                for object_ in objects:
                    yield subject, predicate, object_
