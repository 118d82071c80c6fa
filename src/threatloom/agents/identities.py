"""Merging entities, short of ever joining two different CVEs, numbered groups or indicators."""

import re
from collections.abc import Iterable

from threatloom.graph import Entity
from threatloom.groups import Groups

_NUMBERED = re.compile(r"\b([a-z]{1,12})[ -]?(\d+(?:[-.]\d+)*)\b")
_FLAW = re.compile(r"(?:^| )cve-")


def _identifiers(entity: Entity) -> dict[str, str]:
    """What makes a thing unique in each series: its CVE, its number as an APT, its address."""
    names = " ".join((entity.name, *entity.aliases)).casefold()
    by_rule = entity.indicator or entity.origin in ("indicators", "techniques")
    if by_rule and not _FLAW.search(names):  # a flaw may have a nickname; an address has none
        return {"itself": entity.id}
    return dict(_NUMBERED.findall(names)) | {"itself": "a name"}


class Identities(Groups):
    def __init__(self, entities: Iterable[Entity]) -> None:
        super().__init__()
        self._identifiers = {entity.id: _identifiers(entity) for entity in entities}

    def merge(self, keep: str, absorb: str) -> bool:
        """Join two entities' groups unless their identifiers differ. True if they are now one."""
        ours, theirs = self._identifiers[self.find(keep)], self._identifiers[self.find(absorb)]
        if any(ours[series] != theirs[series] for series in ours.keys() & theirs.keys()):
            return False
        ours.update(theirs)
        self.join(keep, absorb)
        return True
