"""`ontology`: show and search what was loaded."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from threatloom.cli import options
from threatloom.cli.terminal import emit, printable
from threatloom.errors import UsageError

if TYPE_CHECKING:
    from threatloom.ontology import Hit, Ontology, Term

commands = typer.Typer()
Which = Annotated[str, typer.Argument(metavar="NAME|PATH", help=options.ONTOLOGY_HELP)]
Search = Annotated[
    str | None, typer.Option(metavar="WORDS", help="Rank classes and properties as typing does.")
]
Show = Annotated[
    str | None, typer.Option(metavar="TERM", help="Describe a term, by IRI, name or label.")
]
Tree = Annotated[bool, typer.Option("--tree", help="List every class under its parents.")]
Limit = Annotated[int, typer.Option(min=1, help="How many of each kind a search lists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
MAX_DESCRIPTION = 70  # characters, in a list


@commands.command()
def ontology(
    which: Which = "stix",
    search: Search = None,
    show: Show = None,
    tree: Tree = False,
    limit: Limit = 5,
    as_json: AsJson = False,
) -> None:
    """Show what an ontology holds, or search it."""
    from threatloom.ontology import Index, load_ontology

    if (search is not None) + (show is not None) + tree > 1:
        raise UsageError("Give only one of --search, --show and --tree.")
    loaded = load_ontology(which)
    data: object
    if search is not None:
        if not search.strip():
            raise UsageError("--search needs some words.")
        index = Index(loaded)
        found = {
            "classes": index.search_classes(search, limit),
            "relations": index.search_relations(search, limit=limit),
            "attributes": index.search_attributes(search, limit=limit),
        }
        data = {kind: list(map(asdict, hits)) for kind, hits in found.items()}
        lines = _results(loaded, found)
    elif show is not None:
        if not (terms := loaded.find(show)):
            raise UsageError(f"{show}: not a term of {loaded.name}. Try --search.")
        data, lines = list(map(asdict, terms)), _details(loaded, terms)
    elif tree:
        data, lines = list(map(asdict, loaded.classes.values())), _tree(loaded)
    else:
        data = summary = _summary(loaded)
        lines = (f"{key:<12}{printable(value)}" for key, value in summary.items())
    emit((json.dumps(data, indent=2) if as_json else "\n".join(lines)) + "\n", None)


def _summary(loaded: "Ontology") -> dict[str, object]:
    kinds = Counter("deprecated" if c.deprecated else c.kind for c in loaded.classes.values())
    offered = kinds.pop("entity", 0)
    return {
        "ontology": loaded.name,
        "files": len(loaded.files),
        "classes": offered,
        "set aside": ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "none",
        "relations": sum(one.relation for one in loaded.properties.values()),
        "attributes": sum(one.attribute for one in loaded.properties.values()),
        "shapes": "yes" if loaded.has_shapes else "no",
    }


def _results(loaded: "Ontology", found: dict[str, list["Hit"]]) -> Iterator[str]:
    for kind, hits in found.items():
        yield f"{kind}:" if hits else f"{kind}: none"
        for hit in hits:
            name = printable(loaded.short(hit.iri)) + " (inverse)" * hit.inverse
            about = printable(hit.description or hit.label)
            about = about if len(about) <= MAX_DESCRIPTION else about[: MAX_DESCRIPTION - 1] + "…"
            yield f"{'*' if hit.settled else ' '} {hit.score:.2f}  {name}  {about}"
    yield "* clears the search threshold"


def _details(loaded: "Ontology", terms: Iterable["Term"]) -> Iterator[str]:
    def shown(value: object) -> str:
        if isinstance(value, tuple):
            pair = value and isinstance(value[0], tuple)
            return ", ".join(" > ".join(map(shown, v)) if pair else shown(v) for v in value)
        return "yes" if value is True else loaded.short(str(value))

    for term in terms:
        yield printable(term.iri)
        fields = asdict(term) | {"children": loaded.children(term.iri)}
        fields |= {"iri": "", "facets": loaded.facets(term.iri)}
        yield from (f"  {key:<13}{printable(shown(v))}" for key, v in fields.items() if v)


def _tree(loaded: "Ontology") -> Iterator[str]:
    """A class with several parents is listed under each, and its own children once."""
    classes, opened = loaded.classes, set[str]()
    roots = [iri for iri, one in classes.items() if not any(p in classes for p in one.parents)]
    for root in (*roots, *classes):  # a cycle may have no root
        stack = [] if root in opened else [(root, 0)]
        while stack:
            iri, depth = stack.pop()
            kind = "deprecated" if classes[iri].deprecated else classes[iri].kind
            note = "" if kind == "entity" else f" ({kind})"
            yield "  " * depth + printable(f"{classes[iri].label}  {loaded.short(iri)}{note}")
            if iri not in opened:
                opened.add(iri)
                stack += [(c, depth + 1) for c in reversed(loaded.children(iri)) if c in classes]
