"""A workspace's answers as lines for a person to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threatloom.workspace import records

CLAIMS_SHOWN = 5


def _short(id_: str) -> str:
    """Commands take the start of an id."""
    kind, _, digits = id_.partition("-")
    return f"{kind}-{digits[:8]}" if len(digits) == 16 else id_


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _listed(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def _marking(tlp: str | None) -> str | None:
    return tlp and f"TLP:{tlp.upper()}"


def _thing(thing: records.Thing) -> str:
    about = _listed(thing.kind, f"{counted(thing.reports, 'report')}: {thing.found_in}")
    return f"{_short(thing.id)} {thing.name} ({about})"


def tally(counts: Counter[str]) -> str:
    words = {"added": "added", "incomplete": "added in part", "skipped": "already held"}
    parts = [
        f"{counts[status]} {words.get(status, status)}"
        for status in (*words, "failed")
        if counts[status]
    ]
    return f"{_listed(*parts) or 'No reports found'}."


def reports(held: Sequence[records.StoredReport]) -> Iterator[str]:
    for report in held:
        about = _listed(
            report.date,
            _marking(report.tlp),
            counted(report.facts, "fact"),
            counted(report.decisions, "decision") if report.decisions else None,
            None if report.complete else "incomplete",
        )
        title = f": {report.title}" if report.title else ""
        yield f"{_short(report.id)} {report.source} ({about}){title}"
    if not held:
        yield "No reports."


def removal(report: records.StoredReport, forget: bool) -> str:
    fate = "deleted" if forget else "kept in case it is added again"
    decisions = f"; {counted(report.decisions, 'decision')} {fate}" if report.decisions else ""
    return f"Removed {report.source} with {counted(report.facts, 'fact')}{decisions}."


def found(hits: records.Found) -> Iterator[str]:
    if hits.entities:
        yield "Entities"
    for thing in hits.entities:
        others = f", also {', '.join(thing.other_names[:5])}" if thing.other_names else ""
        yield f"  {_thing(thing)}{others}"
    if hits.passages:
        yield "Reports"
    for passage in hits.passages:
        yield f"  {_short(passage.report)} {_listed(passage.source, _marking(passage.tlp))}"
        yield f"    “{passage.text}”"
    if not hits.entities and not hits.passages:
        yield "Nothing matches."


def _statement(said: records.Statement) -> Iterator[str]:
    end = said.object.name if said.object else said.value
    about = _listed(
        "hedged" if said.modality == "hedged" else None,
        counted(said.reports, "report"),
        said.since and f"since {said.since}",
    )
    yield f"  - {said.subject.name} --{said.relation}--> {end} ({about})"
    for source in said.sources:
        about = _listed(
            source.source,
            source.date,
            _marking(source.tlp),
            "hedged" if source.modality == "hedged" else None,
            "accepted" if source.accepted else None,
            None if source.confidence is None else f"confidence {source.confidence:.2f}",
        )
        yield f"      {_short(source.report)} {_short(source.fact)} {about}"
        for quote in source.evidence:
            yield f"        “{quote.text}”" + (f" (page {quote.page})" if quote.page else "")


def profile(shown: records.Profile) -> Iterator[str]:
    yield _thing(shown.entity)
    if shown.entity.other_names:
        yield f"Also: {', '.join(shown.entity.other_names)}"
    for claim in shown.claims[:CLAIMS_SHOWN]:
        source = _listed(claim.source, _marking(claim.tlp))
        yield f"  {_short(claim.report)} {source}: {claim.name} ({claim.reason})"
    if shown.similar:
        yield "Not joined with it, though they share a name or an id:"
        yield from (f"  {_thing(thing)}" for thing in shown.similar)
    if shown.relations:
        yield "It has statements, but none fits the filter."
        yield f"  Its relations: {', '.join(shown.relations)}"
        yield f"  Kinds at their other ends: {', '.join(shown.other_kinds) or 'none'}"
    else:
        yield "Statements" if shown.statements or shown.more else "No statements."
    for statement in shown.statements:
        yield from _statement(statement)
    if shown.more:
        yield "There are more: raise --limit, or narrow with --relation."


def routes(paths: Sequence[records.Route]) -> Iterator[str]:
    for number, path in enumerate(paths, 1):
        yield f"{number}. {' - '.join(thing.name for thing in path.entities)}"
        for step in path.steps:
            yield from _statement(step)
    if not paths:
        yield "No path within that many hops."


def ruling(made: records.Ruling) -> str:
    where = _short(made.report) if made.report else "all reports"
    note = f" ({made.note})" if made.note else ""
    return f"Decision {made.number}, {where}: {made.action} {made.summary}{note}"
