"""Adding many reports: workers read and extract, and this process alone writes."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, Protocol

from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import STAGES, Graph, Tlp
from threatloom.graph_json import load_graph
from threatloom.read import Source, read_file
from threatloom.read.limits import MAX_BYTES
from threatloom.settings import Settings
from threatloom.workspace.archive import stricter
from threatloom.workspace.crews import Crew, ThisProcess
from threatloom.workspace.database import StorageError
from threatloom.workspace.records import StoredReport
from threatloom.workspace.store import Workspace

RECOUNT_SECONDS = 5  # how often a crew is asked for its size, which on a cluster changes
_TURN = threading.Lock()  # the threads of a cluster's worker share one pipeline


class Runner(Protocol):
    def run(self, graph: Graph) -> Graph: ...


Build = Callable[[Settings], Runner]


@dataclass(frozen=True)
class Outcome:
    source: str
    status: Literal["added", "incomplete", "skipped", "failed"]
    report: str | None = None  # its id
    notes: tuple[str, ...] = ()  # why it failed, or its gaps and warnings


def build_pipeline(settings: Settings) -> Runner:
    from threatloom.pipeline import Pipeline

    return Pipeline.from_settings(settings)


@lru_cache(maxsize=1)
def _runner(build: Build, settings: Settings) -> Runner:
    return build(settings)


def _extract(build: Build, settings: Settings, graph: Graph, alone: bool) -> Graph:
    if not alone:
        os.environ.setdefault("THREATLOOM_THREADS", "1")
    with _TURN:
        return _runner(build, settings).run(graph)


def _read(source: Source) -> Graph:
    if not source.path or source.path.suffix.lower() != ".json":
        return source.read()
    graph = load_graph(source.path)
    if graph.stage not in ("read", STAGES[-1]):
        following = STAGES[STAGES.index(graph.stage) + 1]
        raise ThreatloomError(
            f"{source.name}: stops after {graph.stage}; finish it with `rerun --from {following}`."
        )
    return graph


def _read_copy(name: str, file_name: str, content: bytes) -> Graph:
    """Read a file on a worker that need not share a disk with the writer."""
    with tempfile.TemporaryDirectory(prefix="threatloom-") as folder:
        copy = Path(folder, file_name)
        copy.write_bytes(content)
        try:
            return read_file(copy)
        except ThreatloomError as error:
            raise ThreatloomError(str(error).replace(str(copy), name)) from None


def _content(source: Source) -> bytes | None:
    """A plain report file's bytes. Reading explains whatever is wrong with any other."""
    path = source.path
    try:
        if path and path.is_file() and path.stat().st_size <= MAX_BYTES:
            return None if path.suffix.lower() == ".json" else path.read_bytes()
    except OSError:
        pass
    return None


def _explain(name: str, error: Exception) -> str:
    if isinstance(error, ThreatloomError):
        return str(error)
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return f"{name}: its worker died, perhaps for lack of memory; try it again on its own."
    return f"{name}: failed with {type(error).__name__}: {error}"


@dataclass(frozen=True)
class _Job:
    name: str
    digest: str | None
    extracting: str | None = None  # the report's id, once it has been read


@dataclass
class Batch:
    """One run of `add`. `build` makes a worker's pipeline, once, and must be picklable."""

    workspace: Workspace
    settings: Settings
    crew: Crew
    again: bool = False  # extract even what is held
    tlp: Tlp | None = None  # mark every report at least so
    build: Build = build_pipeline

    def __post_init__(self) -> None:
        self._jobs: dict[Future[Graph], _Job] = {}

    def add(self, sources: Iterable[Source]) -> Iterator[Outcome]:
        """One outcome a source, as each is settled. Wrong settings or a full disk end the run."""
        waiting, capacity, counted = iter(sources), self.crew.capacity(), time.monotonic()
        while True:
            while len(self._jobs) < capacity and (source := next(waiting, None)):
                if outcome := self._start(source):
                    yield outcome
            if not self._jobs:
                return
            for future in wait(self._jobs, RECOUNT_SECONDS, FIRST_COMPLETED).done:
                if outcome := self._advance(future, self._jobs.pop(future)):
                    yield outcome
            if time.monotonic() - counted > RECOUNT_SECONDS:
                capacity, counted = self.crew.capacity(), time.monotonic()

    def _start(self, source: Source) -> Outcome | None:
        content = _content(source)
        job = _Job(source.name, None if content is None else hashlib.sha256(content).hexdigest())
        if job.digest and (held := self._held(job.digest, self.tlp)):
            return Outcome(job.name, "skipped", held.id)
        if content is None or source.path is None:  # standard input, say, is this process's
            future = ThisProcess().submit(_read, source)
        elif self.crew.remote:
            future = self.crew.submit(_read_copy, source.name, source.path.name, content)
        else:
            future = self.crew.submit(_read, source)
        self._jobs[future] = job
        return None

    def _held(
        self, id_or_digest: str, tlp: Tlp | None, unreadable: tuple[str, ...] = ()
    ) -> StoredReport | None:
        """The stored report, if another try would add nothing. It takes a stricter marking anyway.

        `unreadable` are the gaps that reading has left again, such as scanned pages.
        """
        held = self.workspace.held(id_or_digest)
        if held and tlp:
            self.workspace.restrict(held.id, tlp)
        if not held or self.again:
            return None
        gaps = () if held.complete else self.workspace.graph(held.id).incomplete
        return held if set(gaps) <= set(unreadable) else None

    def _advance(self, future: Future[Graph], job: _Job) -> Outcome | None:
        try:
            graph = future.result()
        except UsageError:
            raise
        except Exception as error:  # whatever one report does, the others are still wanted
            self.crew.capacity()  # raises if it is the cluster that failed, not the report
            return Outcome(job.name, "failed", notes=(_explain(job.name, error),))
        return self._store(graph, job) if job.extracting else self._extract(graph, job)

    def _extract(self, graph: Graph, job: _Job) -> Outcome | None:
        id_, tlp = graph.report.id, stricter(graph.report.tlp, self.tlp)
        if self._held(id_, tlp, graph.incomplete):
            return Outcome(job.name, "skipped", id_)
        # The marking goes on before extraction, as it decides where the text may be sent.
        earlier = (self.workspace.held(key) for key in (id_, job.digest) if key)
        tlp = stricter(tlp, *(held.tlp for held in earlier if held))
        graph = replace(graph, report=replace(graph.report, tlp=tlp))
        if graph.stage != "read":  # a saved graph
            return self._store(graph, job)
        alone = isinstance(self.crew, ThisProcess)
        future = self.crew.submit(_extract, self.build, self.settings, graph, alone)
        self._jobs[future] = replace(job, extracting=id_)
        return None

    def _store(self, graph: Graph, job: _Job) -> Outcome:
        if self._held(graph.report.id, graph.report.tlp):  # a copy of it finished first
            return Outcome(job.name, "skipped", graph.report.id)
        try:
            stored = self.workspace.add(graph, job.digest)
        except (StorageError, UsageError):
            raise
        except ThreatloomError as error:
            return Outcome(job.name, "failed", notes=(str(error),))
        notes = [f"{job.name}: incomplete: {gap}" for gap in graph.incomplete]
        notes += [f"{job.name}: warning: {warning}" for warning in graph.warnings]
        status: Literal["added", "incomplete"] = "added" if stored.complete else "incomplete"
        return Outcome(job.name, status, stored.id, tuple(notes))
