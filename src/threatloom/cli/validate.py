"""`validate`: does a saved graph conform to its ontology?"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threatloom.cli import options
from threatloom.cli.terminal import emit, printable, tell
from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

if TYPE_CHECKING:
    from threatloom.conformance.verdict import Conformance

commands = typer.Typer()


def _in_lines(path: Path, result: "Conformance") -> list[str]:
    if result.conforms:
        return [f"{path}: all {result.items} entities and facts conform to {result.ontology}."]
    counts = f"{result.failing} of {result.items} entities and facts"
    return [
        f"{path}: {counts} do not conform to {result.ontology}.",
        *(f"- {fault.name} ({fault.item}): {fault.reason}" for fault in result.faults),
        *(f"- Note: {note}" for note in result.notes),
    ]


@commands.command()
def validate(
    graphs: Annotated[list[Path], typer.Argument(metavar="GRAPH.json...", help="Saved graphs.")],
    ontology: options.GraphOntology = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Check graphs against an ontology and list what fails. Exits with 1 if anything does."""
    from threatloom.conformance.verdict import validate_graph
    from threatloom.ontology import load_ontology

    results = []
    for path in graphs:
        try:
            graph = load_graph(path)
            schema = load_ontology(ontology or graph.ontology or Settings.ontology)
            results.append((path, validate_graph(graph, schema)))
        except UsageError:
            raise
        except ThreatloomError as error:
            tell(error)
    if as_json:
        rows = [{"graph": str(path)} | asdict(result) for path, result in results]
        emit(json.dumps(rows, indent=1) + "\n", None)
    else:
        lines = (line for path, result in results for line in _in_lines(path, result))
        emit("".join(printable(line) + "\n" for line in lines), None)
    raise typer.Exit(sum(result.conforms for _, result in results) < len(graphs))
