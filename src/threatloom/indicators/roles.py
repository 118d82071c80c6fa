"""The role of each indicator, and the reason for it.

Each sighting is judged by the words around it, and the firmest verdict on a value stands.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from threatloom.graph import Report, Role, Span
from threatloom.indicators.context import MASK, Place
from threatloom.indicators.hosts import address_type, host_of, is_private, known, parents
from threatloom.indicators.lexicon import cue, words
from threatloom.indicators.sighting import ADDRESSES, HASHES, NETWORK, ON_HOST, Sighting

Key = tuple[str, str]
_SYSTEM_FOLDER = re.compile(
    r"(?i)(?:^|/s?bin/|(?:system32|syswow64|sysnative|windows|wbem|v\d[\d.]*|windir%|systemroot%)\\)"
    r"[^\\/]+$"
)


class Weight(IntEnum):
    GUESS = 0
    NEARBY = 1  # a word somewhere in its sentence
    MARKED = 2  # defanged, or called malicious
    DESCRIBED = 3  # called a victim or hijacked, in prose
    LISTED = 4  # among the report's own indicators
    CLEARED = 5  # called harmless
    CERTAIN = 6  # so whatever the report says


@dataclass(frozen=True)
class Verdict:
    weight: Weight
    role: Role
    reason: str


def _says(weight: Weight, role: Role, found: str) -> Verdict:
    return Verdict(weight, role, f'the report says "{found}"')


def _by_nature(sighting: Sighting, place: Place) -> Verdict | None:
    value, role, reason = sighting.value, "reference", None
    if sighting.type in ("cve", "cwe"):
        reason = "it names a weakness, not something to block"
    elif sighting.type in HASHES and value in words("harmless-hashes"):
        reason = "it is the hash of an empty file"
    elif sighting.type in HASHES:
        if label := cue("not-a-file-hash", place.before) or cue("not-a-file-hash", place.column):
            return Verdict(Weight.CLEARED, "reference", f'it is labelled "{label}", not as a file')
    elif sighting.type in NETWORK and is_private(host_of(sighting.type, value)):
        return Verdict(Weight.CERTAIN, "private", "it is private or reserved for local use")
    elif sighting.type in ON_HOST:
        last = re.split(r"[\\/]", value)[-1].lower().replace(" ", "")
        if (
            sighting.type == "file"
            and last in words("system-files")
            and _SYSTEM_FOLDER.search(value)
        ):
            reason = "the operating system or a common program has a file of this name"
        elif last in words("system-places") or value in words("system-places"):
            reason = "it exists on clean systems too"
    return Verdict(Weight.CERTAIN, role, reason) if reason else None


def _harmless(sighting: Sighting, place: Place) -> Verdict | None:
    """What the report says in the value's defence."""
    note = "" if place.row is None or place.row.text.count(MASK) > 4 else place.row.text
    caption = place.caption.text if place.row and not cue("bad", note) else ""
    around = f"{place.before}{MASK}{place.after[:100]}"
    used: Role = "abused-service" if sighting.type in NETWORK else "reference"
    if sighting.type not in HASHES and (found := cue("imitated-before", place.before)):
        return _says(Weight.DESCRIBED if sighting.defanged else Weight.CLEARED, "reference", found)
    is_hijacked = cue("hijacked", f"{around} {note} {caption}")
    is_page = sighting.type == "url" and "/" in sighting.value.split("://")[-1].rstrip("/")
    if is_hijacked and (is_page or (sighting.type == "email-addr" and place.row)):
        return None  # the site may be innocent, but this page or sender is not
    found = cue("harmless-after", place.after) or (
        not cue("pretence", place.before[-90:]) and cue("harmless-before", place.before)
    )
    for text, name in (
        (note, "harmless-note"),
        (place.column, "harmless-note"),
        (caption, "harmless-caption"),
    ):
        found = found or (not cue("pretence", text) and cue(name, text))
    if found:
        is_used = is_hijacked or cue("use", f"{around} {caption}")
        return _says(Weight.CLEARED, used if is_used else "reference", found)
    if sighting.type in ADDRESSES and (found := cue("sinkhole", around) or cue("sinkhole", note)):
        return _says(Weight.CLEARED, "reference", found)
    if sighting.type not in NETWORK:
        return None
    if (
        found := cue("victim-label", place.column)
        or cue("victim-label", caption)
        or cue("victim-note", note)
    ):
        return _says(Weight.CLEARED, "victim", found)
    found = cue("victim-before", place.before) or cue("victim-after", place.after)
    if found := found or (sighting.type == "email-addr" and cue("recipient-before", place.before)):
        return _says(Weight.DESCRIBED, "victim", found)
    found = cue("hijacked-before", place.before) or cue("hijacked-after", place.after)
    if found := found or (sighting.implied and not address_type(sighting.value) and is_hijacked):
        return _says(Weight.DESCRIBED, "abused-service", found)
    if found := cue("probe", f"{around} {caption}"):
        return (
            None if cue("malicious-before", place.before) else _says(Weight.DESCRIBED, used, found)
        )
    return None


def _cited(sighting: Sighting, place: Place) -> Verdict | None:
    if sighting.defanged or sighting.type not in NETWORK or sighting.type in ADDRESSES:
        return None
    if address_type(host_of(sighting.type, sighting.value)):
        return None
    if place.section == "references":
        return Verdict(Weight.NEARBY, "reference", "it is among the report's references")
    if place.before.endswith("]("):
        return Verdict(Weight.NEARBY, "reference", "it is the target of a link")
    found = cue("citation-before", place.before) or (
        place.row and cue("citation-caption", place.caption.text)
    )
    if found and not cue("malicious-before", place.before):
        return _says(Weight.NEARBY, "reference", found)
    return None


def _accused(sighting: Sighting, place: Place, defangs: bool) -> Verdict | None:
    """What the report holds against the value."""
    # A report that defangs its indicators leaves its links, its own site and its address live.
    is_named = sighting.type in NETWORK and not address_type(host_of(sighting.type, sighting.value))
    is_live = is_named and defangs and not sighting.defanged
    is_link = is_live and (sighting.value.startswith(("https:", "www.")) or "@" in sighting.value)
    if place.section == "indicators" and place.row and (place.in_list or not is_link):
        return Verdict(Weight.LISTED, "malicious", "it is listed among the report's indicators")
    if sighting.defanged and sighting.type in NETWORK:
        return Verdict(Weight.MARKED, "malicious", "the report defangs it")
    found = cue("malicious-before", place.before) or cue("malicious-after", place.after)
    if found:
        return _says(Weight.MARKED, "malicious", found)
    if place.row and not is_link:
        label = f"{place.row.text} | {place.column} | {place.caption.text}"
        if found := cue("malicious-note", label):
            return _says(Weight.MARKED, "malicious", found)
    if sighting.type in ON_HOST or is_link:
        return None
    if not is_live and (
        found := cue("malicious-nearby", f"{place.before[-120:]} {place.after[:60]}")
    ):
        return _says(Weight.NEARBY, "malicious", found)
    if place.in_list and sighting.type == "domain-name" and not sighting.implied:
        return Verdict(Weight.NEARBY, "malicious", "it is in a list of domains")
    return None


def _on_known_host(sighting: Sighting, verdict: Verdict, defangs: bool) -> Verdict:
    """A big site is never malicious as a whole, though one page or mailbox on it may be."""
    host = host_of(sighting.type, sighting.value)
    kind = known(host) if sighting.type in NETWORK else None
    if kind is None or verdict.role != "malicious":
        return verdict
    route = sighting.value.lower().partition(host)[2].strip("/") if sighting.type == "url" else ""
    is_marked = sighting.defanged or (not defangs and verdict.weight >= Weight.MARKED)
    if (
        sighting.type == "email-addr"
        and (kind == "hosting" or sighting.defanged)
        and kind != "government"
    ):
        return verdict
    if route and kind == "hosting" and route not in words("service-routes"):
        if is_marked or verdict.weight >= Weight.MARKED:
            return verdict
    if route and kind == "government" and is_marked and verdict.weight == Weight.LISTED:
        return verdict
    is_used = verdict.weight >= (Weight.MARKED if kind == "hosting" else Weight.LISTED)
    if sighting.defanged or is_used or kind == "lookup":
        return Verdict(
            verdict.weight, "abused-service", f"{host} is a legitimate, widely used host"
        )
    return Verdict(Weight.GUESS, "reference", f"{host} is a well-known site")


def _judge(sighting: Sighting, place: Place, defangs: bool) -> Verdict:
    verdict = (
        _by_nature(sighting, place)
        or _harmless(sighting, place)
        or _cited(sighting, place)
        or _accused(sighting, place, defangs)
    )
    if verdict is None:
        is_bare = sighting.type in NETWORK and address_type(host_of(sighting.type, sighting.value))
        if is_bare or sighting.type in HASHES or sighting.type == "cryptocurrency-wallet":
            verdict = Verdict(
                Weight.GUESS, "malicious", "nothing in the report says it is harmless"
            )
        else:
            verdict = Verdict(
                Weight.GUESS, "reference", "nothing in the report says it is malicious"
            )
    if (
        sighting.type == "autonomous-system"
        and verdict.role == "malicious"
        and verdict.weight < Weight.LISTED
    ):
        return Verdict(Weight.GUESS, "reference", "it is a provider's network, shared by many")
    return _on_known_host(sighting, verdict, defangs)


def _is_publishers(host: str, report: Report) -> bool:
    owner = parents(host)[-1].partition(".")[0].replace("-", "")
    names = re.findall(r"[a-z0-9]+", (report.publisher or "").lower().replace("-", ""))
    return len(owner) > 2 and any(owner == "".join(names[:count]) for count in (1, 2, 3))


def assign_roles(
    report: Report, sightings: Sequence[Sighting], places: Mapping[Span, Place]
) -> dict[Key, Verdict]:
    named = Counter(s.defanged for s in sightings if s.type in NETWORK and not s.implied)
    defangs = named[True] >= 2 and named[True] >= 0.2 * named.total()
    verdicts: dict[Key, Verdict] = {}
    owner = Verdict(Weight.GUESS, "reference", "")
    for sighting in sightings:
        verdict = _judge(sighting, places[sighting.span], defangs)
        if not sighting.implied:
            owner = verdict
        elif verdict.role == "malicious" or verdict.weight == Weight.GUESS:
            verdict = _on_known_host(sighting, owner, defangs)
        if sighting.type in NETWORK and verdict.role == "malicious" and not sighting.defanged:
            if _is_publishers(host_of(sighting.type, sighting.value), report):
                verdict = Verdict(Weight.CLEARED, "reference", "it is the publisher's own")
        earlier = verdicts.get(sighting.key)
        if earlier is None or (verdict.weight, verdict.role == "abused-service") > (
            earlier.weight,
            earlier.role == "abused-service",
        ):
            verdicts[sighting.key] = verdict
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
