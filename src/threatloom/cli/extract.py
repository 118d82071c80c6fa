"""`extract`, `rerun` and `summary`: from a report or a saved graph to an output."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threatloom.cli import options
from threatloom.cli.terminal import emit, progress_bar, tell
from threatloom.errors import ThreatloomError, UsageError
from threatloom.export import SUFFIXES, Format, render_all
from threatloom.graph import STAGES, Graph, Stage
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

if TYPE_CHECKING:
    from threatloom.read import Source

commands = typer.Typer()
SavedGraph = Annotated[Path, typer.Argument(metavar="GRAPH.json", help="A saved graph.")]
Until = Annotated[Stage, typer.Option(help="Stop after this stage.")]


def _deliver(graph: Graph, format: Format | None, output: Path | None) -> bool:
    """Write or show a graph, and return whether it covers its whole report."""
    if format is None and output is None and sys.stdout.isatty():
        from threatloom.cli.summary import show_summary

        show_summary(graph)
    else:
        emit(render_all([graph], format or "json"), output)
    for note in graph.warnings:
        tell(f"{graph.report.source}: warning: {note}")
    for gap in graph.incomplete:
        tell(f"{graph.report.source}: incomplete: {gap}")
    return not graph.incomplete


def output_names(stems: Sequence[str], suffix: str) -> list[str]:
    """A file name for each stem. Equal stems are numbered, also where case is ignored."""
    reserved, taken, names = {stem.casefold() for stem in stems}, set(), []
    for stem in stems:
        name, number = stem, 1
        while name.casefold() in taken or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        names.append(name + suffix)
    return names


def _destinations(
    reports: Sequence[str], sources: Sequence["Source"], output: Path | None, format: Format
) -> Sequence[Path | None]:
    several = len(reports) > 1 or Path(reports[0]).is_dir()
    if output is None:
        if several:
            raise UsageError("A folder or several reports need --output FOLDER.")
        return [None]
    if several and output.is_file():
        raise UsageError(f"{output}: is a file, but several reports need a folder.")
    names = output_names([source.stem for source in sources], SUFFIXES[format])
    paths = [output / name for name in names] if several or output.is_dir() else [output]
    inputs = {source.path.resolve() for source in sources if source.path}
    if clash := next((path for path in paths if path.resolve() in inputs), None):
        raise UsageError(f"{clash}: is one of the reports; choose another --output.")
    return paths


@commands.command()
def extract(
    reports: options.Reports,
    ontology: options.Ontology = "stix",
    format: options.OutputFormat = None,
    output: options.Output = None,
    until: Until = "conform",
    discovery: options.DiscoveryMode = "hybrid",
    entity_threshold: options.EntityThreshold = None,
    predicate_threshold: options.PredicateThreshold = None,
    llm: options.Llm = None,
    model: options.Model = None,
    team: options.TeamFile = None,
    send_restricted: options.SendRestricted = False,
    attack: options.Attack = None,
    galaxies: options.Galaxies = None,
) -> None:
    """Read reports and write a graph for each."""
    from threatloom.pipeline import Pipeline
    from threatloom.read import find_sources

    typing = ontology, discovery, entity_threshold, predicate_threshold
    settings = Settings(*typing, llm, model, team, send_restricted, attack, galaxies)
    sources = find_sources(reports)
    destinations = _destinations(reports, sources, output, format or "json")
    pipeline, complete = None, True
    for number, (source, destination) in enumerate(zip(sources, destinations, strict=True), 1):
        count = f"{number}/{len(sources)} " if len(sources) > 1 else ""
        try:
            with progress_bar(count + source.name) as progress:
                graph = source.read()
                pipeline = pipeline or Pipeline.from_settings(settings)
                graph = pipeline.run(graph, last=until, progress=progress)
            complete &= _deliver(graph, format, destination)
        except (UsageError, BrokenPipeError):
            raise
        except ThreatloomError as error:
            tell(error)
            complete = False
        except Exception as error:  # a fault of ours on one report must not cost the others
            tell(f"{source.name}: internal error, please report it: {error!r}")
            complete = False
    raise typer.Exit(not complete)


@commands.command()
def rerun(
    graph: SavedGraph,
    first: Annotated[Stage, typer.Option("--from", help="The first stage to run again.")],
    ontology: options.GraphOntology = None,
    format: options.OutputFormat = None,
    output: options.Output = None,
    until: Until = "conform",
    discovery: options.DiscoveryMode = "hybrid",
    entity_threshold: options.EntityThreshold = None,
    predicate_threshold: options.PredicateThreshold = None,
    llm: options.Llm = None,
    model: options.Model = None,
    team: options.TeamFile = None,
    send_restricted: options.SendRestricted = False,
    attack: options.Attack = None,
    galaxies: options.Galaxies = None,
) -> None:
    """Run a saved graph again from a stage, after edits or with another ontology."""
    from threatloom.pipeline import Pipeline

    if STAGES.index(until) < STAGES.index(first):
        raise UsageError(f"--until {until} comes before --from {first}.")
    saved = load_graph(graph)
    typing = ontology or saved.ontology or "stix", discovery, entity_threshold, predicate_threshold
    settings = Settings(*typing, llm, model, team, send_restricted, attack, galaxies)
    with progress_bar(graph.name) as progress:
        result = Pipeline.from_settings(settings).run(saved, first, until, progress)
    raise typer.Exit(not _deliver(result, format, output))


@commands.command()
def summary(graph: SavedGraph) -> None:
    """Show what a saved graph is about, and its main facts with their sentences."""
    from threatloom.cli.summary import show_summary

    show_summary(load_graph(graph))
