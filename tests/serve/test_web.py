"""A real server on loopback. Uploads are really read, and a script stands in for the models."""

import json
import threading
from dataclasses import replace

import httpx
import pytest
from export.browser import chromium, lit_text, page  # noqa: F401
from export.oracles import stix_faults
from export.samples import heron, hostile

from threatloom.errors import UsageError
from threatloom.serve import web_api
from threatloom.serve.web import WebServer
from threatloom.settings import Settings
from threatloom.workspace import Workspace
from threatloom.workspace.batch import Batch
from threatloom.workspace.crews import ThisProcess

HERON = heron()
REPORT = f"/api/reports/{HERON.report.id}"
NOTE = b"The team found that the backdoor was sent to a number of firms in the spring."


class NoFacts:
    def __init__(self, settings):
        pass

    def run(self, graph):
        return replace(graph, stage="conform", ontology="stix")


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "cases.db", create=True) as store:
        store.add(HERON)
        store.add(hostile())
        yield store


@pytest.fixture
def url(workspace):
    def add(sources):
        return Batch(workspace, Settings(), ThisProcess(), build=NoFacts).add(sources)

    server = WebServer(workspace, add)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield httpx.URL(server.url)
    server.stop()
    thread.join()


@pytest.fixture
def client(url):
    headers = {"Authorization": f"Bearer {url.params['token']}"}
    base = url.copy_with(query=None)
    with httpx.Client(base_url=base, headers=headers, trust_env=False, verify=False) as client:
        yield client


def test_only_its_own_page_with_the_token_is_answered(client, url, workspace):
    assert url.host == "127.0.0.1"
    assert client.get("/api/reports").json()["total"] == 2
    rejection = {"action": "reject", "item": HERON.facts[0].id}
    for headers, status in [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert client.get("/", headers=headers).status_code == status
        assert client.get(REPORT, headers=headers).status_code == status
        assert (
            client.post(f"{REPORT}/decisions", json=rejection, headers=headers).status_code
            == status
        )
    assert workspace.decisions() == []
    del client.headers["Authorization"]
    assert client.get(REPORT, params=url.params).status_code == 401
    assert client.get("/", params=url.params).headers["cache-control"] == "no-store"


def test_a_port_in_use_is_named(workspace, url):
    with pytest.raises(UsageError, match=f"Port {url.port}"):
        WebServer(workspace, list, url.port)


def test_a_rejected_fact_leaves_the_export_until_that_is_undone(client):
    def exported():
        return client.get("/api/export", params={"format": "stix", "tlp": "amber"}).text

    rejection = {"action": "reject", "item": HERON.facts[1].id}
    [ruling] = client.post(f"{REPORT}/decisions", json=rejection).json()["decisions"]
    text = exported()
    assert "Copper Heron ran Mimikatz" not in text and "TLP:RED" not in text
    assert stix_faults(text) == []
    assert client.delete(f"{REPORT}/decisions/{ruling['number']}").json()["decisions"] == []
    assert "Copper Heron ran Mimikatz" in exported()


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", f"{REPORT}/decisions", b"{", "Not a decision"),
        ("POST", f"{REPORT}/decisions", b'{"action": "remove"}', "Not a decision"),
        ("POST", f"{REPORT}/decisions", b'{"action": "accept", "item": "Nobody"}', "Nobody"),
        ("DELETE", f"{REPORT}/decisions/7", None, "no decision 7"),
        ("GET", "/api/reports/missing", None, "missing"),
        ("GET", "/api/reports?offset=-1", None, "offset"),
        ("GET", "/api/export?format=pdf", None, "not a format"),
        ("GET", "/api/export?tlp=blue", None, "not a TLP level"),
        ("POST", "/api/reports?name=..", NOTE, "name"),
        ("POST", "/api/reports?name=cut.pdf", b"%PDF-1.7 cut", "cut.pdf: "),
    ],
)
def test_a_bad_request_gets_its_cause(client, method, path, body, cause):
    response = client.request(method, path, content=body)
    assert response.status_code == 400 and cause in response.text
    assert "threatloom-" not in response.text


def test_an_upload_is_stored_once_under_its_bare_name(client, workspace, monkeypatch):
    def upload():
        return client.post("/api/reports", params={"name": "../..\\note.txt"}, content=NOTE)

    assert [upload().json()["status"] for _ in range(2)] == ["added", "skipped"]
    assert workspace.reports()[-1].source == "note.txt"
    monkeypatch.setattr(web_api, "MAX_BYTES", 10)
    assert upload().status_code == 413


def test_reports_are_paged_from_the_latest(client, monkeypatch):
    monkeypatch.setattr(web_api, "_REPORTS_A_PAGE", 1)
    first = client.get("/api/reports").json()
    second = client.get("/api/reports", params={"offset": first["next"]}).json()
    assert [p["reports"][0]["tlp"] for p in (first, second)] == ["red", None]
    assert not second["next"]


@pytest.fixture
def view(page, url):  # noqa: F811
    page.goto(f"{url}#report={HERON.report.id}")
    page.wait_for_selector(".node")
    return page


def press(view, keys, decisions=None):
    for key in keys:
        view.keyboard.press(key)
    if decisions is not None:
        view.get_by_role("tab", name=f"Decisions {decisions}").wait_for()


def pick(view, words, decisions):
    view.locator("dialog input").fill(words)
    press(view, ["Enter"], decisions)


def statements(workspace):
    graph = workspace.graph(HERON.report.id)
    return {" ".join(graph.statement(fact)): fact for fact in graph.facts}


@pytest.mark.integration
def test_fast_keys_accept_reject_hedge_and_undo_one_fact_each(view, workspace):
    press(view, "jarh", decisions=3)
    facts = statements(workspace)
    assert workspace.accepted(HERON.report.id) == {HERON.facts[0].id}
    assert "Copper Heron ran Mimikatz" not in facts
    assert facts["Copper Heron targeted energy firms"].modality == "hedged"
    press(view, "uu", decisions=1)
    assert "Copper Heron ran Mimikatz" in statements(workspace)


@pytest.mark.integration
def test_retype_split_merge_and_add_from_the_keyboard(view, workspace):
    def entities():
        return {entity.name: entity for entity in workspace.graph(HERON.report.id).entities}

    press(view, "j2t")
    pick(view, "threat actor", decisions=1)
    assert entities()["Copper Heron"].class_.endswith("#ThreatActor")
    press(view, "s")
    pick(view, "TA99", decisions=2)
    assert entities()["Copper Heron"].aliases == () and "TA9901" in entities()
    press(view, "m")
    pick(view, "TA99", decisions=3)
    assert entities()["TA9901"].aliases == ("Copper Heron",)
    view.locator("#text span", has_text="did not attack Chile").select_text()
    press(view, "n")
    view.get_by_role("textbox", name="Phrase").fill("spared")
    view.get_by_label("Object", exact=True).fill("Chili")
    press(view, ["Enter"])
    assert "does not say 'Chili'" in view.inner_text("dialog .refusal")
    view.get_by_label("Object", exact=True).fill("Chile")
    press(view, ["Enter"], decisions=4)
    [span] = statements(workspace)["TA9901 spared Chile"].evidence
    assert HERON.report.quote(span) == lit_text(view) == " did not attack Chile."


@pytest.mark.integration
def test_from_a_question_to_its_sentence_to_an_export_without_it(view):
    view.get_by_label("Search all reports").fill("copper heron")
    press(view, ["Enter"])
    view.locator("#home tr", has_text="threat actor").click()
    view.get_by_label("Narrow").fill("uses tool")
    assert view.locator("#home tbody tr:visible").count() == 1
    view.get_by_role("button", name="Copper Heron ran Mimikatz.").click()
    view.wait_for_selector("#text .lit")
    assert lit_text(view) == "Copper Heron ran Mimikatz."
    press(view, "r", decisions=1)
    view.get_by_role("button", name="Export").click()
    with view.expect_download() as download:
        view.get_by_role("button", name="OK").click()
    text = download.value.path().read_text()
    assert json.loads(text)["type"] == "bundle"
    assert "was deployed by" in text and "ran Mimikatz" not in text


@pytest.mark.integration
def test_an_upload_carries_on_past_a_bad_file(view):
    files = {"empty.txt": b"", "note.txt": NOTE}
    given = [{"name": name, "mimeType": "text/plain", "buffer": b} for name, b in files.items()]
    view.locator("input[type=file]").set_input_files(given)
    assert "empty.txt: " in view.locator("#toast.failure").inner_text()
    assert view.locator("#home tbody tr").count() == 3
    assert hostile().report.title in view.inner_text("#home")
