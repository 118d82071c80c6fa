"""The names under which things leave: those that other reports and platforms will join on."""

import re
from itertools import accumulate
from pathlib import PurePath

from threatloom.export.words import by_head, table
from threatloom.graph import Entity, Graph, Report
from threatloom.knowledge import load_catalogue
from threatloom.knowledge.entries import name_key

_SAME_IN_EVERY_REPORT = {"attack-pattern", "course-of-action", "location", "software", "file"}
_NAMED_BY_ANALYST = "workspace:named"
_LONGEST_TITLE = 40  # characters of a title inside an entity's name


def one_line(text: str) -> str:
    return " ".join(text.split())


def source_of(report: Report) -> str:
    """Without the folders of this machine."""
    return report.source if "://" in report.source else PurePath(report.source).name


def title_of(report: Report) -> str:
    return one_line(report.title or "") or one_line(source_of(report)) or "Report"


def short_id(report: Report) -> str:
    return f"#{report.id[-8:]}"


def shared_name(graph: Graph, entity: Entity, kind: str | None) -> str:
    """The name that stands for an entity in every report.

    "The attackers" of one report are not those of another, so a description carries its report.
    """
    if entity.indicator:
        return entity.indicator.value
    if entity.standard_name and not _rests_on_synonym(entity, entity.standard_name):
        return one_line(entity.standard_name)
    name = one_line(entity.bare_name)
    if kind in _SAME_IN_EVERY_REPORT or entity.external_ids or not _is_description(name):
        return name
    title = title_of(graph.report)
    if len(title) > _LONGEST_TITLE:
        title = title[:_LONGEST_TITLE].rstrip() + "…"
    return f"{name} ({title} {short_id(graph.report)})"


def _rests_on_synonym(entity: Entity, standard: str) -> bool:
    """A catalogue's synonym can be a subgroup, so it never renames an actor or a program."""
    if _NAMED_BY_ANALYST in entity.external_ids:
        return False
    for name in (entity.name, *entity.aliases):
        if name_key(standard) in accumulate(map(name_key, name.split())):  # "Emotet malware"
            return False
    entries = map(load_catalogue().get, entity.external_ids)
    return any(e and e.kind in ("actor", "software") and e.name == standard for e in entries)


def _is_description(name: str) -> bool:
    words = name.split() or [""]
    if name.islower() and not re.search(r"[\d.]", name):
        return True
    common = len(words) == 1 or words[-1].islower() or words[0].lower() == "threat"
    return common and by_head(words[-1], table("kinds")["descriptions"]) is not None
