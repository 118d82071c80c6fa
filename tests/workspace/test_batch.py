import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
import pytest
from workspace.sketches import HERON, noted, wait_until, write_reports
from workspace.writers import add_folder

from threatloom.errors import ThreatloomError, UsageError
from threatloom.read import Source
from threatloom.settings import Settings
from threatloom.workspace import Workspace, crews
from threatloom.workspace.crews import DaskCluster, LocalProcesses, ThisProcess

TWO = partial(LocalProcesses, 2)


@pytest.fixture
def settings(tmp_path):
    return Settings(model=str(tmp_path))


@pytest.fixture
def add(store, tmp_path, settings):
    return lambda crew=ThisProcess, settings=settings, **options: add_folder(
        store.path, tmp_path / "in", settings, crew, **options
    )


def tally(outcomes):
    return Counter(outcome.status for outcome in outcomes.values())


def test_what_is_held_is_skipped_under_any_name_or_encoding(add, store, tmp_path):
    folder = write_reports(tmp_path / "in", 2)
    assert tally(add()) == {"added": 2}
    (folder / "copy.txt").write_text((folder / "r0.txt").read_text(), "utf-8-sig")
    assert tally(add(tlp="amber")) == {"skipped": 3}
    assert len(noted(tmp_path, "run")) == 2
    assert {report.tlp for report in store.reports()} == {"amber"}
    assert tally(add(again=True)) == {"added": 3}
    assert (store.count_reports(), len(noted(tmp_path, "load"))) == (2, 1)


def test_a_partial_report_is_stored_and_tried_again(add, tmp_path, settings):
    write_reports(tmp_path / "in", 1, r0="GAP")
    failing = replace(settings, llm="down")
    assert tally(add(settings=failing)) == {"incomplete": 1}
    assert tally(add()) == {"added": 1}
    assert "earlier graph stays" in add(settings=failing, again=True)["r0"].notes[0]


def test_a_gap_that_reading_leaves_every_time_is_not_extracted_again(add, tmp_path, monkeypatch):
    read = Source.read
    monkeypatch.setattr(
        Source, "read", lambda s: replace(read(s), incomplete=("page 2 is a scan",))
    )
    write_reports(tmp_path / "in", 1)
    assert (tally(add()), tally(add())) == ({"incomplete": 1}, {"skipped": 1})


def test_wrong_settings_end_the_run(add, tmp_path):
    write_reports(tmp_path / "in", 3)
    with pytest.raises(UsageError, match="no such ontology"):
        add(settings=Settings("missing"))


def test_local_workers_carry_on_past_bad_files_and_a_crash(add, store, tmp_path):
    folder = write_reports(tmp_path / "in", 9, r1="CRASH", r3="REFUSE", r4="BUG")
    (folder / "empty.txt").touch()
    (folder / "r8b.txt").write_text((folder / "r8.txt").read_text())
    outcomes = add(TWO)
    assert tally(outcomes) == {"added": 6, "failed": 4, "skipped": 1}
    for stem, cause in ("r1", "died"), ("r3", "refused"), ("r4", "KeyError"), ("empty", "empty"):
        assert f"{stem}.txt" in outcomes[stem].notes[0] and cause in outcomes[stem].notes[0]
    assert store.entity(HERON[0]).reports == 6
    loads = noted(tmp_path, "load")
    assert len(set(loads)) == len(loads) <= 3
    assert not any(map(is_running, loads))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_run_leaves_no_worker_and_a_rerun_finishes_it(add, store, tmp_path, settings):
    folder = write_reports(tmp_path / "in", 6, r2="STALL")
    arguments = store.path, folder, settings, TWO
    writer = multiprocessing.get_context("spawn").Process(target=add_folder, args=arguments)
    writer.start()
    try:
        wait_until(lambda: store.count_reports() == 5 and noted(tmp_path, "stall"))
    finally:
        writer.kill()
        writer.join()
    wait_until(lambda: not any(map(is_running, noted(tmp_path, "load"))))
    assert tally(add()) == {"skipped": 5, "added": 1}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process on loopback, none in the reports' folder."""
    pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    commands = [["distributed.cli.dask_scheduler", "--port", str(port)]]
    commands += [["distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny"]] * 2
    processes = [
        subprocess.Popen([sys.executable, "-m", *command, *local], cwd=tmp_path, env=environment)
        for command in commands
    ]
    try:
        wait_until(lambda: listens(port))
        yield address, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_cluster_outlives_a_killed_worker_and_a_lost_scheduler_loses_nothing(
    add, store, tmp_path, cluster, monkeypatch
):
    address, scheduler = cluster
    folder = write_reports(tmp_path / "in", 12, r3="STALL")
    (folder / "empty.txt").touch()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(add, partial(DaskCluster, address))
        [stalled] = wait_until(lambda: noted(tmp_path, "stall") or (run.done() and run.result()))
        os.kill(stalled, signal.SIGKILL)
        outcomes = run.result()
        assert tally(outcomes) == {"added": 12, "failed": 1}
        assert outcomes["empty"].notes[0].startswith(str(folder / "empty.txt"))
        loads = noted(tmp_path, "load")
        assert len(set(loads)) == len(loads) == 2 and os.getpid() not in loads

        (tmp_path / "stall").unlink()
        monkeypatch.setattr(crews, "CONNECT_SECONDS", 5)
        run = pool.submit(add, partial(DaskCluster, address), again=True)
        wait_until(lambda: noted(tmp_path, "stall") or run.done())
        scheduler.kill()
        with pytest.raises(ThreatloomError, match="lost the scheduler"):
            run.result()
    with Workspace(store.path) as reopened:
        assert reopened.entity(HERON[0]).reports == 12


def test_an_address_where_no_scheduler_answers(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(crews, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="no Dask scheduler answers"):
            DaskCluster(f"tcp://127.0.0.1:{ours.getsockname()[1]}")
