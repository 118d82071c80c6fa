"""Faults of servers and models, each against a scripted server."""

import json
import os
import socket
import threading
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from llm.scripted import Raw, completion, error, honest, report, shown, task

from threatloom.agents.llm import client
from threatloom.agents.roles import Choice, Option, Question
from threatloom.errors import AgentError, ThreatloomError, UsageError

OPTIONS = [Option("x:Tool", "tool"), Option("x:Malware", "malware")]
GOOD = '{"choice": "malware"}'
LONG = " ".join(f"Copper Heron deployed GLASSNEWT on host number {n}." for n in range(36))
KEY = "sk-test-0123456789"


def ask(team, name="GLASSNEWT", **fields):
    return team.typer.choose(Question("class", name, "backdoor", report=report(**fields)), OPTIONS)


@pytest.fixture
def waits(monkeypatch):
    """The client's sleeps, which move a clock of its own instead of taking time."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: 1000 + sum(slept))
    monkeypatch.setattr(client, "time", clock)
    monkeypatch.setattr(client, "FIRST_WAIT", 1.0)
    return slept


def test_a_request_is_in_the_strict_subset_and_held_to_the_options(server, team):
    ask(team())
    [body] = server.requests
    assert (body["model"], body["temperature"], body["logprobs"]) == ("small", 0, True)
    assert body["response_format"]["json_schema"]["schema"] == {
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": ["tool", "malware", "none"]}},
        "required": ["choice"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "reply",
    [
        completion(f"Here it is:\n```json\n{GOOD}\n```\nAnything {{else}}?"),
        completion(f'<think>Maybe {{"choice": "tool"}}.</think>{GOOD}'),
        completion(f'Maybe {{"choice": "tool"}}.</think>{GOOD}'),
        completion(GOOD, reasoning_content='{"choice": "tool"}'),
        completion(GOOD, reasoning='{"choice": "tool"}'),
        completion([{"type": "thinking", "thinking": "tool"}, {"type": "text", "text": GOOD}]),
        completion(GOOD + "\n\n\n", finish="length"),
    ],
)
def test_the_answer_is_found_among_prose_and_reasoning(server, team, reply):
    server.queue = [reply]
    assert ask(team()) == Choice(1)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (completion(""), "was empty"),
        (completion(None, refusal="I cannot help with that."), "was empty"),
        (completion("It is probably malware."), "was not JSON"),
        (completion("{" * 5000), "was not JSON"),
        (completion('{"choice": "\\ud800"}'), "was not JSON"),
        (completion({}), "had the wrong shape"),
        (completion({"choice": "ransomware"}), "not one of the options"),
        (Raw(200, {"choices": []}), "held no message"),
    ],
)
def test_a_bad_reply_is_asked_for_again_with_its_fault(server, team, bad, problem):
    server.queue = [bad, GOOD]
    assert ask(team()) == Choice(1)
    assert problem in shown(server.requests[1])


@pytest.mark.parametrize(
    "cut",
    [
        completion("<think>Let me see", finish="length"),
        completion("", finish="length", reasoning_content="Let me see"),
        completion("", "length", {"completion_tokens_details": {"reasoning_tokens": 128}}),
    ],
)
def test_a_model_that_reasons_gets_room_from_then_on(server, team, cut):
    server.queue, agents = [cut], team()
    ask(agents), ask(agents, "Tinwhistle")
    assert [body["max_tokens"] for body in server.requests] == [128, 8320, 8320]


@pytest.mark.parametrize(
    "too_long",
    [
        completion('{"entities": [{"name": "Copper', finish="length"),
        error(400, "request (2031 tokens) exceeds the available context size (1024 tokens)"),
        error(400, "This model's maximum context length is 1024 tokens. Reduce 'max_tokens'."),
        error(400, "prompt is too long: 200001 tokens > 200000 maximum"),
        Raw(413),
        completion({"entities": [], "references": [], "facts": []}, usage={"prompt_tokens": 258}),
        completion({"entities": [], "references": [], "facts": []}, usage={"prompt_tokens": 2050}),
    ],
)
def test_a_chunk_that_does_not_fit_is_split_and_no_sentence_lost(server, team, too_long):
    server.script = lambda body: too_long if len(shown(body)) > 1400 else honest(body)
    found = team().extractor.extract(report(LONG))
    related = "".join(shown(body) for body in server.requests if task(body) == "facts")
    assert not found.incomplete and found.facts
    assert all(f"number {n}." in related for n in range(36))


def test_a_reply_that_fills_its_list_may_have_more_so_the_chunk_is_split(server, team):
    def full(body):
        room = body["response_format"]["json_schema"]["schema"]["properties"]["entities"]
        server.script = honest
        return {"entities": [{"name": f"name {n}"} for n in range(room["maxItems"])]}

    server.script = full
    found = team().extractor.extract(report())
    assert [task(body) for body in server.requests].count("entities") == 3
    assert not found.incomplete and len(found.entities) == 5


@pytest.mark.parametrize("failing", ["entities", "references", "facts"])
@pytest.mark.parametrize(
    "fault", ["No.", completion("{", finish="length"), error(500, "oops"), error(400, "no"), Raw(0)]
)
def test_a_chunk_that_never_succeeds_costs_30_calls_at_most(server, team, failing, fault):
    server.answer(**{failing: fault})
    found = team().extractor.extract(report(LONG))
    assert len(server.requests) <= 30
    assert found.incomplete[0].startswith("characters ")


def test_one_hopeless_sentence_is_named_and_the_rest_kept(server, team):
    server.script = lambda body: "No." if "number 20." in shown(body) else honest(body)
    found = team().extractor.extract(report(LONG, pages=(0, 500)))
    start = LONG.index("number 20.") - len("Copper Heron deployed GLASSNEWT on host ")
    assert found.incomplete == [
        f"characters {start}-{start + 50} (page 2): finding entities failed: the reply was not JSON"
    ]
    assert found.facts


def test_outages_are_retried_with_growing_waits(server, team, waits):
    server.queue = [error(503, "Loading model"), Raw(0), Raw(502, "<html>"), GOOD]
    assert ask(team()) == Choice(1)
    assert waits == [1, 2, 4]


def test_retry_after_is_honoured_as_seconds_or_a_date(server, team, waits, monkeypatch):
    monkeypatch.setattr("threatloom.agents.llm.server.time", SimpleNamespace(time=lambda: 5000))
    date = formatdate(5030, usegmt=True)
    server.queue = [error(429, "", Retry_After="7"), error(503, "", Retry_After=date), GOOD]
    assert ask(team()) == Choice(1)
    assert waits == [7, 30]


def test_a_very_long_retry_after_is_neither_slept_through_nor_ignored(server, team, waits):
    server.queue, agents = [error(429, "", Retry_After="86400")], team()
    for name in ("one", "two"):
        with pytest.raises(AgentError, match="pause"):
            ask(agents, name)
    assert (waits, len(server.requests)) == ([], 1)


def test_a_server_that_has_died_is_not_waited_for_on_every_question(server, team, waits):
    server.script, agents = lambda body: Raw(0), team()
    for number in range(50):
        with pytest.raises(AgentError):
            ask(agents, str(number))
    assert len(server.requests) == 25


def test_a_slow_reply_times_out(server, team):
    release = threading.Event()
    server.script = lambda body: release.wait(10) and Raw(0)
    with pytest.raises(AgentError, match="timeout"):
        ask(team("timeout = 0.02"))
    release.set()


def test_chunks_are_asked_about_concurrently(server, team):
    three = threading.Barrier(3, timeout=20)

    def script(body):
        if len(server.requests) <= 3:
            three.wait()
        return honest(body)

    server.script = script
    assert not team("chunk_size = 400\nconcurrency = 3").extractor.extract(report(LONG)).incomplete
    assert not three.broken


def test_what_a_server_refuses_is_left_out_from_then_on(server, team):
    def strict(body):
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if body["messages"][0]["role"] == "system":
            return error(400, "System role not supported")
        refusals = {"temperature": 400, "logprobs": 403, "response_format": 400}
        wrong = [
            error(code, f"Unsupported: {name}") for name, code in refusals.items() if name in body
        ]
        return wrong[0] if wrong else GOOD

    server.script, agents = strict, team()
    assert ask(agents) == ask(agents, "Tinwhistle") == Choice(1)
    assert len(server.requests) == 7
    assert server.requests[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert "Choose the ontology term" in shown(server.requests[-1])


def test_only_good_replies_are_cached_so_a_rerun_asks_only_for_the_rest(server, team):
    server.answer(facts="No.")
    assert team().extractor.extract(report()).incomplete
    server.script, server.requests = honest, []
    resumed = team().extractor.extract(report())
    assert [task(body) for body in server.requests] == ["facts"]
    assert team().extractor.extract(report()) == resumed and len(server.requests) == 1


def test_the_cache_keeps_confidence_and_tells_models_apart(server, team, tmp_path):
    server.queue = [completion(GOOD, tokens=[(GOOD, -0.5)])]
    assert ask(team()) == ask(team()) == Choice(1, 0.6065)
    assert ask(team(model="large")) == ask(team("cache = false")) == Choice(0)
    assert (tmp_path / "cache/llm-replies").stat().st_mode & 0o077 == 0


def test_a_damaged_or_unwritable_cache_costs_only_calls(server, team, tmp_path, notices):
    (tmp_path / "cache").write_text("a file")
    assert ask(team()) == Choice(0) and "cannot be resumed" in notices.text
    (tmp_path / "cache").unlink()
    ask(team())
    next(tmp_path.glob("cache/*/*/*.json")).write_text('[{"choi')
    assert ask(team()) == Choice(0) and len(server.requests) == 3


def test_calls_tokens_and_time_are_reported(server, team, notices):
    usage = {"prompt_tokens": 300, "completion_tokens": 20}
    server.queue = ["No."]
    server.script = lambda body: completion(honest(body), usage=usage)
    team().extractor.extract(report())
    assert (
        "extractor: 4 calls (1 failed), 0 from the cache, 900 tokens in, 60 out, " in notices.text
    )


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (error(401, "Incorrect API key provided"), "THREATLOOM_API_KEY"),
        (error(404, "model 'small' not found"), "no model small. Choose from: big, huge"),
        (error(404, "The model `small` does not exist."), "no model small"),
        (error(404, "model: small"), "no model small"),
        (error(429, "insufficient_quota"), "no credit"),
        (Raw(404, "404 page not found"), "end in /v1"),
        (Raw(200, "<html>Welcome</html>"), "end in /v1"),
    ],
)
def test_a_wrong_url_model_or_key_fails_at_once(server, team, answer, remedy):
    server.pages["/v1/models"] = Raw(200, {"data": [{"id": "big"}, {"id": "huge"}]})
    server.script = lambda body: answer
    with pytest.raises(UsageError, match=remedy):
        team("chunk_size = 200\nconcurrency = 1").extractor.extract(report(LONG))
    assert len(server.requests) == 1


def test_a_closed_port_fails_at_once(team):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="Start the server"):
            ask(team(llm=f"http://127.0.0.1:{held.getsockname()[1]}/v1"))


def test_a_report_follows_no_redirect_and_no_proxy(server, other_server, team, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other_server.url.removesuffix("/v1"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    server.queue = [Raw(307, headers={"Location": f"{other_server.url}/chat/completions"})]
    with pytest.raises(UsageError, match="redirect"):
        ask(team())
    assert (len(server.requests), other_server.requests) == (1, [])


def test_a_restricted_report_leaves_only_on_the_flag(server, team):
    with pytest.raises(
        ThreatloomError, match=r"heron.txt: marked TLP:RED.*--send-restr"
    ) as refusal:
        team(model="big:cloud").extractor.extract(report(tlp="red"))
    assert type(refusal.value) is ThreatloomError
    with pytest.raises(ThreatloomError, match="TLP:AMBER"):
        ask(team(model="big:cloud"), tlp="amber")
    assert server.requests == []
    assert ask(team(model="big:cloud", send_restricted=True), tlp="red") == Choice(0)
    assert ask(team(), tlp="red") == Choice(0)


def test_an_echoed_key_reaches_no_log_cache_or_graph(server, team, monkeypatch, tmp_path, notices):
    monkeypatch.setenv("THREATLOOM_API_KEY", KEY + "\n")
    names = [{"name": name, "hint": KEY} for name in ("Copper Heron", "GLASSNEWT", KEY)]
    server.answer(entities={"entities": names}, facts=error(500, f"Bearer {KEY} broke it"))
    found = team().extractor.extract(report())
    cached = [path.read_text() for path in tmp_path.glob("cache/*/*/*")]
    assert set(server.keys) == {f"Bearer {KEY}"} and cached and found.incomplete
    assert KEY not in json.dumps([repr(found), cached, notices.text])


def llama_cpp(server, *adapters):
    model = {"id": "models/small.gguf", "owned_by": "llamacpp"}
    server.pages["/v1/models"] = Raw(200, {"data": [model]})
    listed = [{"id": id_, "path": str(path)} for id_, path in enumerate(adapters)]
    server.pages["/lora-adapters"] = Raw(200, listed)


def test_llama_cpp_gets_a_scale_for_every_adapter(server, team):
    llama_cpp(server, "out/extractor.gguf", "out/typer.gguf")
    ask(team('[typer]\nadapter = "typer"')), ask(team())
    scales = [[item["scale"] for item in body["lora"]] for body in server.requests]
    assert scales == [[0, 1], [0, 0]]
    assert server.requests[0]["cache_prompt"] is False


def test_llama_cpp_would_answer_to_any_name_so_names_are_checked(server, team):
    llama_cpp(server, "out/extractor.gguf")
    with pytest.raises(UsageError, match="no adapters named typer; it loaded out/extractor"):
        ask(team('[typer]\nadapter = "typer"'))
    with pytest.raises(UsageError, match=r"no model large\. Choose from: models/small"):
        ask(team(model="large"))
    assert server.requests == []


def test_a_retrained_adapter_is_not_answered_for_from_the_cache(server, team, tmp_path):
    (adapter := tmp_path / "typer.gguf").touch()
    llama_cpp(server, adapter)
    for modified in (1, 1, 2):
        os.utime(adapter, (modified, modified))
        ask(team('[typer]\nadapter = "typer"'))
    assert len(server.requests) == 2


def test_vllm_gets_the_adapter_as_the_model_and_a_cap_that_fits(server, team):
    server.pages["/v1/models"] = Raw(200, {"data": [{"id": "small", "max_model_len": 200}]})
    ask(team('[typer]\nadapter = "typer"\nextra = {reasoning_effort = "low"}'))
    [body] = server.requests
    assert (body["model"], body["max_tokens"], body["reasoning_effort"]) == ("typer", 100, "low")
