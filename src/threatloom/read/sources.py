"""Where reports come from."""

import sys
from dataclasses import dataclass
from pathlib import Path

from threatloom.errors import ThreatloomError
from threatloom.graph import Graph, Report, content_id


@dataclass(frozen=True)
class Source:
    name: str
    stem: str
    path: Path | None = None

    def read(self) -> Graph:
        return read_file(self.path) if self.path else read_text(sys.stdin.read(), self.name)


def find_sources(reports: list[str]) -> list[Source]:
    found = []
    for report in reports:
        if report == "-":
            found.append(Source("standard input", "stdin"))
            continue
        path = Path(report)
        paths = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
        found += [Source(str(p), p.stem, p) for p in paths]
    return found


def read_file(path: Path) -> Graph:
    try:
        return read_text(path.read_text("utf-8-sig"), path.name)
    except (OSError, UnicodeError) as error:
        raise ThreatloomError(f"{path}: cannot read: {error}.") from error


def read_text(text: str, source: str = "text") -> Graph:
    if not text.strip():
        raise ThreatloomError(f"{source}: is empty.")
    return Graph(Report(content_id("report", text), source, text))
