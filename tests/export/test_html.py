import json
import re
from dataclasses import replace
from itertools import combinations

import pytest
from export.browser import chromium, click_edge, lit_edges, lit_text, page  # noqa: F401
from export.samples import HOSTILE_NAMES, crowded, graph_of, heron, hostile
from lxml import html

from threatloom.export import render_all

browser = pytest.mark.integration


def data_of(text):
    return json.loads(html.fromstring(text).get_element_by_id("data").text)


def test_the_file_refers_to_nothing_else_and_holds_hostile_names_as_data():
    text = render_all([hostile()], "html")
    tree = html.fromstring(text)
    assert tree.xpath("//@src | //@href") == ["data:,"]
    assert len(tree.xpath("//script")) == 3
    assert re.search("default-src 'none';.*connect-src 'none'", text)
    assert [entity["name"] for entity in data_of(text)[0]["entities"]][:-1] == HOSTILE_NAMES


def test_a_graph_from_another_machine_opens_without_its_ontology_or_folders():
    graph = replace(heron(source="/home/kim/cases/a.pdf"), ontology="/gone/ontology.ttl")
    [view] = data_of(render_all([graph], "html"))
    assert (view["source"], view["entities"][0]["class"]) == ("a.pdf", "intrusion set")


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def opened(*graphs):
        path, requests = tmp_path / "view.html", []
        path.write_text(render_all(graphs, "html"), encoding="utf-8")
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    return opened


@browser
def test_an_edge_lights_its_sentence_and_a_sentence_its_edge(show):
    view = show(heron())
    click_edge(view, "Copper Heron ran Mimikatz")
    assert lit_text(view) == "Copper Heron ran Mimikatz."  # after characters outside the BMP
    view.locator("#text span", has_text="are based in").click()
    assert lit_edges(view) == ["energy firms are based in Norway"]
    view.keyboard.press("j")
    assert lit_text(view) == "Copper Heron may operate from Peru."


@browser
def test_filters_narrow_the_graph(show):
    view = show(heron())
    edges = view.locator(".edge title")
    assert edges.count() == 10
    view.get_by_label("Confidence").fill("0.7")
    assert edges.count() == 9 and "Copper Heron ran Mimikatz" not in edges.all_text_contents()
    view.locator(".chip", has_text="malware").click()
    assert edges.count() == 4
    view.get_by_label("Modality").select_option("hedged")
    assert edges.all_text_contents() == ["Copper Heron may operate from Peru"]


@browser
def test_tables_list_indicators_techniques_and_rejections(show):
    view = show(replace(heron(tlp="amber"), incomplete=("page 2 is a scan",)))
    assert view.inner_text("#tlp") == "TLP:AMBER" and "page 2 is a scan" in view.inner_text(
        "#alert"
    )
    for tab, words in {
        "Indicators": "vendor.example domain-name reference listed as reference",
        "Techniques": "T1059.001 PowerShell execution Copper Heron",
        "Rejected": "Copper Heron attack Chile verify the report denies it",
    }.items():
        view.get_by_role("tab", name=tab).click()
        assert words in " ".join(view.inner_text("#table").split())
    view.locator("#table tbody tr").click()
    assert lit_text(view) == "Copper Heron did not attack Chile."


@browser
def test_hostile_names_stay_text_in_a_file_of_several_reports(show):
    view = show(graph_of([]), hostile())
    assert view.locator("#blank").is_visible()
    view.get_by_role("combobox", name="Report").select_option(index=1)
    view.keyboard.press("j")
    assert view.inner_text("#title") == hostile().report.title
    assert view.text_content("#text") == hostile().report.text
    assert HOSTILE_NAMES[0] in view.inner_text("#details")
    assert view.locator("body img, body b").count() == 0


@browser
def test_no_names_overlap_among_500_nodes_and_any_can_be_found(show):
    graph = crowded(500)
    view = show(graph)

    def names():
        shown = view.locator(".name:not([display])")
        boxes = shown.evaluate_all("all => all.map(name => name.getBoundingClientRect().toJSON())")
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1
        return shown.all_text_contents()

    assert view.locator(".node").count() == 500
    assert graph.entities[0].name in names()  # the largest hub
    view.get_by_label("Find an entity").fill(graph.entities[-1].name)
    view.keyboard.press("Enter")
    assert graph.entities[-1].name in names()
