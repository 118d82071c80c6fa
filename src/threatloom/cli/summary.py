"""A graph at a glance, for the terminal."""

from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from threatloom.cli.terminal import printable
from threatloom.graph import Entity, Fact, Graph

MOST_FACTS, MOST_SUBJECTS, MOST_TECHNIQUES = 15, 4, 8
_ABOUT = {
    "threat actor": "Actors",
    "malware": "Malware",
    "tool": "Tools",
    "vulnerability": "Vulnerabilities",
    "location": "Places",
}


def _plain(text: object, style: str = "") -> Text:
    return Text(printable(text), style)


def _listing(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _label(entity: Entity) -> str:
    attack_ids = [id_ for id_ in entity.external_ids if id_.isalnum()]
    others = [*entity.aliases[:2], *attack_ids[:1]]
    return entity.name + (f" ({', '.join(others)})" if others else "")


def _overview(graph: Graph) -> Table:
    """What the report is about: its most mentioned names, techniques and indicators."""
    ranked = sorted(graph.entities, key=lambda entity: -len(entity.mentions))
    rows = {
        title: _listing(
            [_label(e) for e in ranked if e.category == category and not e.name.islower()],
            MOST_SUBJECTS,
        )
        for category, title in _ABOUT.items()
    }
    techniques = [entity.name for entity in ranked if entity.origin == "techniques"]
    rows["Techniques"] = _listing(techniques, MOST_TECHNIQUES)
    roles = Counter(
        e.indicator.role for e in ranked if e.indicator and e.category != "vulnerability"
    )
    rows["Indicators"] = ", ".join(f"{count} {role}" for role, count in roles.most_common())
    table = Table.grid(padding=(0, 2))
    for title, content in rows.items():
        if content:
            table.add_row(Text(title, "bold"), _plain(content))
    return table


def _main_facts(graph: Graph) -> list[Fact]:
    """The surest facts about the most mentioned things, in the report's order."""

    def weight(fact: Fact) -> float:
        ends = [graph.by_id[end] for end in (fact.subject, fact.object) if end]
        prominence = sum(len(end.mentions) ** 0.3 * (2 - end.name.islower()) for end in ends)
        return float(prominence * (fact.confidence or 0.5) ** 3)

    stated = [fact for fact in graph.facts if fact.origin not in ("indicators", "techniques")]
    return sorted(sorted(stated, key=weight)[-MOST_FACTS:], key=lambda fact: fact.evidence[0])


def show_summary(graph: Graph, console: Console | None = None) -> None:
    console, report = console or Console(highlight=False), graph.report
    console.print(_plain(report.title or report.source, "bold"))
    details = [report.publisher, report.date, report.tlp and f"TLP:{report.tlp.upper()}"]
    if any(details):
        console.print(_plain(" · ".join(filter(None, details)), "dim"))
    console.print()
    console.print(_overview(graph))
    shown, last = _main_facts(graph), None
    for fact in shown:
        if (evidence := fact.evidence[0]) != last:
            page = report.page_of(last := evidence)
            console.print()
            console.print(_plain(f"“{report.quote(evidence)}”" + f" p. {page}" * bool(page), "dim"))
        subject, phrase, end = graph.statement(fact)
        notes = ["hedged"] * (fact.modality == "hedged")
        notes += [f"{fact.confidence:.2f}"] if fact.confidence is not None else []
        parts = _plain(subject, "bold"), _plain(phrase), _plain(end, "bold")
        console.print(" ", *parts, _plain(f"({', '.join(notes)})" if notes else "", "dim"))
    console.print(
        f"\n{len(graph.entities)} entities, {len(graph.facts)} facts ({len(shown)} shown), "
        f"{len(graph.rejected)} rejected. Use --output FILE or --format for the whole graph."
    )
