"""Who fills each role."""

from threatloom.agents.roles import Team
from threatloom.settings import Settings


def load_team(settings: Settings) -> Team:
    """The team that the settings name. Nothing is loaded or contacted until a role is used."""
    from threatloom.agents.embedded.curator import EmbeddedCurator
    from threatloom.agents.embedded.extractor import EmbeddedExtractor
    from threatloom.agents.embedded.typer import EmbeddedTyper
    from threatloom.agents.embedded.verifier import EmbeddedVerifier

    return Team(EmbeddedExtractor(), EmbeddedTyper(), EmbeddedVerifier(), EmbeddedCurator())
