"""What the workspace and review commands share."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from threatloom.cli.terminal import emit, printable
from threatloom.graph import Tlp

if TYPE_CHECKING:
    from threatloom.workspace import Workspace

Result = TypeVar("Result")
File = Annotated[
    Path,
    Option("--workspace", "-w", metavar="FILE", help="The workspace."),
]
AsJson = Annotated[bool, Option("--json", help="Answer in JSON.")]
MaxTlp = Annotated[Tlp | None, Option(help="Leave out reports marked more strictly than this.")]
Kind = Annotated[str | None, Option(help="Only an entity of this kind: `threat actor`, `malware`.")]
Report = Annotated[str, Argument(help="A stored report's id or file name.")]


def opened(workspace: Path, max_tlp: Tlp | None = None) -> "Workspace":
    from threatloom.workspace import Workspace

    return Workspace(workspace, max_tlp=max_tlp)


def answer(result: Result, as_json: bool, lines: Callable[[Result], Iterable[str]]) -> None:
    """Print a result. A line keeps its indent, and no report's words can start another."""
    from threatloom import workspace

    if as_json:
        emit(json.dumps(workspace.as_json(result), indent=1) + "\n", None)
    else:
        indented = ((len(line) - len(line.lstrip(" ")), line) for line in lines(result))
        emit("".join(f"{' ' * indent}{printable(line)}\n" for indent, line in indented), None)
