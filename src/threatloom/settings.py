"""Everything that a user can choose about a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Discovery = Literal["hybrid", "search", "navigation", "closed-list"]


@dataclass(frozen=True)
class Settings:
    ontology: str = "stix"  # a name, a file or a folder
    discovery: Discovery = "hybrid"
    entity_threshold: float | None = None  # None: the calibrated default
    predicate_threshold: float | None = None
    llm: str | None = None  # the URL of an OpenAI-compatible server, for all four roles
    model: str | None = None
    team: Path | None = None  # a TOML file that fills the roles one by one
    send_restricted: bool = False  # let TLP:AMBER and RED reports leave this machine
    attack: Path | None = None  # an ATT&CK STIX bundle, in place of the packaged release
    galaxies: Path | None = None  # a MISP galaxy folder, likewise
