"""`review`: an analyst's decisions about a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from threatloom.cli import workspace_text as text
from threatloom.cli.workspace_options import AsJson, File, MaxTlp, Report, answer, opened
from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Modality, Role, content_id
from threatloom.graph_json import to_json
from threatloom.storage import write_atomically

if TYPE_CHECKING:
    from threatloom.workspace.records import Ruling

commands = typer.Typer(
    no_args_is_help=True, help="Correct a workspace. Every decision can be undone."
)
Item = Annotated[str, Argument(help="A fact's id, or an entity's name or id.")]
Entity = Annotated[str, Argument(help="An entity's name or id.")]
Words = Annotated[str, Argument(help="An entity of the report, or the report's words for one.")]
Note = Annotated[str, Option(help="Why; kept with the decision.")]
Inverse = Annotated[bool, Option("--inverse", help="The property runs from object to subject.")]
NewClass = Annotated[str | None, Option(help="Its class, if it is a new entity.")]


def _confirm(ruling: "Ruling", as_json: bool) -> None:
    answer(ruling, as_json, lambda made: [text.ruling(made)])


@commands.command()
def accept(
    report: Report, item: Item, workspace: File, note: Note = "", as_json: AsJson = False
) -> None:
    """Vouch for a fact or an entity, so that it outlasts any later extraction."""
    with opened(workspace) as store:
        _confirm(store.accept(report, item, note), as_json)


@commands.command()
def reject(
    report: Report, item: Item, workspace: File, note: Note = "", as_json: AsJson = False
) -> None:
    """Take a fact, or an entity with its facts, out of every answer and export."""
    with opened(workspace) as store:
        _confirm(store.reject(report, item, note), as_json)


@commands.command()
def retype(
    report: Report,
    item: Item,
    workspace: File,
    term: Annotated[str | None, Argument(help="A class or a property: its label or IRI.")] = None,
    inverse: Inverse = False,
    modality: Annotated[Modality | None, Option(help="A fact's modality.")] = None,
    role: Annotated[Role | None, Option(help="An indicator's role.")] = None,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Change an entity's class or a fact's property."""
    with opened(workspace) as store:
        made = store.retype(
            report, item, term, inverse=inverse, modality=modality, role=role, note=note
        )
    _confirm(made, as_json)


@commands.command()
def merge(
    keep: Entity,
    absorb: Entity,
    workspace: File,
    report: Annotated[str | None, Option(help="Only within this report.")] = None,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Make two entities one, in all reports or within one."""
    with opened(workspace) as store:
        made = store.merge(report, keep, absorb, note) if report else store.join(keep, absorb, note)
    _confirm(made, as_json)


@commands.command()
def split(
    report: Report,
    entity: Entity,
    workspace: File,
    name: Annotated[str | None, Argument(help="An alias or mention that is another thing.")] = None,
    fact: Annotated[
        list[str] | None, Option(help="A fact that goes with NAME; repeatable.")
    ] = None,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Split NAME off a report's entity; without NAME, part the entity from other reports'."""
    if fact and not name:
        raise UsageError("--fact needs the NAME that is split off.")
    with opened(workspace) as store:
        if name:
            _confirm(store.split(report, entity, name, fact or None, note), as_json)
        else:
            _confirm(store.separate(report, entity, note), as_json)


@commands.command()
def add(
    report: Report,
    subject: Words,
    phrase: Annotated[str, Argument(help="What links them, as the report puts it.")],
    object: Words,
    workspace: File,
    evidence: Annotated[
        str | None, Option(help="Words of its sentence; by default, the one with both ends.")
    ] = None,
    property: Annotated[str | None, Option(help="By default, the one that PHRASE names.")] = None,
    inverse: Inverse = False,
    modality: Modality = "asserted",
    subject_class: NewClass = None,
    object_class: NewClass = None,
    attribute: Annotated[bool, Option("--attribute", help="OBJECT is a value: a date.")] = False,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Add a fact that the report states and extraction missed."""
    with opened(workspace) as store:
        made = store.add_fact(
            report,
            subject,
            phrase,
            object,
            evidence=evidence,
            property=property,
            inverse=inverse,
            modality=modality,
            subject_class=subject_class,
            object_class=object_class,
            attribute=attribute,
            note=note,
        )
    _confirm(made, as_json)


@commands.command()
def undo(
    workspace: File,
    number: Annotated[int | None, Argument(help="By default, the latest.")] = None,
    as_json: AsJson = False,
) -> None:
    """Withdraw a decision."""
    with opened(workspace) as store:
        answer(store.undo(number), as_json, lambda made: [f"Undone. {text.ruling(made)}"])


@commands.command()
def log(
    workspace: File,
    report: Annotated[str | None, Option(help="Only those about this report.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the decisions in force."""
    with opened(workspace) as store:
        made = store.decisions(report)
    answer(
        made, as_json, lambda _: [f"{r.made} {text.ruling(r)}" for r in made] or ["No decisions."]
    )


@commands.command()
def training(
    workspace: File,
    output: Annotated[Path, Option("--output", "-o", help="A folder; it gets a graph a report.")],
    max_tlp: MaxTlp = None,
    as_json: AsJson = False,
) -> None:
    """Write the graphs of the reviewed reports, as data for `threatloom train`."""
    written = []
    with opened(workspace, max_tlp) as store:
        for graph in store.training_graphs():
            # A saved graph can bring any id, so the id itself is no safe file name.
            path = output / f"{content_id('reviewed', graph.report.id)}.json"
            write_atomically(path, to_json(graph))
            written.append(str(path))
    if not written:
        raise ThreatloomError(f"{workspace}: no report has been reviewed; nothing is written.")
    answer(
        written, as_json, lambda _: [f"Wrote {text.counted(len(written), 'graph')} to {output}."]
    )
