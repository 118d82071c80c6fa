"""Every role against a real llama-server. `scripts/test-llm` sets it up and runs this."""

import os
import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from llm.scripted import graph

from threatloom.agents.teams import load_team
from threatloom.errors import UsageError
from threatloom.graph_json import from_json, to_json
from threatloom.pipeline import Pipeline
from threatloom.read import read_text
from threatloom.settings import Settings

FOLDER = Path(os.environ.get("THREATLOOM_LLAMA", "")).resolve()
pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif("THREATLOOM_LLAMA" not in os.environ, reason="run scripts/test-llm"),
]
TEXT = "Copper Heron attacked Orvane Bank."
KEY = "a-key-for-this-test"


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1 --api-key {KEY}".split()
    command = [FOLDER / "llama/bin/llama-server", "-m", FOLDER / "smol.gguf", *options]
    with (FOLDER / "server.log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            assert process.poll() is None, f"llama-server stopped; see {log.name}"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def key(isolated, monkeypatch):
    monkeypatch.setenv("THREATLOOM_API_KEY", KEY)


def assert_grounded(result):
    assert from_json(to_json(result)) == result  # reading checks its shape, ids and spans
    assert result.entities and not result.incomplete
    for entity in result.entities:
        assert entity.name in map(result.report.quote, entity.mentions)
    for fact in result.facts:
        ends = [result.by_id[end] for end in (fact.subject, fact.object) if end]
        assert all(any(map(fact.evidence[0].holds, end.mentions)) for end in ends)


def test_every_role_runs_and_the_graph_is_grounded(url, notices):
    pipeline = Pipeline.from_settings(Settings(discovery="navigation", llm=url, model="smol"))
    result = pipeline.run(read_text(TEXT))
    assert_grounded(result)
    assert all(0 < entity.confidence <= 1 for entity in result.entities)
    # So small a model may find no fact, which would leave the later roles nothing to do.
    claim = "Copper Heron", "attacked", "Orvane Bank"
    assert_grounded(pipeline.run(graph(TEXT, claim[::2], (*claim, TEXT)), "type"))
    for role in ("extractor", "typer", "verifier", "curator"):
        assert re.search(f"{role}: [1-9]", notices.text)


def test_wrong_names_and_keys_are_caught(url, monkeypatch):
    def extract(**options):
        settings = Settings(**{"llm": url, "model": "smol"} | options)
        load_team(settings).extractor.extract(read_text(TEXT).report)

    with pytest.raises(UsageError, match="has no model large"):
        extract(model="large")
    with pytest.raises(UsageError, match="end in /v1"):
        extract(llm=f"{url}/api")
    monkeypatch.setenv("THREATLOOM_API_KEY", "another-key")
    with pytest.raises(UsageError, match="refused the key"):
        extract()
