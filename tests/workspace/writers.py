"""Writers that tests run in processes of their own, to pause, starve or kill them."""

import resource
import signal
from contextlib import closing

from workspace.sketches import HERON, StandIn, sketch

from threatloom.errors import ThreatloomError
from threatloom.read import find_sources
from threatloom.workspace import Workspace, index
from threatloom.workspace.batch import Batch


def numbered(number):
    return sketch(
        f"{number}.txt", *((HERON, "uses", (f"Kit{number}x{n}", "tool")) for n in range(20))
    )


def write_and_pause(path, line):
    """Add three reports, stopping inside the third's transaction, with its pages on disk."""
    fill = index._fill_facts

    def paused(db, report, *rest):
        db.execute("PRAGMA cache_size=1")
        fill(db, report, *rest)
        if report == 3:
            line.send("inside")
            line.recv()

    index._fill_facts = paused
    with Workspace(path, create=True) as store:
        for number in range(3):
            store.add(numbered(number))


def write_until_refused(path, line):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
    with Workspace(path, create=True) as store:
        for number in range(1000):
            try:
                store.add(numbered(number))
            except ThreatloomError as error:
                return line.send((number, str(error)))
    return None


def add_folder(path, folder, settings, hire, **options):
    """What `threatloom add` does, with the stand-in. Outcomes by file stem."""
    sources = find_sources([str(folder)])
    stems = {source.name: source.stem for source in sources}
    with closing(hire()) as crew, Workspace(path, create=True) as store:
        outcomes = Batch(store, settings, crew, build=StandIn, **options).add(sources)
        return {stems[outcome.source]: outcome for outcome in outcomes}
