"""The `threatloom` command. Its modules import what is heavy inside each command."""

import sys
from typing import Annotated

import typer

from threatloom.cli import (
    evaluate,
    extract,
    mcp,
    models,
    ontology,
    serve,
    train,
    validate,
    workspace,
)
from threatloom.cli.terminal import show_log, tell
from threatloom.errors import ThreatloomError, UsageError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in (extract, workspace, serve, ontology, validate, mcp, evaluate, train, models):
    app.add_typer(module.commands)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"threatloom {version('threatloom')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Turn threat reports into knowledge graphs in which every fact has its sentence."""
    show_log()


def main() -> None:
    """Exit with 0 if complete, 1 if a report failed or is partial, and 2 on wrong usage."""
    try:
        app()
    except ThreatloomError as error:
        tell(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
