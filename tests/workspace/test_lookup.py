import json

import pytest
from workspace.sketches import BANK, HERON, MOTH, NEWT, SIFT, sketch

from threatloom.errors import UsageError
from threatloom.graph_json import from_json, to_dict, to_json
from threatloom.workspace import Workspace

ACTOR = "threat actor"


@pytest.fixture
def ask(command, store):
    store.add(sketch("a.txt", (HERON, "uses", NEWT), (HERON, "co-opts", SIFT)))
    store.add(sketch("b.txt", (MOTH, "targets", BANK), tlp="red"))
    return lambda *arguments: command(*arguments, "-w", store.path)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (("show", HERON[0], "--relation", "use"), "uses"),
        (("show", HERON[0], "--other-kind", "tools"), "tool"),
        (("show", HERON[0], "--kind", "threat actors"), ACTOR),
        (("search", "heron", "--kind", "malwares"), "malware"),
    ],
)
def test_a_filter_that_the_workspace_lacks_is_wrong_usage(ask, arguments, meant):
    status, out, err = ask(*arguments)
    assert (status, out) == (2, "")
    assert f"Did you mean {meant!r}" in err


@pytest.mark.parametrize("filter_", [("--relation", "targets"), ("--other-kind", "organization")])
def test_a_filter_that_leaves_nothing_says_what_there_is(ask, filter_):
    status, out, _ = ask("show", HERON[0], *filter_)
    assert status == 0 and "No statements" not in out
    assert "relations: co-opts, uses" in out and "ends: malware, tool" in out
    assert SIFT[0] in ask("show", HERON[0], "--relation", "co-opts")[1]


def test_no_advice_comes_from_a_report_above_the_cap(ask):
    for arguments, hidden in (
        ((HERON[0], "--relation", "target"), "targets"),
        ((HERON[0], "--other-kind", "organisatio"), "organization"),
        (("Slate Mot",), MOTH[0]),
    ):
        assert hidden in ask("show", *arguments)[2]
        assert hidden not in ask("show", *arguments, "--max-tlp", "green")[2]


@pytest.mark.parametrize("given", ["Coper Heron", "Kopper Heron gang", "Heron"])
def test_an_unknown_name_gets_the_nearest(ask, given):
    assert "Nearest: Copper Heron (threat actor)" in ask("show", given)[2]


@pytest.mark.parametrize(
    "name",
    [
        "Marrow attackers",
        "Marrow operators",
        "Marrow threat actors",
        "Marrow ransomware gang",
        "the Marrow crew",
    ],
)
def test_words_after_an_actors_name_do_not_matter(store, name):
    store.add(sketch("a.txt", ((name, ACTOR), "targets", BANK)))
    store.add(sketch("b.txt", (("Marrow", "malware"), "targets", BANK)))
    actor = store.entity(name)
    assert store.entity("marrow group") == store.entity("Marrow", ACTOR) == actor
    assert store.search("Marrow group").entities[0] == actor
    with pytest.raises(UsageError, match=f"Nearest: {name}"):
        store.entity("Marow", ACTOR)
    assert store.show("Marrow").similar == (actor,)
    assert store.accept("a.txt", "Marrow group").summary == name
    store.add(sketch("c.txt", (("Marrow Group", ACTOR), "uses", SIFT)))
    assert store.entity("Marrow", ACTOR).sources == ("a.txt", "c.txt")


@pytest.mark.parametrize(
    "stem",
    ["Russian", "Dutch", "North Korea", "Sri Lankan", "U.S.", "Iran-backed", "Maritime", "Energy"],
)
def test_a_nationality_or_a_sector_is_no_name(store, stem):
    for source, ending in enumerate(["hackers", "Hackers", "Hackers", "group"]):
        store.add(sketch(f"{source}.txt", ((f"{stem} {ending}", ACTOR), "targets", BANK)))
    assert len(store.show(BANK[0]).statements) == 4
    with pytest.raises(UsageError, match="is no"):
        store.show(f"{stem} crew")


def test_an_adjective_that_opens_a_sentence_is_no_name(store):
    for source in "a.txt", "b.txt":
        graph = sketch(source, (("Skilled attackers", ACTOR), "targets", BANK))
        data = to_json(graph).replace("We saw that ", "We saw all. ")
        store.add(from_json(data))
    assert len(store.show(BANK[0]).statements) == 2


def test_namesakes_are_listed_with_their_reports(ask, store):
    fact = ("attackers", ACTOR), "uses", NEWT
    held = [
        store.add(sketch(source, fact, more=f"Part {number}.", tlp=tlp))
        for number, (source, tlp) in enumerate([("c.txt", None), ("d.txt", None), ("d.txt", "red")])
    ]
    for listing in ask("show", "attackers")[2], ask("search", "attackers")[1].split("Reports")[0]:
        assert "c.txt" in listing and all(f"d.txt [{r.id}]" in listing for r in held[1:])
    with Workspace(store.path, max_tlp="green") as capped:
        assert {t.sources for t in capped.search("attackers").entities} == {("c.txt",), ("d.txt",)}


def test_a_folder_gives_its_graphs_and_no_other_json(command, tmp_path):
    folder, here = tmp_path / "graphs", ("-w", tmp_path / "new.db", "--workers", 1)
    (folder / "old").mkdir(parents=True)
    for number, other in enumerate(['{"format": 1}', "[1]", "{oops", ""]):
        (folder / f"other{number}.json").write_text(other)
    assert "holds no report" in command("add", folder, *here)[2]
    one, two = (sketch(source, (HERON, "uses", NEWT)) for source in ("a.txt", "b.txt"))
    (folder / "a.json").write_text(to_json(one))
    (folder / "old/b.JSON").write_text(json.dumps(to_dict(two), sort_keys=True), "utf-8-sig")
    status, out, err = command("add", folder, *here)
    assert (status, out) == (0, "2 added.\n") and "skipped 4," in err and "a.json" not in err
    (folder / "cut.json").write_text(to_json(one)[:300])
    status, out, err = command("add", folder, *here)
    assert (status, out) == (1, "2 already held, 1 failed.\n") and "cut.json" in err
