"""Where reports are read and extracted: in this process, in local ones, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, Protocol

from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Graph

log = logging.getLogger(__name__)
WORKER_BYTES = 1_500_000_000  # a loaded pipeline takes about 0.8 GB, and a long report some more
CONNECT_SECONDS = 15
JOIN_SECONDS = 120  # for a cluster's first worker


class Crew(Protocol):
    remote: bool  # its workers may not see this machine's files

    def capacity(self) -> int:
        """How many jobs to have under way at once."""

    def submit(self, job: Callable[..., Graph], *arguments: Any) -> Future[Graph]: ...

    def close(self) -> None:
        """Abandon whatever is still under way."""


def workers_that_fit() -> int:
    """One a core, as far as memory goes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if not hasattr(os, "sysconf"):
        return cores or 1
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(cores or 1, memory // WORKER_BYTES))


class ThisProcess:
    remote = False

    def capacity(self) -> int:
        return 1

    def submit(self, job: Callable[..., Graph], *arguments: Any) -> Future[Graph]:
        future: Future[Graph] = Future()
        try:
            future.set_result(job(*arguments))
        except Exception as error:  # raised again when the result is asked for
            future.set_exception(error)
        return future

    def close(self) -> None:
        """Nothing is ever under way."""


class _Notices(logging.Handler):
    def __init__(self, line: Connection) -> None:
        super().__init__()
        self._line = line

    def emit(self, record: logging.LogRecord) -> None:
        self._line.send((record.levelno, record.getMessage()))


def _start_worker(line: Connection) -> None:
    """A worker passes its notices up `line`, and ends when the writer says so or is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            line.recv()
        os._exit(0)

    for name in ("THREATLOOM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[name] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    logger = logging.getLogger("threatloom")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notices(line))


class _Worker:
    """A pool of one, so that a crash fails the report that caused it and no other."""

    def __init__(self, job: Callable[..., Graph], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._line, theirs = context.Pipe()
        self._pool = ProcessPoolExecutor(1, context, _start_worker, (theirs,))
        self.latest = self._pool.submit(job, *arguments)
        theirs.close()
        threading.Thread(target=self._relay, daemon=True).start()

    def _relay(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                log.log(*self._line.recv())

    def submit(self, job: Callable[..., Graph], *arguments: Any) -> None:
        self.latest = self._pool.submit(job, *arguments)

    def close(self) -> None:
        with suppress(OSError):
            self._line.send("stop")
        self._pool.shutdown()


class LocalProcesses:
    """Workers start as they are needed, so a run that skips everything starts none."""

    remote = False

    def __init__(self, count: int) -> None:
        self._count = count
        self._workers: list[_Worker] = []

    def capacity(self) -> int:
        return self._count

    def submit(self, job: Callable[..., Graph], *arguments: Any) -> Future[Graph]:
        for worker in [worker for worker in self._workers if worker.latest.done()]:
            try:
                worker.submit(job, *arguments)
                return worker.latest
            except BrokenProcessPool:
                self._workers.remove(worker)
                worker.close()
        self._workers.append(_Worker(job, *arguments))
        return self._workers[-1].latest

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class DaskCluster:
    """The scheduler gives the jobs of a worker that dies to another."""

    remote = True

    def __init__(self, address: str) -> None:
        try:
            dask = import_module("distributed")
        except ImportError as error:
            raise UsageError("--scheduler needs Dask: pip install '.[cluster]'.") from error
        if not address.strip():  # Dask would start a cluster of its own, open to the network
            raise UsageError("--scheduler is empty; give an address such as tcp://HOST:8786.")
        self._address = address
        try:
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise UsageError(f"{address}: no Dask scheduler answers there: {error}.") from error
        self._executor = self._client.get_executor(pure=False)
        if not self._threads():
            log.info("%s: waiting for a worker", address)
            try:
                self._client.wait_for_workers(1, timeout=JOIN_SECONDS)
            except TimeoutError as error:
                self.close()
                raise UsageError(f"{address}: has no workers; start `dask worker`.") from error

    def _lost(self) -> ThreatloomError:
        return ThreatloomError(
            f"{self._address}: lost the scheduler. What is stored is safe; run the command again."
        )

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:  # what a closed client raises depends on how far it got
            raise self._lost() from error

    def capacity(self) -> int:
        """Two jobs a thread, so that none idles while the writer stores its last."""
        if self._client.status != "running":
            raise self._lost()
        return 2 * max(1, self._threads())

    def submit(self, job: Callable[..., Graph], *arguments: Any) -> Future[Graph]:
        try:
            future: Future[Graph] = self._executor.submit(job, *arguments)
        except Exception as error:  # likewise
            raise self._lost() from error
        return future

    def close(self) -> None:
        self._client.close()


def hire(reports: int, workers: int | None = None, scheduler: str | None = None) -> Crew:
    """The cluster, or local processes. One worker is this process, with all its threads."""
    if scheduler is not None:
        if workers:
            raise UsageError("--workers is for local processes; a cluster brings its own.")
        return DaskCluster(scheduler)
    count = min(reports, workers or workers_that_fit())
    return LocalProcesses(count) if count > 1 else ThisProcess()
