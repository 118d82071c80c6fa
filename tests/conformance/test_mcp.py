"""The MCP server, through the SDK's own client."""

import asyncio
import hashlib
import json
import os
import sys
from dataclasses import replace

import pytest
from conformance.cases import TEXT, entity, fact, graph_of

from threatloom.agents.roles import Extraction, Verdict
from threatloom.agents.teams import load_team
from threatloom.errors import UsageError
from threatloom.graph_json import to_json
from threatloom.ontology import load_ontology
from threatloom.pipeline import Pipeline
from threatloom.settings import Settings
from threatloom.workspace import Workspace

mcp = pytest.importorskip("mcp")
from threatloom.serve.mcp import Limits, build_server  # noqa: E402

STIX = "http://docs.oasis-open.org/cti/ns/stix#"
ITEMS = (
    entity("Copper Heron", STIX + "ThreatActor", hint="threat actor", category="threat actor"),
    entity("GLASSNEWT", STIX + "Malware", hint="backdoor", category="malware"),
    fact("Copper Heron", STIX + "uses", "GLASSNEWT", phrase="deployed", meaning="uses"),
)


class Scripted:
    def extract(self, report, progress):
        return Extraction(ITEMS[:2], ITEMS[2:]) if TEXT in report.text else Extraction()

    def verify(self, graph, facts, progress=None):
        return [Verdict("explicit", confidence=0.9) for _ in facts]

    def add_techniques(self, graph):
        return graph

    link = add_techniques


@pytest.fixture(scope="module")
def pipeline():
    team = replace(load_team(Settings()), extractor=Scripted(), verifier=Scripted())
    return replace(Pipeline.from_settings(Settings(), team), knowledge=Scripted())


@pytest.fixture
def workspace(tmp_path):
    graph = replace(graph_of(load_ontology("stix"), *ITEMS), stage="conform")
    secret = graph_of(load_ontology("stix"), entity("Norway", STIX + "Location", hint="country"))
    secret = replace(secret, report=replace(secret.report, id="report-2", tlp="amber"))
    with Workspace(tmp_path / "desk.db", create=True) as store:
        store.add(graph)
        store.add(secret)
    return tmp_path / "desk.db"


def call(server, tool, **arguments):
    """A tool's result, or the text of its error."""

    async def session():
        async with mcp.Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(session())
    return result.content[0].text if result.is_error else result.structured_content


@pytest.fixture(scope="module")
def server(pipeline):
    return build_server(Settings(), None, Limits(), pipeline)


def iris(result):
    return [hit["iri"].removeprefix(STIX) for hit in result["results"]]


def test_the_command_serves_read_only_tools_on_stdio(workspace):
    command = ["-m", "threatloom", "mcp", "--workspace", str(workspace)]
    launch = mcp.StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))

    async def session():
        async with mcp.Client(launch) as client:
            found = await client.call_tool("search_classes", {"query": "ransomware"})
            return (await client.list_tools()).tools, found.structured_content

    tools, found = asyncio.run(session())
    six = {
        f"{a}_{b}" for a in ("search", "navigate") for b in ("classes", "attributes", "relations")
    }
    stored = {"list_reports", "search_workspace", "show_entity", "find_paths"}
    assert {tool.name for tool in tools} == six | stored | {"describe", "validate", "extract"}
    assert all(tool.description and tool.annotations.read_only_hint for tool in tools)
    assert iris(found)[0] == "Malware"


def test_search_gives_what_the_pipeline_gets(server, pipeline):
    ends = {"subject": "malware", "object": "threat actor"}
    [best] = call(server, "search_relations", query="is used by", limit=1, **ends)["results"]
    [own] = pipeline.discoverer.index.search_relations("is used by", *ends.values(), limit=1)
    assert (best["iri"], best["inverse"], best["score"]) == (STIX + "uses", True, own.score)
    found = call(server, "search_attributes", query="first seen", subject="malware", value="2017")
    assert iris(found)[0] == "first_seen"


def test_navigation_reaches_a_class_and_its_properties(server):
    reached, parents = set(), [None]
    for parent in parents:
        hits = call(server, "navigate_classes", parent=parent)["results"]
        reached |= {hit["iri"] for hit in hits}
        parents += [hit["iri"] for hit in hits if hit["children"] and hit["iri"] not in parents]
    assert {STIX + "Malware", STIX + "ThreatActor"} <= reached
    assert "uses" in iris(call(server, "navigate_relations", subject="threat actor", object="tool"))
    assert "tool_version" in iris(call(server, "navigate_attributes", subject="tool"))


def test_describe(server):
    assert call(server, "describe")["has_shapes"] is True
    [term] = call(server, "describe", term="stix:Malware")["terms"]
    assert term["label"] == "malware" and term["description"]


def test_a_mistake_comes_back_with_its_remedy(server):
    assert "Search for it" in call(server, "navigate_classes", parent="Dragon")
    assert "search tool" in call(server, "describe", term="Dragon")
    assert "either `text` or `path`" in call(server, "extract")
    assert "not a Threatloom graph" in call(server, "validate", graph={})
    assert "greater than or equal to 1" in call(server, "search_classes", query="x", limit=0)


def test_an_extracted_graph_has_quotes_and_can_be_validated(server):
    graph = call(server, "extract", text=TEXT)
    [uses] = [fact for fact in graph["facts"] if fact["origin"] == "extract"]
    assert (uses["property"], uses["evidence"][0]["quote"]) == (STIX + "uses", TEXT[:59])
    assert call(server, "validate", graph=graph)["conforms"] is True
    uses["inverse"] = True
    [fault] = call(server, "validate", graph=graph)["faults"]
    assert fault["item"] == uses["id"]


def test_extract_reads_a_local_report_in_any_format(server, tmp_path):
    (tmp_path / "note.txt").write_text(TEXT)
    result = call(server, "extract", path=str(tmp_path / "note.txt"), format="turtle")
    assert "stix:uses" in result["content"]


def test_only_reports_within_the_root_are_read(pipeline, tmp_path):
    (root := tmp_path / "reports").mkdir()
    for path in (tmp_path / "other.txt", root / "signing.key", root / "note.txt"):
        path.write_text(TEXT)
    (root / "link.txt").symlink_to(tmp_path / "other.txt")
    server = build_server(Settings(), None, Limits(root=root), pipeline)
    assert call(server, "extract", path="note.txt")["facts"]
    refusals = {
        "https://reports.example/a.pdf": "nothing is fetched",
        "../other.txt": "is outside",
        "link.txt": "is outside",
        "signing.key": "only files ending in",
        "absent.pdf": "no such file",
        "a\0.txt": "not a usable path",
    }
    for path, cause in refusals.items():
        assert cause in call(server, "extract", path=path)


def test_a_restricted_file_is_kept_from_the_client(server, pipeline, tmp_path):
    graph = graph_of(load_ontology("stix"), *ITEMS)
    saved = tmp_path / "graph.json"
    saved.write_text(to_json(replace(graph, report=replace(graph.report, tlp="amber"))))
    (tmp_path / "note.txt").write_text(f"TLP:RED\n\n{TEXT}")
    assert "--max-tlp amber" in call(server, "validate", path=str(saved))
    assert "--max-tlp red" in call(server, "extract", path=str(tmp_path / "note.txt"))
    trusted = build_server(Settings(), None, Limits("amber"), pipeline)
    assert call(trusted, "validate", path=str(saved))["conforms"] is True


def test_workspace_tools_answer_within_the_cap_and_change_nothing(pipeline, workspace):
    before = hashlib.sha256(workspace.read_bytes()).digest()
    server = build_server(Settings(), workspace, Limits(), pipeline)
    listed = call(server, "list_reports")
    assert ([r["id"] for r in listed["reports"]], listed["max_tlp"]) == (["report-1"], "green")
    [found] = call(server, "search_workspace", query="heron")["entities"]
    [statement] = call(server, "show_entity", entity=found["id"], relation="uses")["statements"]
    assert statement["sources"][0]["evidence"][0]["text"] == TEXT[:59]
    assert len(call(server, "find_paths", start="GLASSNEWT", end="Copper Heron")["paths"]) == 1
    assert call(server, "search_workspace", query="Norway")["entities"] == []
    trusted = build_server(Settings(), workspace, Limits("amber"), pipeline)
    assert "report-2" in json.dumps(call(trusted, "show_entity", entity="Norway"))
    assert hashlib.sha256(workspace.read_bytes()).digest() == before


def test_a_missing_workspace_stops_the_server_at_once(pipeline, tmp_path):
    with pytest.raises(UsageError, match="no such workspace"):
        build_server(Settings(), tmp_path / "absent.db", Limits(), pipeline)
