"""The `extract` and `validate` tools. The docstrings are what a client reads."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from threatloom.conformance.verdict import validate_graph
from threatloom.errors import UsageError
from threatloom.export import Format, render_all
from threatloom.graph import TLP_LEVELS, Graph, Tlp
from threatloom.graph_json import Json, from_dict, load_graph, to_dict
from threatloom.pipeline import Pipeline
from threatloom.read import read_file, read_text
from threatloom.read.formats import SUFFIXES


@dataclass(frozen=True)
class Limits:
    """What the client may see of this machine. Its model often runs elsewhere."""

    max_tlp: Tlp = "green"
    root: Path | None = None

    def file(self, given: str, suffixes: Collection[str]) -> Path:
        """A client may be acting on a hostile report, so it gets reports and not, say, keys."""
        if "://" in given or given.startswith(("\\\\", "//")):
            raise UsageError(
                f"{given}: is not a local file, and nothing is fetched. Save it first."
            )
        try:
            path = ((self.root or Path()) / Path(given).expanduser()).resolve()
            if self.root and not path.is_relative_to(self.root.resolve()):
                raise UsageError(f"{given}: is outside {self.root}, the server's --root.")
            if path.suffix.lower() not in suffixes:
                raise UsageError(f"{given}: only files ending in {', '.join(suffixes)} are read.")
            if not path.is_file():
                raise UsageError(f"{given}: no such file; give its absolute path.")
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"{given}: not a usable path: {error}.") from error
        return path

    def cleared(self, graph: Graph, given: str) -> Graph:
        tlp = graph.report.tlp
        if tlp and TLP_LEVELS.index(tlp) > TLP_LEVELS.index(self.max_tlp):
            raise UsageError(
                f"{given}: is marked TLP:{tlp.upper()}; start the server with --max-tlp {tlp}."
            )
        return graph


class ReportTools:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits

    def tools(self) -> list[Callable[..., Json]]:
        return [self.extract, self.validate]

    def extract(
        self,
        text: Annotated[str | None, Field(description="The report itself.")] = None,
        path: Annotated[str | None, Field(description="A local file; never a URL.")] = None,
        format: Format = "json",
    ) -> Json:
        """Read a threat report, from `text` or `path`, and return its typed and validated graph.

        Each fact has its evidence. A format other than json comes as text, under `content`.
        """
        if text is not None and path is None:
            graph = read_text(text)
        elif path is not None and text is None:
            graph = self._limits.cleared(read_file(self._limits.file(path, SUFFIXES)), path)
        else:
            raise UsageError("Give either `text` or `path`.")
        graph = self._pipeline.run(graph)
        if format != "json":
            gaps = {"warnings": graph.warnings, "incomplete": graph.incomplete}
            return {"format": format, "content": render_all([graph], format)} | gaps
        data = to_dict(graph)
        for fact, written in zip(graph.facts, data["facts"], strict=True):
            for span, evidence in zip(fact.evidence, written["evidence"], strict=True):
                evidence["quote"] = graph.report.quote(span)  # a model cannot count offsets
        return data

    def validate(
        self,
        graph: Annotated[Json | None, Field(description="As `extract` returns it.")] = None,
        path: Annotated[str | None, Field(description="A saved graph's JSON file.")] = None,
    ) -> Json:
        """Check a graph against the server's ontology, and list what fails and why."""
        if graph is not None and path is None:
            given = from_dict(graph)
        elif path is not None and graph is None:
            given = self._limits.cleared(load_graph(self._limits.file(path, (".json",))), path)
        else:
            raise UsageError("Give either `graph` or `path`.")
        return asdict(validate_graph(given, self._pipeline.discoverer.ontology))
