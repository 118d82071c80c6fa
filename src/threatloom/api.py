"""The Python interface. Models and ontologies load on first use and are kept for later calls."""

import os
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from threatloom.export import Format, render_all
from threatloom.graph import Graph, Stage
from threatloom.settings import Settings

if TYPE_CHECKING:
    from threatloom.pipeline import Pipeline

_FILE_NAME = re.compile(r"[^\n]*\.(pdf|docx|html?|md|txt|eml)", re.IGNORECASE)


@lru_cache(maxsize=2)
def _pipeline(settings: Settings | None, ontology: str | Path | None) -> "Pipeline":
    from threatloom.pipeline import Pipeline

    settings = settings or Settings()
    return Pipeline.from_settings(replace(settings, ontology=str(ontology or settings.ontology)))


def extract(
    path_or_text: str | Path,
    ontology: str | Path | None = None,
    *,
    until: Stage = "conform",
    settings: Settings | None = None,
) -> Graph:
    """Read a report and return its graph, typed against `ontology` (STIX 2.1 by default).

    A `Path` is a file. So is a string that names one, or that is one line ending in a report's
    suffix, so that a mistyped name is an error. Any other string is the report's text.
    """
    from threatloom.read import read_file

    given = path_or_text
    if isinstance(given, str) and not (os.path.exists(given) or _FILE_NAME.fullmatch(given)):
        return extract_text(given, ontology, until=until, settings=settings)
    graph = read_file(Path(given))
    return _pipeline(settings, ontology).run(graph, last=until)


def extract_text(
    text: str,
    ontology: str | Path | None = None,
    *,
    until: Stage = "conform",
    settings: Settings | None = None,
) -> Graph:
    """As `extract`, but `text` is never taken for the name of a file."""
    from threatloom.read import read_text

    graph = read_text(text)
    return _pipeline(settings, ontology).run(graph, last=until)


def rerun(
    graph: Graph,
    first: Stage,
    ontology: str | Path | None = None,
    *,
    settings: Settings | None = None,
) -> Graph:
    """Run a graph again from a stage. It keeps its ontology unless another is given."""
    own = None if settings and settings.ontology != Settings.ontology else graph.ontology
    return _pipeline(settings, ontology or own).run(graph, first)


def render(graph: Graph, format: Format = "json") -> str:
    """A graph as the text of a file."""
    return render_all([graph], format)
