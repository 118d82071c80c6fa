import contextlib
import multiprocessing
import os
import random
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from workspace.sketches import BANK, HERON, MOTH, NEWT, SIFT, sketch
from workspace.writers import numbered, write_and_pause, write_until_refused

from threatloom.errors import ThreatloomError, UsageError
from threatloom.workspace import Workspace, database, index

SPAWN = multiprocessing.get_context("spawn")


def contents(path):
    """Every row that queries read, without the keys that depend on the order of writing."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        for table in "name_search", "text_search":
            db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)")
        thing = "(SELECT id FROM things WHERE key = {})".format
        queries = [
            "id, entities, facts FROM reports",
            "id, reports FROM things",
            f"id, claim, reason, {thing('thing')} FROM nodes",
            f"{thing('thing')}, name, kind, alias, level, uses FROM names",
            f"{thing('subject')}, {thing('object')}, relation, reports FROM statements",
            "level, citation FROM facts",
        ]
        return [sorted(db.execute(f"SELECT {query}"), key=repr) for query in queries]


def test_the_file_and_its_side_files_are_private(store):
    store.add(numbered(1))
    assert [path.stat().st_mode & 0o777 for path in store.path.parent.iterdir()] == [0o600] * 3


def test_a_graph_comes_back_as_it_went_in(store):
    graph = sketch("a.txt", (("Héron \0 🦩", "threat actor"), "uses", NEWT), title="T", tlp="green")
    store.add(graph)
    assert store.graph("a.txt") == graph
    assert store.show(NEWT[0]).statements[0].sources[0].evidence[0].text.endswith("GlassNewt.")


def test_a_file_name_that_is_not_unicode_is_stored(store):
    graph = numbered(1)
    assert (
        store.add(replace(graph, report=replace(graph.report, source="\udce9.txt"))).source
        == "?.txt"
    )


def test_removing_a_report_leaves_exactly_the_others(store):
    store.add(sketch("a.txt", (HERON, "uses", NEWT)))
    before = contents(store.path)
    store.add(sketch("b.txt", (HERON, "uses", NEWT), (MOTH, "uses", NEWT)), "digest")
    store.remove("b.txt")
    assert contents(store.path) == before
    assert store.held("digest") is None


def test_a_marking_is_never_lowered_and_a_whole_graph_never_gives_way_to_a_part(store):
    graph = numbered(1)
    store.add(graph)
    store.restrict("1.txt", "amber")
    assert store.restrict("1.txt", "green").tlp == store.add(graph).tlp == "amber"
    with pytest.raises(ThreatloomError, match="earlier graph stays"):
        store.add(replace(graph, facts=(), incomplete=("extract: no answer",)))
    assert store.show(HERON[0]).statements[0].sources[0].tlp == "amber"


@pytest.mark.parametrize("seed", range(4))
def test_after_any_history_the_index_is_that_of_a_fresh_start(store, seed):
    chance = random.Random(seed)
    ends = [HERON, MOTH, NEWT, SIFT, BANK, ("attackers", "threat actor"), ("a loader", "malware")]
    facts = lambda: [(a, "uses", b) for a, b in (chance.sample(ends, 2) for _ in range(4))]  # noqa: E731
    graphs = [sketch(f"{number}.txt", *facts()) for number in range(5)]
    for _ in range(120):
        graph, (one, other) = chance.choice(graphs), (end[0] for end in chance.sample(ends, 2))
        report, fact = graph.report.id, chance.choice(graph.facts).id
        action, *arguments = chance.choice(
            [("add", graph)] * 3
            + [("remove", report), ("reject", report, fact), ("accept", report, fact)]
            + [("merge", report, one, other), ("split", report, one, other), ("join", one, other)]
            + [("separate", report, one), ("reject", report, one), ("restrict", report, "red")]
            + [("add_fact", report, one, "likes", other), ("undo", chance.randrange(20))] * 2
        )
        with contextlib.suppress(UsageError):
            getattr(store, action)(*arguments)
    assert store.decisions()
    lived = contents(store.path)
    with store._view(write=True) as view:
        keys = [key for (key,) in view.db.execute("SELECT key FROM reports")]
        for table in "things", "nodes", "names", "statements", "facts":
            view.db.execute(f"DELETE FROM {table}")
        view.db.execute("INSERT INTO name_search (name_search) VALUES ('delete-all')")
        for key in reversed(keys):
            index.update(view.db, key)
    assert contents(store.path) == lived


@pytest.fixture
def paused_writer(tmp_path):
    line, theirs = SPAWN.Pipe()
    writer = SPAWN.Process(target=write_and_pause, args=(tmp_path / "w.db", theirs))
    writer.start()
    theirs.close()
    assert line.recv() == "inside"
    yield writer, line
    writer.kill()
    writer.join()


def test_a_reader_is_not_blocked_and_sees_whole_reports_only(tmp_path, paused_writer):
    writer, line = paused_writer
    with Workspace(tmp_path / "w.db", read_only=True) as reader:
        assert (reader.count_reports(), len(reader.show(HERON[0], limit=99).statements)) == (2, 40)
        line.send("go on")
        writer.join()
        assert (reader.count_reports(), len(reader.show(HERON[0], limit=99).statements)) == (3, 60)


def test_a_killed_writer_loses_only_the_report_in_hand(tmp_path, store, paused_writer):
    writer, _ = paused_writer
    os.kill(writer.pid, signal.SIGKILL)
    writer.join()
    with Workspace(tmp_path / "w.db", read_only=True) as reader:
        assert reader.count_reports() == 2
    store.add(numbered(0))
    store.add(numbered(1))
    assert contents(tmp_path / "w.db") == contents(store.path)


def test_a_disk_that_takes_no_more_loses_nothing(tmp_path):
    line, theirs = SPAWN.Pipe()
    writer = SPAWN.Process(target=write_until_refused, args=(tmp_path / "w.db", theirs))
    writer.start()
    theirs.close()
    stored, message = line.recv()
    writer.join()
    assert "what is stored is safe" in message
    with Workspace(tmp_path / "w.db") as store:
        assert store.count_reports() == stored > 0
        store.add(numbered(stored))
    assert len(contents(tmp_path / "w.db")[-1]) == 20 * (stored + 1)


def test_threads_share_a_workspace_while_another_connection_writes(store):
    store.add(numbered(0))

    def work(number):
        with Workspace(store.path) as own:
            own.add(numbered(number))
        profile = store.show(HERON[0], limit=999, sources=0)
        return len(profile.statements) == 20 * profile.entity.reports

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 9)))


def test_read_only_makes_and_changes_nothing(store, tmp_path):
    with pytest.raises(UsageError, match="no such workspace"):
        Workspace(tmp_path / "absent.db", read_only=True, create=True)
    with (
        Workspace(store.path, read_only=True) as reader,
        pytest.raises(UsageError, match="reading"),
    ):
        reader.add(numbered(1))


@pytest.mark.parametrize("content", [b"x", b"Notes on a group.\n" * 99, None])
def test_another_file_is_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "other?#.db"
    if content:
        path.write_bytes(content)
    else:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE theirs (a)")
    before = path.read_bytes()
    with pytest.raises(ThreatloomError, match=r"not a (database|Threatloom workspace)"):
        Workspace(path, create=True)
    assert path.read_bytes() == before


def test_a_migration_runs_whole_or_not_at_all_and_a_newer_file_is_refused(
    store, tmp_path, monkeypatch
):
    store.add(numbered(1))
    step = tmp_path / "next.sql"
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
        with pytest.raises(UsageError, match="older format"):
            Workspace(store.path, read_only=True)
        step.write_text("CREATE TABLE tags (a);\nnonsense;\n")
        with pytest.raises(sqlite3.OperationalError):
            Workspace(store.path)
        step.write_text("CREATE TABLE tags (a);\n")
        with Workspace(store.path) as upgraded:
            assert upgraded.graph("1.txt") == numbered(1)
    with pytest.raises(UsageError, match="Upgrade Threatloom"):
        Workspace(store.path)


def test_many_may_make_one_workspace_at_once(tmp_path):
    def work(number):
        with Workspace(tmp_path / f"{number // 4}.db", create=True) as store:
            return store.add(numbered(number)).facts

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(16))) == {20}
