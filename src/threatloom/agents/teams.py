"""Who fills each role."""

from threatloom.agents.roles import Team
from threatloom.settings import Settings


def _embedded_team() -> Team:
    from threatloom.agents.embedded.curator import EmbeddedCurator
    from threatloom.agents.embedded.extractor import EmbeddedExtractor
    from threatloom.agents.embedded.typer import EmbeddedTyper
    from threatloom.agents.embedded.verifier import EmbeddedVerifier

    return Team(EmbeddedExtractor(), EmbeddedTyper(), EmbeddedVerifier(), EmbeddedCurator())


def load_team(settings: Settings) -> Team:
    """The team that the settings name. Nothing is loaded or contacted until a role is used."""
    if settings.llm is None and settings.model is None and settings.team is None:
        return _embedded_team()
    from threatloom.agents.llm.curator import LlmCurator
    from threatloom.agents.llm.extractor import LlmExtractor
    from threatloom.agents.llm.team_file import clients
    from threatloom.agents.llm.typer import LlmTyper
    from threatloom.agents.llm.verifier import LlmVerifier

    llm = clients(settings)
    verifier = LlmVerifier(llm["verifier"]) if "verifier" in llm else _embedded_team().verifier
    return Team(
        LlmExtractor(llm["extractor"]) if "extractor" in llm else _embedded_team().extractor,
        LlmTyper(llm["typer"]) if "typer" in llm else _embedded_team().typer,
        verifier,
        LlmCurator(llm["curator"], verifier) if "curator" in llm else _embedded_team().curator,
    )
