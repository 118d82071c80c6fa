"""Write the generated pages: the command reference and the graph's JSON Schema."""

import json
from pathlib import Path

import typer
from typer.cli import get_docs_for_click

from threatloom.cli.app import app
from threatloom.graph_json import schema

DOCS = Path(__file__).resolve().parent.parent / "docs"


def command_reference() -> str:
    command = typer.main.get_command(app)
    page = get_docs_for_click(obj=command, ctx=typer.Context(command), name="threatloom")
    return f"<!-- Written by scripts/update_docs.py. -->\n\n{page.strip()}\n"


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(command_reference(), encoding="utf-8")
    (DOCS / "graph.schema.json").write_text(json.dumps(schema(), indent=1) + "\n", encoding="utf-8")
