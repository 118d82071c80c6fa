"""`evaluate`: score graphs against a user's own answer key."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threatloom.cli import options
from threatloom.cli.terminal import emit, printable, progress_bar, tell
from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Graph
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

if TYPE_CHECKING:
    from threatloom.evaluate import Counts, KeyReport

commands = typer.Typer()
Key = Annotated[
    Path, typer.Argument(metavar="KEY", help="JSON lines of triples, or corrected graphs.")
]
Graphs = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[GRAPH]...", help="Graphs or folders of them. By default, extract the key's texts."
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Write JSON, with each report's missed and extra triples.")
]


@commands.command()
def evaluate(
    key: Key,
    graphs: Graphs = None,
    as_json: AsJson = False,
    ontology: options.Ontology = "stix",
    llm: options.Llm = None,
    model: options.Model = None,
    team: options.TeamFile = None,
    send_restricted: options.SendRestricted = False,
) -> None:
    """Score graphs against your own answer key."""
    from threatloom.evaluate import read_key, score_triples, triples_of

    settings = Settings(ontology, llm=llm, model=model, team=team, send_restricted=send_restricted)
    if graphs and settings != Settings():
        raise UsageError("Saved graphs are scored as they are; drop them, or the options.")
    reports = read_key(key)
    results, complete = [], True
    found = _saved(reports, graphs) if graphs else _extracted(reports, settings)
    for report, graph in zip(reports, found, strict=True):
        for gap in graph.incomplete if graph else ["no graph, so it counts as nothing found"]:
            tell(f"{report.name}: incomplete: {gap}")
            complete = False
        results.append(score_triples(report.triples, triples_of(graph) if graph else []))
    names = [report.name for report in reports]
    emit(_as_json(names, results) if as_json else _as_table(names, results), None)
    raise typer.Exit(not complete)


def _saved(reports: Sequence["KeyReport"], paths: Sequence[Path]) -> list[Graph | None]:
    from threatloom.evaluate.keys import json_files, pair_up

    files = dict.fromkeys(file for path in paths for file in json_files(path))
    graphs = [load_graph(file) for file in files]
    paired = pair_up(reports, graphs)
    if not any(paired):
        raise ThreatloomError(
            f"{paths[0]}: no graph has the text of a report in the key, or its `id` as file name."
        )
    used = {id(graph) for graph in paired}
    for graph in graphs:
        if id(graph) not in used:
            tell(f"{graph.report.source}: warning: not in the key, so not scored")
    return paired


def _extracted(reports: Sequence["KeyReport"], settings: Settings) -> Iterator[Graph | None]:
    from threatloom.pipeline import Pipeline
    from threatloom.read import read_text

    if bare := next((report for report in reports if not report.text.strip()), None):
        raise UsageError(f"{bare.name}: the key has no text to extract; give the graphs to score.")
    pipeline = Pipeline.from_settings(settings)
    for number, report in enumerate(reports, 1):
        graph = None
        try:
            with progress_bar(f"{number}/{len(reports)} {report.name}") as progress:
                graph = pipeline.run(read_text(report.text, report.name), progress=progress)
        except UsageError:
            raise
        except ThreatloomError as error:
            tell(error)
        yield graph


def _as_json(names: Sequence[str], results: Sequence["Counts"]) -> str:
    from dataclasses import asdict

    from threatloom.evaluate import mean_figures

    reports = [
        {"report": name, "figures": counts.figures()} | asdict(counts)
        for name, counts in zip(names, results, strict=True)
    ]
    return json.dumps({"mean": mean_figures(results), "reports": reports}, indent=1) + "\n"


def _as_table(names: Sequence[str], results: Sequence["Counts"]) -> str:
    from threatloom.evaluate import mean_figures

    mean = mean_figures(results)
    rows = [(counts.figures(), name) for name, counts in zip(names, results, strict=True)]
    lines = ["".join(f"{column:>9}" for column in mean) + "  report"]
    for figures, name in [*rows, (mean, f"mean of {len(rows)}")]:
        cells = (f"{figures[column]:.1f}" if column in figures else "-" for column in mean)
        lines.append("".join(f"{cell:>9}" for cell in cells) + f"  {printable(name)}")
    return "\n".join(lines) + "\n"
