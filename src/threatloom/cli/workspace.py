"""`add`, the questions put to a workspace, and `export`."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from threatloom.cli import options, review
from threatloom.cli import workspace_text as text
from threatloom.cli.terminal import emit, progress_bar, tell
from threatloom.cli.workspace_options import AsJson, File, Kind, MaxTlp, Report, answer, opened
from threatloom.errors import ThreatloomError, UsageError
from threatloom.export import Format, render_all
from threatloom.graph import TLP_LEVELS, Tlp
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

commands = typer.Typer()
commands.add_typer(review.commands, name="review")
Limit = Annotated[int, Option(min=0, help="The most to list.")]
Sources = Annotated[int, Option(min=0, help="The most sources to quote for a statement.")]
Entity = Annotated[str, Argument(help="An entity's name or id.")]
Workers = Annotated[
    int | None, Option(min=1, help="Local processes; by default one a core, as memory allows.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Extract on this Dask cluster: tcp://HOST:8786.")
]


def _own_files(workspace: Path) -> set[str]:
    return {os.path.realpath(workspace) + suffix for suffix in ("", "-wal", "-shm")}


@commands.command()
def add(
    reports: options.Reports,
    workspace: File,
    again: Annotated[bool, Option("--again", help="Extract held reports again.")] = False,
    tlp: Annotated[Tlp | None, Option(help="Mark the reports at least this strictly.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    ontology: options.Ontology = "stix",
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
    """Extract reports into a workspace, new or old. Saved graphs go in as they are."""
    from threatloom.workspace import Workspace
    from threatloom.workspace.batch import Batch
    from threatloom.workspace.crews import hire
    from threatloom.workspace.folders import find_inputs

    typing = ontology, discovery, entity_threshold, predicate_threshold
    settings = Settings(*typing, llm, model, team, send_restricted, attack, galaxies)
    own = _own_files(workspace)
    sources = [s for s in find_inputs(reports) if not s.path or os.path.realpath(s.path) not in own]
    counts: Counter[str] = Counter()
    outcomes = []
    with (
        closing(hire(len(sources), workers, scheduler)) as crew,
        Workspace(workspace, create=True) as store,
        progress_bar(workspace.name) as progress,
    ):
        progress(f"0 of {len(sources)} reports", 0, len(sources))
        for outcome in Batch(store, settings, crew, again, tlp).add(sources):
            counts[outcome.status] += 1
            outcomes += [outcome] if as_json or outcome.notes else []
            progress(f"{counts.total()} of {len(sources)} reports", counts.total(), len(sources))
    answer(outcomes, as_json, lambda _: [text.tally(counts)])
    for outcome in sorted(outcomes, key=lambda outcome: outcome.status == "failed"):
        for note in outcome.notes:
            tell(note)
    raise typer.Exit(bool(counts["failed"] or counts["incomplete"]))


@commands.command()
def reports(workspace: File, max_tlp: MaxTlp = None, as_json: AsJson = False) -> None:
    """List the reports of a workspace."""
    with opened(workspace, max_tlp) as store:
        answer(store.reports(), as_json, text.reports)


@commands.command()
def search(
    words: Annotated[list[str], Argument(help="Words of a name, an indicator or a report.")],
    workspace: File,
    kind: Kind = None,
    limit: Limit = 20,
    max_tlp: MaxTlp = None,
    as_json: AsJson = False,
) -> None:
    """Find entities by name, and reports by their text."""
    with opened(workspace, max_tlp) as store:
        answer(store.search(" ".join(words), kind=kind, limit=limit), as_json, text.found)


@commands.command()
def show(
    entity: Entity,
    workspace: File,
    kind: Kind = None,
    relation: Annotated[str | None, Option(help="Only statements such as `uses`.")] = None,
    other_kind: Annotated[
        str | None, Option(help="Only statements whose other end is such as `tool`.")
    ] = None,
    limit: Limit = 50,
    sources: Sources = 3,
    max_tlp: MaxTlp = None,
    as_json: AsJson = False,
) -> None:
    """Show what is said of an entity, by whom, since when, and in which sentence."""
    with opened(workspace, max_tlp) as store:
        profile = store.show(
            entity,
            kind=kind,
            relation=relation,
            other_kind=other_kind,
            limit=limit,
            sources=sources,
        )
    answer(profile, as_json, text.profile)


@commands.command()
def paths(
    start: Entity,
    end: Entity,
    workspace: File,
    hops: Annotated[int, Option(help="The most facts in a path, up to 4.")] = 3,
    limit: Limit = 10,
    sources: Sources = 1,
    max_tlp: MaxTlp = None,
    as_json: AsJson = False,
) -> None:
    """Find chains of facts between two entities, the shortest first."""
    with opened(workspace, max_tlp) as store:
        answer(
            store.paths(start, end, hops=hops, limit=limit, sources=sources), as_json, text.routes
        )


@commands.command()
def remove(
    report: Report,
    workspace: File,
    forget: Annotated[bool, Option("--forget", help="Delete its review decisions too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take a report and exactly its facts out of a workspace."""
    with opened(workspace) as store:
        answer(store.remove(report, forget), as_json, lambda gone: [text.removal(gone, forget)])


@commands.command()
def export(
    graph: Annotated[Path | None, Argument(metavar="[GRAPH.json]", help="A saved graph.")] = None,
    format: Annotated[Format, Option("--format", "-f")] = "json",
    output: Annotated[Path | None, Option("--output", "-o", help="A file.")] = None,
    workspace: Annotated[
        Path | None, Option("--workspace", "-w", metavar="FILE", help="Export a workspace instead.")
    ] = None,
    report: Annotated[list[str] | None, Option(help="Only this report; repeatable.")] = None,
    entity: Annotated[list[str] | None, Option(help="Only its facts; repeatable.")] = None,
    max_tlp: MaxTlp = None,
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Write a saved graph, or all or part of a workspace, in another format."""
    if as_json and format != "json":
        raise UsageError(f"--json contradicts --format {format}.")
    if workspace and not graph:
        if output and os.path.realpath(output) in _own_files(workspace):
            raise UsageError(f"{output}: is the workspace itself; choose another --output.")
        with opened(workspace) as store:
            graphs = store.graphs(report or (), entity or (), max_tlp)
        if not graphs:
            raise ThreatloomError(
                f"{workspace}: no report fits these options; nothing is exported."
            )
    elif graph and not (workspace or report or entity):
        if output and format != "json" and os.path.realpath(output) == os.path.realpath(graph):
            raise UsageError(f"{output}: is the graph itself; choose another --output.")
        graphs = [load_graph(graph)]
        _check_marking(graph, graphs[0].report.tlp, max_tlp)
    else:
        raise UsageError("Give either GRAPH.json or --workspace, which --report and --entity need.")
    emit(render_all(graphs, format), output)
    if max_tlp and (unmarked := sum(graph.report.tlp is None for graph in graphs)):
        tell(f"Reports with no TLP marking count as clear; exported {unmarked} of those.")


def _check_marking(graph: Path, tlp: Tlp | None, cap: Tlp | None) -> None:
    if tlp and cap and TLP_LEVELS.index(tlp) > TLP_LEVELS.index(cap):
        raise ThreatloomError(f"{graph}: is TLP:{tlp.upper()}, above --max-tlp; not exported.")
