"""Where reports come from, and the graph that reading one gives."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from threatloom.errors import ThreatloomError
from threatloom.graph import Graph, Report, content_id
from threatloom.read.document import Document
from threatloom.read.formats import SUFFIXES, read_bytes
from threatloom.read.glyphs import damage_warnings
from threatloom.read.language import NOT_ENGLISH, is_english
from threatloom.read.limits import MAX_BYTES, Unreadable, check_length, check_size
from threatloom.read.metadata import find_date, find_publisher, find_title
from threatloom.read.plain import read_plain
from threatloom.read.tlp import find_tlp

log = logging.getLogger(__name__)
_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*)([^?#]*)", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Source:
    """One report, not yet read: a file, a URL, or else standard input."""

    name: str  # for messages
    stem: str  # for naming its output
    path: Path | None = None
    url: str | None = None
    problem: str | None = None  # already known to stop it from being read

    def read(self) -> Graph:
        """Raises `ThreatloomError`, naming the report and the cause."""
        if self.problem:
            raise ThreatloomError(f"{self.name}: {self.problem}")
        if self.path:
            return read_file(self.path)
        if url := self.url:
            from threatloom.read.download import download

            return _read(self.name, self.name, lambda: read_bytes(*download(url)))
        return _read(
            self.name, self.name, lambda: read_bytes(sys.stdin.buffer.read(MAX_BYTES + 1), "")
        )


def find_sources(reports: list[str]) -> list[Source]:
    """A source for each file, URL or `-`, and for each report in a folder or below it."""
    found: list[Source] = []
    for report in reports:
        path = Path(report)
        if report == "-":
            found.append(Source("standard input", "stdin"))
        elif url := _URL.match(report):
            # A password or a token in the query must not end up in a graph that is passed on.
            scheme, host, route = url.groups()
            stem = re.sub(r"[^\w.-]+", "-", PurePosixPath(unquote(route)).stem or host)
            found.append(
                Source(scheme + host + route, stem.strip(".-")[:100] or "page", url=report)
            )
        elif report and os.path.isdir(path):
            problem = f"holds no report; the suffixes read are {', '.join(SUFFIXES)}."
            found += list(_in_folder(path)) or [Source(report, path.name, problem=problem)]
        else:
            found.append(Source(report, path.stem, path))
    return found


def _in_folder(folder: Path) -> Iterator[Source]:
    errors: list[OSError] = []
    skipped = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        # A browser saves a page's scripts and frames beside it, in "<page>_files".
        assets = {f"{Path(name).stem}_files" for name in names}
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in assets)
        for name in sorted(name for name in names if not name.startswith((".", "~$"))):
            path = Path(parent, name)
            if path.suffix.lower() in SUFFIXES and (os.path.isfile(path) or os.path.islink(path)):
                yield Source(str(path), path.stem, path)
            else:
                skipped.append(name)
    for error in errors:
        path = Path(error.filename)
        yield Source(str(path), path.name, problem=f"cannot read: {error.strerror}.")
    if skipped:
        names_shown = ", ".join(skipped[:5]) + (", ..." if skipped[5:] else "")
        log.info("%s: skipped %d of other types: %s", folder, len(skipped), names_shown)


def read_file(path: Path) -> Graph:
    def load() -> Document:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            return read_bytes(file.read(MAX_BYTES + 1), path.suffix)

    return _read(str(path), path.name, load)


def read_text(text: str, source: str = "text") -> Graph:
    return _read(source, source, lambda: read_plain(text))


def _read(name: str, source: str, load: Callable[[], Document]) -> Graph:
    try:
        document = load()
        check_length(len(document.text))
    except Unreadable as error:
        raise ThreatloomError(f"{name}: {error}") from error
    except OSError as error:
        raise ThreatloomError(f"{name}: cannot read: {error.strerror or error}.") from error
    text = _encodable(document.text)
    if not text.strip():
        cause = " ".join(document.incomplete) or "is empty: it holds no text."
        raise ThreatloomError(f"{name}: {cause}")
    title = document.title or find_title(text)
    publisher = document.publisher or find_publisher(text, document.margins)
    report = Report(
        id=content_id("report", text),
        source=_encodable(source),
        text=text,
        tlp=find_tlp(text, document.margins),
        title=title and _encodable(title),
        date=document.date or find_date(text),
        publisher=publisher and _encodable(publisher),
        pages=document.pages,
    )
    return Graph(
        report,
        warnings=tuple(map(_encodable, (*document.warnings, *damage_warnings(text)))),
        incomplete=tuple(map(_encodable, document.incomplete))
        + (() if is_english(text) else (NOT_ENGLISH,)),
    )


def _encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
