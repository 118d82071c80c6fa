import pytest
from llm.scripted import ScriptedServer

from threatloom.agents.llm import cache, client
from threatloom.agents.teams import load_team
from threatloom.settings import Settings


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Replies are cached for one test alone, and no real key is in reach."""
    monkeypatch.setattr(cache, "cache_root", lambda: tmp_path / "cache")
    monkeypatch.setattr(client, "FIRST_WAIT", 0.0)
    for name in ("THREATLOOM_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def other_server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def team(server, tmp_path):
    """Makes a fresh team on the scripted server, with the lines of a team file if given."""

    def make(toml=None, **options):
        if toml:
            options["team"] = tmp_path / "team.toml"
            options["team"].write_text(toml)
        return load_team(Settings(**{"llm": server.url, "model": "small"} | options))

    return make


@pytest.fixture
def notices(caplog, monkeypatch):
    """What the library logs, even after the CLI has taken its logger over."""
    logger = cache.log.parent
    while logger.parent:
        monkeypatch.setattr(logger, "propagate", True)
        logger = logger.parent
    caplog.set_level("INFO", "threatloom")
    return caplog
