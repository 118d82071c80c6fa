import json
from dataclasses import replace

from export.samples import SHA256, heron, hostile, value
from markdown_it import MarkdownIt
from pymisp import MISPEvent

from threatloom.export import render_all
from threatloom.export.words import table


def event_of(graph):
    event = MISPEvent()
    event.load(render_all([graph], "misp"))
    return event


def test_pymisp_loads_the_event_and_only_malicious_values_are_for_detection():
    event = event_of(heron())
    assert (event.info, str(event.date), int(event.distribution)) == (
        "Copper Heron",
        "2031-04-02",
        0,
    )
    assert {(a.type, a.value, a.to_ids) for a in event.attributes} == {
        ("domain", "relay.example", True),
        ("sha256", SHA256, True),
        ("domain", "vendor.example", False),
        ("ip-dst", "10.0.0.5", False),
        ("vulnerability", "CVE-2031-40001", False),
    }


def test_every_type_is_in_a_category_that_misp_allows():
    allowed = MISPEvent().describe_types["category_type_mappings"]
    assert all(type_ in allowed[category] for type_, category in table("misp").values())


def test_a_value_that_misp_has_no_type_for_is_kept_as_text():
    graph = heron()
    wallet = replace(value("1Boat", "cryptocurrency-wallet"), mentions=graph.entities[0].mentions)
    [attribute] = event_of(replace(graph, entities=(wallet,), facts=())).attributes
    assert (attribute.type, attribute.value, attribute.to_ids) == ("text", "1Boat", False)


def test_tags_hold_the_marking_and_only_what_is_asserted():
    event = event_of(heron(tlp="amber+strict"))
    assert {tag.name for tag in event.tags} == {
        "tlp:amber+strict",
        'misp-galaxy:mitre-tool="Mimikatz - S0002"',
        'misp-galaxy:mitre-attack-pattern="PowerShell - T1059.001"',
        'misp-galaxy:sector="Energy"',
        'misp-galaxy:country="norway"',
    }
    assert "**Hedged** (0.90): Copper Heron may operate from Peru" in event.event_reports[0].content


def test_each_report_is_an_event_with_its_own_marking_and_a_stable_uuid():
    events = json.loads(render_all([heron(tlp="clear"), hostile()], "misp"))["response"]
    assert [event["Event"]["Tag"][0]["name"] for event in events] == ["tlp:clear", "tlp:red"]
    assert events[1]["Event"]["uuid"] == event_of(hostile()).uuid != events[0]["Event"]["uuid"]


def test_report_text_is_no_markup_in_the_event_report():
    html = MarkdownIt("commonmark").render(event_of(hostile()).event_reports[0].content)
    assert "&lt;b&gt;drops&lt;/b&gt;" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<b>", "<code", "</script"))
