"""The role of each value: the firmest verdict on any of its sightings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from threatloom.graph import Report, Span
from threatloom.indicators.context import Place
from threatloom.indicators.hosts import host_of, known, parents
from threatloom.indicators.sighting import NETWORK, Sighting
from threatloom.indicators.verdicts import Verdict, Weight, judge, on_known_host

Key = tuple[str, str]


def _firmness(verdict: Verdict) -> tuple[int, bool]:
    return verdict.weight, verdict.role == "abused-service"


def _follows(host: Verdict, url: Verdict) -> bool:
    """A host takes its URL's role, unless the report speaks for it."""
    is_cited = url.role == "reference" and host.weight < Weight.CLEARED
    return is_cited or host.role == "malicious" or host.weight == Weight.GUESS


def _is_publishers(host: str, report: Report) -> bool:
    owner = parents(host)[-1].partition(".")[0].replace("-", "")
    names = re.findall(r"[a-z0-9]+", (report.publisher or "").lower().replace("-", ""))
    return len(owner) > 2 and any(owner == "".join(names[:count]) for count in (1, 2, 3))


def assign_roles(
    report: Report, sightings: Sequence[Sighting], places: Mapping[Span, Place]
) -> dict[Key, Verdict]:
    named = Counter(s.defanged for s in sightings if s.type in NETWORK and not s.implied)
    defangs = named[True] > 0.15 * named.total()
    verdicts: dict[Key, Verdict] = {}
    owner = None  # the verdict on the URL or range that implies a value
    for sighting in sightings:
        verdict = judge(sighting, places[sighting.span], defangs)
        if not sighting.implied:
            owner = verdict if sighting.type in NETWORK else None
        elif owner and _follows(verdict, owner):
            verdict = on_known_host(sighting, owner)
        is_live = sighting.type in NETWORK and verdict.role == "malicious" and not sighting.defanged
        if is_live and _is_publishers(host_of(*sighting.key), report):
            verdict = Verdict(Weight.CLEARED, "reference", "it is the publisher's own")
        verdicts[sighting.key] = max(verdicts.get(sighting.key, verdict), verdict, key=_firmness)
    return {key: _inherited(key, verdict, verdicts) for key, verdict in verdicts.items()}


def _inherited(key: Key, verdict: Verdict, verdicts: Mapping[Key, Verdict]) -> Verdict:
    """Where the report says little of a page, mailbox or subdomain, its domain's role decides."""
    if key[0] not in NETWORK or verdict.weight > Weight.NEARBY:
        return verdict
    for domain in parents(host_of(*key)):
        firmer = verdicts.get(("domain-name", domain))
        if firmer and firmer.weight > Weight.NEARBY and not known(domain):
            return replace(firmer, reason=f"it is under {domain}, and of that {firmer.reason}")
    return verdict
