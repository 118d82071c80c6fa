"""Team files, keys, and the LLM team behind the command."""

import json
import sys

import pytest
from llm.scripted import TEXT, error, honest, report, shown, task

from threatloom.agents.llm.endpoint import Endpoint
from threatloom.agents.llm.team_file import endpoints
from threatloom.agents.roles import Option, Question
from threatloom.agents.teams import load_team
from threatloom.cli.app import main
from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph_json import load_graph
from threatloom.settings import Settings


@pytest.fixture
def team_file(tmp_path):
    def write(text, encoding="utf-8", **options):
        (tmp_path / "team.toml").write_text(text, encoding)
        return Settings(team=tmp_path / "team.toml", **options)

    return write


def test_a_team_file_mixes_the_teams_role_by_role(server, team_file):
    team = load_team(team_file(f'[verifier]\nurl = "{server.url}"\nmodel = "big"', "utf-8-sig"))
    assert [type(agent).__name__ for agent in vars(team).values()] == [
        "EmbeddedExtractor",
        "EmbeddedTyper",
        "LlmVerifier",
        "EmbeddedCurator",
    ]
    assert server.requests == []


def test_a_role_overrides_the_options_which_override_the_top_of_the_file(server, team_file):
    text = f'url = "{server.url}/"\nmodel = "a"\n[typer]\nteam = "embedded"\n[curator]\nmodel = "c"'
    found = endpoints(team_file(text, model="b"))
    models = {role: endpoint.model for role, endpoint in found.items()}
    assert models == {"extractor": "b", "verifier": "b", "curator": "c"}
    assert found["curator"].url == server.url


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("url = ", "not valid TOML"),
        ('[verfier]\nmodel = "a"', "verfier is unknown"),
        ('typer = "llm"', "must be a table"),
        ('[typer]\nteam = "gpt"', '"embedded" or "llm"'),
        ('[typer]\nadapter = "typer"', "give --llm URL"),
        ('model = "a"', "give --llm URL"),
        ('url = "URL"', "give --model NAME"),
        ('url = "127.0.0.1"\nmodel = "a"', "must look like"),
        ('url = "URL?key=SECRET"\nmodel = "a"', "no password or query"),
        ('url = "URL"\nmodel = "a"\napi_key = "SECRET"', "keys stay out of files"),
        ('url = "URL"\nmodel = "a"\nkey_env = "sk-SECRET"', "key_env"),
        ('url = "URL"\nmodel = "a"\nkey_env = "SECRET"', "is empty"),
        ('url = "URL"\nmodel = "a"\nconcurrency = 0', "concurrency"),
    ],
)
def test_a_bad_team_file_gets_one_message_without_secrets(server, team_file, text, message):
    with pytest.raises(UsageError, match=message) as raised:
        load_team(team_file(text.replace("URL", server.url)))
    assert "SECRET" not in str(raised.value)


def test_a_key_goes_only_to_the_server_that_it_is_for(server, other_server, team_file, monkeypatch):
    for name in ("FIRST_KEY", "THREATLOOM_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, f"value-of-{name}")
    text = f'url = "{server.url}"\nmodel = "a"\nkey_env = "FIRST_KEY"\n'
    team = load_team(team_file(f'{text}[typer]\nurl = "{other_server.url}"'))
    team.extractor.extract(report())
    team.typer.choose(Question("class", "x", ""), [Option("a", "tool")])
    assert (set(server.keys), other_server.keys) == ({"Bearer value-of-FIRST_KEY"}, [None])


@pytest.mark.parametrize("tlp", ["amber", "amber+strict", "red"])
def test_only_loopback_counts_as_this_machine(tlp):
    """Only the spelling is judged; nothing is looked up or sent."""
    for host in ("localhost", "LOCALHOST:1", "127.0.0.2", "[::1]:1"):
        Endpoint(url=f"http://{host}/v1", model="a").check_marking(report(tlp=tlp))
    for host in ("llm.invalid", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"):
        endpoint = Endpoint(url=f"http://{host}/v1", model="a")
        endpoint.check_marking(report(tlp="green"))
        with pytest.raises(ThreatloomError, match="--send-restricted"):
            endpoint.check_marking(report(tlp=tlp))


@pytest.fixture
def extract(server, tmp_path, monkeypatch):
    """Runs the command on some texts, and returns its exit status."""

    def run(*texts, options=()):
        files = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        (tmp_path / "out").mkdir(exist_ok=True)
        words = [*files, "--llm", server.url, "--model", "small", "-o", tmp_path / "out", *options]
        monkeypatch.setattr(sys, "argv", ["threatloom", "extract", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return run


def test_the_command_runs_every_role(server, extract, tmp_path, capsys):
    assert extract(TEXT, options=["--discovery", "closed-list"]) == 0
    graph = load_graph(tmp_path / "out/0.json")
    assert {task(body) for body in server.requests} >= {"facts", "choice", "verdict", "curation"}
    assert graph.entities[0].aliases == ("TA9901",)
    assert {graph.statement(f): f.modality for f in graph.facts if f.origin == "extract"} == {
        ("Copper Heron", "deployed", "GLASSNEWT"): "asserted",
        ("GLASSNEWT", "was deployed in", "March 2031"): "asserted",
        ("GLASSNEWT", "targeted", "Orvane Bank"): "hedged",
    }
    assert "verifier: 3 calls" in capsys.readouterr().err


def test_a_failed_chunk_is_named_the_rest_kept_and_the_status_1(server, extract, tmp_path):
    server.script = lambda body: "No." if "Tinwhistle" in shown(body) else honest(body)
    assert extract(TEXT, options=["--until", "extract"]) == 1
    written = json.loads((tmp_path / "out/0.json").read_text())
    assert f"characters {TEXT.index('Copper Heron did')}-{len(TEXT)}" in written["incomplete"][0]
    assert len(written["facts"]) >= 3


def test_a_wrong_key_ends_the_batch_and_a_marking_only_its_report(server, extract, tmp_path):
    options = ["--until", "extract", "--model", "big:cloud"]
    assert extract(f"TLP:RED\n\n{TEXT}", TEXT, options=options) == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["1.json"]
    server.script, server.requests = lambda body: error(401, "no"), []
    assert extract(TEXT, TEXT) == 2 and len(server.requests) == 1
