"""Answer keys: reading them, and finding the graph that each of their reports belongs to."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from pydantic import BaseModel, ValidationError

from threatloom.errors import ThreatloomError
from threatloom.evaluate.triples import Triple, triples_of
from threatloom.graph import Graph
from threatloom.graph_json import from_dict

_GAP = re.compile(r"\s*")


@dataclass(frozen=True)
class KeyReport:
    name: str
    text: str  # empty if the key gives only an id
    triples: tuple[Triple, ...]


class _Line(BaseModel):
    id: str | int | None = None
    text: str = ""
    triples: tuple[Triple, ...]


def json_files(path: Path) -> list[Path]:
    """The file itself, or the JSON and JSON Lines files in a folder."""
    if not path.is_dir():
        return [path]
    visible = (file for file in path.rglob("[!.]*") if file.is_file())
    if files := sorted(file for file in visible if file.suffix.lower() in (".json", ".jsonl")):
        return files
    raise ThreatloomError(f"{path}: holds no .json or .jsonl file.")


def read_key(path: str | Path) -> list[KeyReport]:
    """Read JSON lines of triples, a graph, or a folder of either."""
    reports = [
        _key_report(value, file, line)
        for file in json_files(Path(path))
        for line, value in _json_values(file)
    ]
    if not reports:
        raise ThreatloomError(f"{path}: the key is empty.")
    return reports


def _json_values(path: Path) -> Iterator[tuple[int, object]]:
    """Each value with its line, be they one a line, indented, or the items of one list."""
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        decoder, position, line = json.JSONDecoder(), 0, 1
        while gap := _GAP.match(text, position):
            if gap.end() == len(text):
                return
            line += gap[0].count("\n")
            value, position = decoder.raw_decode(text, gap.end())
            yield from ((line, item) for item in (value if isinstance(value, list) else [value]))
            line += text.count("\n", gap.end(), position)
    except OSError as error:
        raise ThreatloomError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ThreatloomError(f"{path}: not in UTF-8; save it in that encoding.") from error
    except (ValueError, RecursionError) as error:
        raise ThreatloomError(f"{path}: not valid JSON: {error}.") from error


def _key_report(value: object, path: Path, line: int) -> KeyReport:
    place = f"{path}, line {line}"
    if isinstance(value, dict) and "format" in value and "triples" not in value:
        graph = from_dict(value, str(path))
        return KeyReport(graph.report.source, graph.report.text, tuple(triples_of(graph)))
    try:
        row = _Line.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "report"
        raise ThreatloomError(
            f"{place}: {field}: {first['msg']}. A key's line is an object with `text` or `id`, "
            "and `triples` that each have `subject`, `relation` and `object`."
        ) from error
    if row.id is None and not row.text.strip():
        raise ThreatloomError(f"{place}: give the report's `text`, or its file name as `id`.")
    return KeyReport(place if row.id is None else str(row.id), row.text, row.triples)


def pair_up(key: Sequence[KeyReport], graphs: Sequence[Graph]) -> list[Graph | None]:
    """The graph for each of the key's reports: by its text or, failing that, its file's name."""
    by_text = _grouped(graphs, lambda graph: [_letters(graph.report.text)])
    by_name = _grouped(graphs, lambda graph: _file_names(graph.report.source))
    paired: list[Graph | None] = []
    for report in key:
        same_text = by_text.get(_letters(report.text), []) if report.text else []
        same_name = by_name.get(report.name) or by_name.get(PurePath(report.name).name, [])
        both = [graph for graph in same_text if any(graph is other for other in same_name)]
        fitting = both or same_text or same_name
        if len(fitting) > 1:
            raise ThreatloomError(f"{report.name}: {len(fitting)} graphs fit it; give only one.")
        paired.append(fitting[0] if fitting else None)
    return paired


def _grouped(
    graphs: Sequence[Graph], labels: Callable[[Graph], Sequence[str]]
) -> dict[str, list[Graph]]:
    groups = defaultdict(list)
    for graph in graphs:
        for label in set(labels(graph)):
            groups[label].append(graph)
    return groups


def _letters(text: str) -> str:
    """Reading a report changes its spacing and line-end hyphens, but not its letters."""
    return re.sub(r"[\W_]+", "", text)


def _file_names(source: str) -> list[str]:
    return [source, PurePath(source).name, PurePath(source).stem]
