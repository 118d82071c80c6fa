"""`mcp`: Threatloom's tools for an assistant, over standard input and output."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from threatloom.cli import options
from threatloom.errors import UsageError
from threatloom.graph import Tlp
from threatloom.settings import Settings

commands = typer.Typer()


@commands.command()
def mcp(
    ontology: options.Ontology = "stix",
    workspace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add read-only tools over this workspace.")
    ] = None,
    max_tlp: Annotated[
        Tlp,
        typer.Option(help="Keep files and stored reports marked more strictly from the client."),
    ] = "green",
    root: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Read no file outside this folder."),
    ] = None,
    llm: options.Llm = None,
    model: options.Model = None,
    team: options.TeamFile = None,
    send_restricted: options.SendRestricted = False,
) -> None:
    """Serve ontology discovery, validation and extraction to an MCP client, on stdio."""
    if find_spec("mcp") is None:
        raise UsageError("The MCP server needs an extra: pip install '.[mcp]'.")
    from threatloom.serve.mcp import Limits, build_server

    settings = Settings(ontology, llm=llm, model=model, team=team, send_restricted=send_restricted)
    build_server(settings, workspace, Limits(max_tlp, root)).run("stdio")
