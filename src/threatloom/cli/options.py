"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from threatloom.export import Format
from threatloom.settings import Discovery

_TYPING, _LLM, _KNOWLEDGE = "Typing", "LLM team", "Knowledge"
ONTOLOGY_HELP = "`stix`, `uco`, or an OWL/SHACL file or folder."

Reports = Annotated[
    list[str], Argument(metavar="REPORT...", help="Files, folders, URLs, or - for standard input.")
]
OutputFormat = Annotated[
    Format | None, Option("--format", "-f", help="By default json, or on a terminal a summary.")
]
Output = Annotated[
    Path | None, Option("--output", "-o", help="A file; with several reports, a folder.")
]
Ontology = Annotated[str, Option(metavar="NAME|PATH", help=ONTOLOGY_HELP)]
GraphOntology = Annotated[
    str | None, Option(metavar="NAME|PATH", help=f"{ONTOLOGY_HELP} By default, the graph's own.")
]
DiscoveryMode = Annotated[
    Discovery, Option(help="How classes and properties are found.", rich_help_panel=_TYPING)
]
EntityThreshold = Annotated[
    float | None, Option(help="Search score that settles a class.", rich_help_panel=_TYPING)
]
PredicateThreshold = Annotated[
    float | None, Option(help="Search score that settles a property.", rich_help_panel=_TYPING)
]
Llm = Annotated[
    str | None,
    Option(metavar="URL", help="An OpenAI-compatible server for all roles.", rich_help_panel=_LLM),
]
Model = Annotated[
    str | None, Option(metavar="NAME", help="The model on that server.", rich_help_panel=_LLM)
]
TeamFile = Annotated[
    Path | None, Option(help="A TOML file that fills each role.", rich_help_panel=_LLM)
]
SendRestricted = Annotated[
    bool,
    Option(
        "--send-restricted",
        help="Let TLP:AMBER and RED reports go to a server off this machine.",
        rich_help_panel=_LLM,
    ),
]
Attack = Annotated[
    Path | None, Option(help="A newer ATT&CK release, as STIX JSON.", rich_help_panel=_KNOWLEDGE)
]
Galaxies = Annotated[
    Path | None, Option(help="A newer MISP galaxy folder.", rich_help_panel=_KNOWLEDGE)
]
