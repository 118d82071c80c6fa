"""What RDF says of any term: its names, its description, and the classes in an expression."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from rdflib import OWL, RDF, RDFS, SH, Graph, Literal, URIRef
from rdflib.term import Node

from threatloom.ontology.model import local_name
from threatloom.ontology.words import noun_key, plain, word_list, words

_LANGUAGE = re.compile(
    r"https?://www\.w3\.org/(2002/07/owl|2000/01/rdf|1999/02/22-rdf|2001/XMLSchema|ns/shacl"
    r"|2004/02/skos|2003/11/swrl)"
)
_OPAQUE = re.compile(r"\d{3}|^[A-Za-z]?[-_]?\d+$")
_MARKUP = re.compile(r"</?\w+[^<>]{0,200}>|\[\[|\]\]|\]\(http[^)]{0,200}\)|\\n")
MAX_DESCRIPTION = 600  # characters


def is_term(node: Node) -> bool:
    """Whether a node has an IRI that is not part of RDF, OWL, SHACL or SKOS themselves."""
    return isinstance(node, URIRef) and not _LANGUAGE.match(node)


def iris(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(sorted({str(node) for node in nodes if is_term(node)}))


class Reader:
    """A source graph, with annotation properties known by local name in any namespace."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._predicates: dict[str, list[Any]] = {}
        for predicate in sorted(graph.predicates(unique=True), key=str):
            self._predicates.setdefault(local_name(str(predicate)), []).append(predicate)

    def values(self, node: Node, *names: str) -> list[Node]:
        predicates = (predicate for name in names for predicate in self._predicates.get(name, ()))
        return [value for predicate in predicates for value in self.graph.objects(node, predicate)]

    def typed(self, *types: URIRef) -> set[Node]:
        return {node for type_ in types for node in self.graph.subjects(RDF.type, type_)}

    def items(self, head: Node | None) -> list[Node]:
        """An RDF list. A list that loops ends where it does so."""
        items, seen = [], set()
        while head is not None and head not in seen:
            seen.add(head)
            items += [*self.graph.objects(head, RDF.first)]
            head = self.graph.value(head, RDF.rest)
        return items

    def members(self, node: Node, *links: URIRef) -> list[Node]:
        heads = (head for link in links for head in self.graph.objects(node, link))
        return [item for head in heads for item in self.items(head)]

    def alternatives(self, nodes: Iterable[Node]) -> list[Node]:
        """The named classes and datatypes in some OWL or SHACL expressions."""
        found, queue = list[Node](), list(nodes)
        for node in queue:
            if isinstance(node, URIRef):
                found.append(node)
                continue
            inner = self.members(node, OWL.unionOf, OWL.intersectionOf, SH["or"], SH.xone)
            inner += self.values(node, "class", "datatype", "onDatatype")
            queue += [part for part in inner if part not in queue]
        return found

    def texts(self, node: Node, name: str) -> list[str]:
        """English and untagged values if there are any, in a fixed order."""
        literals = [value for value in self.values(node, name) if isinstance(value, Literal)]
        english = [text for text in literals if (text.language or "en").lower()[:2] == "en"]
        cleaned = (" ".join(_MARKUP.sub(" ", text).split()) for text in english or literals)
        return sorted(normalize("NFC", text) for text in cleaned if text)

    def describe(self, node: Node, *shapes: Node) -> dict[str, Any]:
        """The fields of a `Term`, except for its parents. Its shapes may speak for it."""

        def gather(kind: str) -> list[str]:
            found = (
                [t for n in word_list(kind) for t in self.texts(s, n)] for s in (node, *shapes)
            )
            return next(filter(None, found), [])

        names, own = gather("labels"), local_name(str(node))
        if not names or not _OPAQUE.search(own):
            english = any(
                (getattr(v, "language", None) or "en")[:2] == "en" for v in self._labels(node)
            )
            names.insert(len(names) if english or shapes else 0, own)
        variants = [variant for name in names + gather("synonyms") for variant in _variants(name)]
        distinct = {noun_key(name): name for name in reversed(variants)}
        label, *synonyms = [n for n in dict.fromkeys(variants) if n in distinct.values()] or [own]
        return {
            "iri": str(node),
            "label": label,
            "description": next(iter(gather("descriptions")), "")[:MAX_DESCRIPTION],
            "synonyms": tuple(synonyms),
            "deprecated": self._is_deprecated(node),
        }

    def _labels(self, node: Node) -> list[Node]:
        return self.values(node, *word_list("labels"))

    def _is_deprecated(self, node: Node) -> bool:
        types = set(self.graph.objects(node, RDF.type))
        marks = {str(mark).lower() for mark in self.values(node, "deprecated", "term_status")}
        return bool(
            marks & {"true", "1", "deprecated", "archaic"}
            or types & {OWL.DeprecatedClass, OWL.DeprecatedProperty}
            or self.values(node, "supersededBy", "isReplacedBy")
        )

    def is_described(self, node: Node) -> bool:
        """False for another ontology's term that this one merely mentions."""
        return any(predicate != RDF.type for predicate in self.graph.predicates(node))

    def is_datatype(self, node: Node) -> bool:
        return (node, RDF.type, RDFS.Datatype) in self.graph or (
            not is_term(node) and node not in (OWL.Thing, RDFS.Resource, RDFS.Class, OWL.Class)
        )


def _variants(name: str) -> list[str]:
    """A name in plain words. One that ends with its own abbreviation is two names."""
    if bracketed := re.fullmatch(r"(.+?) ?\(([A-Z][A-Z0-9&]+)\)", name):
        return [plain(bracketed[1]), bracketed[2].lower()]
    *body, last = words(plain(name)) or [""]
    if len(body) > 1 and "".join(word[0] for word in body) == last:
        return [" ".join(body), last]
    return [plain(name)] if last else []
