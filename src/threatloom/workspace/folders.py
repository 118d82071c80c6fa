"""What `add` takes from a folder: its reports, and the graphs saved there."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from threatloom.read import Source, find_sources
from threatloom.read.limits import MAX_BYTES

log = logging.getLogger(__name__)
_OPENS_AS_A_GRAPH = re.compile(rb'\{\s*"format":\s*\d+,\s*"report":\s*\{\s*"id":\s*"report-')


def find_inputs(given: Sequence[str]) -> list[Source]:
    """Like `find_sources`. A folder's graphs come first, which spares extracting their reports."""
    found: list[Source] = []
    for name in given:
        files = list(_files(name))
        graphs = [Source(str(path), path.stem, path) for path in files if _may_be_a_graph(path)]
        found += _with_reports(name, files, graphs) if graphs else find_sources([name])
    return found


def _files(folder: str) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _with_reports(folder: str, files: list[Path], graphs: list[Source]) -> list[Source]:
    """Reading would list the graphs as skipped, and might say that the folder holds no report."""
    reading = logging.getLogger(find_sources.__module__)
    was_disabled, reading.disabled = reading.disabled, True
    try:
        found = graphs + [source for source in find_sources([folder]) if source.name != folder]
    finally:
        reading.disabled = was_disabled
    taken = {source.path for source in found}
    if skipped := [path.name for path in files if path not in taken]:
        shown = ", ".join(skipped[:5]) + (", ..." if skipped[5:] else "")
        log.info("%s: skipped %d, neither report nor graph: %s", folder, len(skipped), shown)
    return found


def _may_be_a_graph(path: Path) -> bool:
    """A damaged or unreadable graph counts, so that it fails aloud and is not passed over."""
    if path.suffix.lower() != ".json" or not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            if _OPENS_AS_A_GRAPH.search(start := file.read(256)):
                return not start.lstrip().startswith(b"[")
            data = json.loads(start + file.read(MAX_BYTES))
    except OSError:
        return True
    except (ValueError, RecursionError):
        return False
    return isinstance(data, dict) and {"format", "report", "entities", "facts"} <= data.keys()
