"""Facts and indicators as one table that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from threatloom.export.naming import one_line, title_of
from threatloom.export.statements import relation, tlp_label
from threatloom.graph import Graph, Report, Span
from threatloom.ontology.model import local_name

COLUMNS = (
    *("record", "subject", "subject_class", "phrase", "object", "object_class", "relation"),
    *("inverse", "modality", "confidence", "indicator", "indicator_type", "role", "reason"),
    *("evidence", "pages", "tlp", "report", "report_id", "id"),
)
# Where a formula could start: at a cell's start, or after what other locales split cells on.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\"*[=+\-@＝＋－＠])")
_LONGEST_CELL = 32_000  # Excel spills a longer one into the next row, unguarded

Row = dict[str, object]


def render(graphs: Sequence[Graph]) -> str:
    """UTF-8 with a byte order mark, without which Excel guesses another encoding."""
    text = io.StringIO()
    text.write("\ufeff" + ",".join(COLUMNS) + "\r\n")
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_ALL)
    for graph in graphs:
        report = graph.report
        source = {"tlp": tlp_label(report.tlp), "report": title_of(report), "report_id": report.id}
        for row in (*_facts(graph), *_indicators(graph)):
            writer.writerow({column: _cell(value) for column, value in (row | source).items()})
    return text.getvalue()


def _cell(value: object) -> str:
    text = _FORMULA.sub("'", "" if value is None else one_line(str(value)))
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"


def _facts(graph: Graph) -> Iterator[Row]:
    for fact in graph.facts:
        subject, phrase, object_ = graph.statement(fact)
        name, inverse = relation(fact)
        yield {
            "record": "fact",
            "subject": subject,
            "subject_class": local_name(graph.by_id[fact.subject].class_),
            "phrase": phrase,
            "object": object_,
            "object_class": fact.object and local_name(graph.by_id[fact.object].class_),
            "relation": name,
            "inverse": str(inverse).lower(),
            "modality": fact.modality,
            "confidence": fact.confidence and round(fact.confidence, 3),
            "id": fact.id,
        } | _evidence(graph.report, fact.evidence)


def _indicators(graph: Graph) -> Iterator[Row]:
    for entity in graph.entities:
        if indicator := entity.indicator:
            yield {
                "record": "indicator",
                "indicator": indicator.value,
                "indicator_type": indicator.type,
                "role": indicator.role,
                "reason": indicator.reason,
                "id": entity.id,
            } | _evidence(graph.report, entity.mentions)


def _evidence(report: Report, spans: Sequence[Span]) -> Row:
    pages = sorted({page for span in spans if (page := report.page_of(span))})
    quotes = dict.fromkeys(map(report.quote, spans))
    return {"evidence": " […] ".join(quotes), "pages": " ".join(map(str, pages))}
