"""`serve`: review a workspace in the browser."""

from contextlib import suppress
from typing import Annotated

import typer

from threatloom.cli import options
from threatloom.cli.terminal import tell
from threatloom.cli.workspace_options import File
from threatloom.settings import Settings

commands = typer.Typer()


@commands.command()
def serve(
    workspace: File,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    ontology: options.Ontology = "stix",
    llm: options.Llm = None,
    model: options.Model = None,
    team: options.TeamFile = None,
    send_restricted: options.SendRestricted = False,
    attack: options.Attack = None,
    galaxies: options.Galaxies = None,
) -> None:
    """Search, upload and review a workspace in the browser. The other options are for uploads."""
    from threatloom.ontology import load_ontology
    from threatloom.serve.web import WebServer
    from threatloom.workspace import Workspace
    from threatloom.workspace.batch import Batch
    from threatloom.workspace.crews import ThisProcess

    load_ontology(ontology)  # a wrong name should fail now, not at the first upload
    settings = Settings(
        ontology,
        llm=llm,
        model=model,
        team=team,
        send_restricted=send_restricted,
        attack=attack,
        galaxies=galaxies,
    )
    if not workspace.exists():
        tell(f"{workspace}: making a new workspace.")
    with Workspace(workspace, create=True) as store:
        server = WebServer(store, lambda new: Batch(store, settings, ThisProcess()).add(new), port)
        tell("Open this address in a browser on this machine. Stop with Ctrl-C.")
        print(server.url, flush=True)
        with suppress(KeyboardInterrupt):
            server.run()
