"""Facts and their evidence in words, for the formats that people read."""

from collections.abc import Iterable
from datetime import UTC, datetime

from threatloom.export.naming import one_line
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_RELATION,
    TLP_LEVELS,
    Fact,
    Graph,
    Report,
    Span,
    Tlp,
)
from threatloom.ontology.model import local_name


def sentence(graph: Graph, fact: Fact) -> str:
    """As the report reads: "GLASSNEWT was deployed by Copper Heron"."""
    return one_line(" ".join(graph.statement(fact)))


def quotation(report: Report, span: Span) -> str:
    page = report.page_of(span)
    return f"“{one_line(report.quote(span))}”" + (f" (page {page})" if page else "")


def relation(fact: Fact) -> tuple[str, bool]:
    """The property's short name, or else the meaning; and whether it runs from the object."""
    if fact.property not in (FALLBACK_RELATION, FALLBACK_ATTRIBUTE):
        return local_name(fact.property), fact.inverse
    if fact.meaning in ("", "other"):
        return "related-to" if fact.object else "described-as", False
    return fact.meaning, fact.meaning_inverse


def tlp_label(level: Tlp | None) -> str:
    return f"TLP:{level.upper()}" if level else ""


def strictest(levels: Iterable[Tlp | None]) -> Tlp | None:
    return max((level for level in levels if level), key=TLP_LEVELS.index, default=None)


def publication(report: Report) -> datetime | None:
    """The report's date in UTC. A year or a month alone stands for its first day."""
    date = report.date or ""
    try:
        moment = datetime.fromisoformat(date + {4: "-01-01", 7: "-01"}.get(len(date), ""))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
