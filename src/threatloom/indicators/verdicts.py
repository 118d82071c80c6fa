"""What the words around one sighting say of its role."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import starmap

from threatloom.graph import Role
from threatloom.indicators.context import MASK, Place
from threatloom.indicators.hosts import address_type, host_of, is_private, is_throwaway, known
from threatloom.indicators.lexicon import cue, words
from threatloom.indicators.sighting import ADDRESSES, HASHES, NETWORK, ON_HOST, Sighting

_HEADLINE = re.compile(r"(?:[a-z]{2,20}-){3}[a-z]", re.IGNORECASE)
_SYSTEM_FOLDER = re.compile(
    r"(?i)(?:^|/s?bin/|(?:system32|syswow64|sysnative|windows|wbem|v\d[\d.]*|windir%|systemroot%)\\)"
    r"[^\\/]+$"
)
_CAPITALISED = re.compile(r"(?<![\w-])[A-Z][\w&-]{0,30}+(?: [A-Z][\w&-]{0,30}+){1,6}")
_DEFENCE = re.compile(r"(?i)\b(?:anti|counter)[- ]?(?:phishing|malware|ransomware|botnet|exploit)")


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
    value, reason = sighting.value, None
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
    return Verdict(Weight.CERTAIN, "reference", reason) if reason else None


def _caption(place: Place) -> str:
    """What introduces a row, unless the row speaks for itself or that is only the text above."""
    text = place.caption.text
    if place.row is None or cue("bad", place.row.text):
        return ""
    return text if not text.endswith(".") or cue("introduces", text) else ""


def _note(place: Place) -> str:
    return "" if place.row is None or place.row.text.count(MASK) > 4 else place.row.text


def _is_listed(place: Place) -> bool:
    return place.section == "indicators" and place.row is not None


def _is_address(sighting: Sighting) -> bool:
    return sighting.type in NETWORK and bool(address_type(host_of(sighting.type, sighting.value)))


def _route(sighting: Sighting) -> str:
    is_url = sighting.type == "url"
    return sighting.value.split("://", 1)[-1].partition("/")[2].strip("/") if is_url else ""


def _denied(place: Place) -> Verdict | None:
    """The report withdraws or denies an accusation. Denying one part in an attack weighs less."""
    note, caption = _note(place), _caption(place)
    around = f"{place.before}{MASK}{place.after} | {note} | {caption}"
    if not cue("denial", around):
        return None
    found = (
        cue("dismissed-before", place.before)
        or cue("dismissed-after", place.after)
        or cue("dismissed-note", f"{note} | {caption if len(caption.split()) <= 4 else ''}")
    )
    weight = Weight.CLEARED if found else Weight.DESCRIBED
    found = found or cue("denied-after", place.after)
    if not found and cue("accused-after", place.after):
        found = cue("denied-before", place.before)
    if not found and not cue("condition", around):
        found = cue("uncontacted-before", place.before)
    if not found or cue("accused-instead", place.after):
        return None
    return None if cue("undecided", around) else _says(weight, "reference", found)


def _cleared(sighting: Sighting, place: Place) -> Verdict | None:
    """The report calls the value harmless, or says that something else imitates it."""
    if sighting.type not in HASHES and (found := cue("imitated-before", place.before)):
        return _says(Weight.DESCRIBED if sighting.defanged else Weight.CLEARED, "reference", found)
    note, caption = _note(place), _caption(place)
    around = f"{place.before}{MASK}{place.after[:100]} {note} {caption}"
    is_hijacked = cue("hijacked", around)
    is_content = _route(sighting) or (sighting.type == "email-addr" and place.row)
    is_hosted = _route(sighting) and known(host_of("url", sighting.value)) == "hosting"
    if is_content and (is_hijacked or (is_hosted and sighting.defanged)):
        return None  # the site may be innocent, but this page or sender is not
    found = cue("harmless-after", place.after)
    for name, text in (
        ("harmless-before", place.before[-90:]),
        ("harmless-note", note),
        ("harmless-note", place.column),
        ("harmless-caption", caption),
    ):
        found = found or (None if cue("pretence", text) else cue(name, text))
    if found and not (cue("false-alarm", found) and cue("undecided", around)):
        is_used = sighting.type in NETWORK and (is_hijacked or cue("use", around))
        return _says(Weight.CLEARED, "abused-service" if is_used else "reference", found)
    if sighting.type in ADDRESSES and (found := cue("sinkhole", around)):
        return _says(Weight.CLEARED, "reference", found)
    return None


def _wronged(sighting: Sighting, place: Place) -> Verdict | None:
    """The value is a victim's, or someone else's that the attacker only used."""
    if sighting.type not in NETWORK:
        return None
    note, caption = _note(place), _caption(place)
    labels = ("victim-label", place.column), ("victim-label", caption), ("victim-note", note)
    if found := next(filter(None, starmap(cue, labels)), None):
        return _says(Weight.CLEARED, "victim", found)
    hijacked = cue("hijacked", f"{place.before[-120:]}{MASK}{place.after[:60]} {note} {caption}")
    if hijacked and sighting.implied and not _is_address(sighting):
        return _says(Weight.DESCRIBED, "abused-service", hijacked)
    if _is_listed(place) or (hijacked and _route(sighting)):
        return None
    found = cue("victim-before", place.before) or cue("victim-after", place.after)
    if sighting.type == "email-addr":
        found = found or cue("recipient-before", place.before)
    if found:
        return _says(Weight.DESCRIBED, "victim", found)
    found = cue("hijacked-before", place.before) or cue("hijacked-after", place.after)
    if not cue("malicious-before", place.before):
        found = found or cue("probe", f"{place.before[-120:]}{MASK}{place.after[:80]} {caption}")
    return _says(Weight.DESCRIBED, "abused-service", found) if found else None


def _cited(sighting: Sighting, place: Place) -> Verdict | None:
    if sighting.defanged or sighting.type not in NETWORK or _is_address(sighting):
        return None
    if place.section == "references":
        return Verdict(Weight.NEARBY, "reference", "it is among the report's references")
    if place.before.endswith("]("):
        return Verdict(Weight.NEARBY, "reference", "it is the target of a link")
    if cue("malicious-before", place.before):
        return None
    if found := cue("citation-before", place.before) or cue("citation-caption", _caption(place)):
        return _says(Weight.NEARBY, "reference", found)
    if _HEADLINE.search(_route(sighting)) and not (_is_listed(place) and place.in_list):
        return Verdict(Weight.NEARBY, "reference", "it is a live link to an article")
    return None


def _accused(sighting: Sighting, place: Place, defangs: bool) -> Verdict | None:
    """What the report holds against the value."""
    # A report that defangs its indicators leaves its links, its own site and its address live.
    is_named = sighting.type in NETWORK and not _is_address(sighting)
    is_live = is_named and defangs and not sighting.defanged
    is_link = is_live and (sighting.value.startswith(("https:", "www.")) or "@" in sighting.value)
    if _is_listed(place) and (place.in_list or not is_link):
        return Verdict(Weight.LISTED, "malicious", "it is listed among the report's indicators")
    if sighting.defanged and sighting.type in NETWORK:
        return Verdict(Weight.MARKED, "malicious", "the report defangs it")
    found = cue("malicious-before", place.before) or cue("malicious-after", place.after)
    if place.row and not is_link:
        label = f"{place.row.text} | {place.column} | {_caption(place)}"
        found = found or cue(
            "planted-note" if sighting.type in ON_HOST else "malicious-note", label
        )
    if found:
        return _says(Weight.MARKED, "malicious", found)
    if sighting.type in ON_HOST or is_link:
        return None
    nearby = f"{place.before[-120:]} {place.after[:60]}"
    if not is_live and (found := cue("malicious-nearby", nearby)):
        return _says(Weight.NEARBY, "malicious", found)
    if place.in_list and sighting.type == "domain-name" and not sighting.implied:
        return Verdict(Weight.NEARBY, "malicious", "it is in a list of domains")
    return None


def _presumed(sighting: Sighting) -> Verdict:
    """Reports cite sites and name files for many reasons, but seldom an address or a hash."""
    if _is_address(sighting) or sighting.type in HASHES | {"cryptocurrency-wallet"}:
        return Verdict(Weight.GUESS, "malicious", "nothing in the report says it is harmless")
    if sighting.type in NETWORK and is_throwaway(host_of(sighting.type, sighting.value)):
        return Verdict(Weight.GUESS, "malicious", "it is a hidden service or a dynamic DNS name")
    return Verdict(Weight.GUESS, "reference", "nothing in the report says it is malicious")


def on_known_host(sighting: Sighting, verdict: Verdict) -> Verdict:
    """A big site is never malicious as a whole, though one page or mailbox on it may be."""
    host, route = host_of(sighting.type, sighting.value), _route(sighting)
    kind = known(host) if sighting.type in NETWORK else None
    if kind is None or verdict.role != "malicious":
        return verdict
    is_mailbox = sighting.type == "email-addr" and kind != "government"
    if is_mailbox and (kind == "hosting" or sighting.defanged):
        return verdict
    is_used = sighting.defanged or (kind == "hosting" and verdict.weight >= Weight.MARKED)
    can_host = kind == "hosting" or (kind == "government" and verdict.weight == Weight.LISTED)
    if is_used and can_host and route and route.lower() not in words("service-routes"):
        return verdict
    if is_used or kind == "lookup" or (kind == "hosting" and verdict.weight and not route):
        return Verdict(verdict.weight, "abused-service", f"{host} is a legitimate site or service")
    return Verdict(Weight.GUESS, "reference", f"{host} is a well-known site")


def _unnamed(text: str) -> str:
    """With a plain word for each name like "Ransomware Task Force", and for "anti-malware"."""

    def plain(run: re.Match[str]) -> str:
        ending = cue("organisation-ending", run[0].partition(" ")[2])
        return f"organisation{run[0].lower().rpartition(ending)[2]}" if ending else run[0]

    return _DEFENCE.sub("defence", _CAPITALISED.sub(plain, text))


def _without_names(place: Place) -> Place:
    return replace(
        place,
        before=_unnamed(place.before),
        after=_unnamed(place.after),
        row=place.row and replace(place.row, text=_unnamed(place.row.text)),
        caption=replace(place.caption, text=_unnamed(place.caption.text)),
    )


def judge(sighting: Sighting, place: Place, defangs: bool) -> Verdict:
    """`defangs` says that the report is in the habit of defanging its indicators."""
    unnamed = _without_names(place)
    spoken_for = _denied(place), _cleared(sighting, place)
    verdict = (
        _by_nature(sighting, place)
        or max(filter(None, spoken_for), key=lambda verdict: verdict.weight, default=None)
        or _wronged(sighting, place)
        or _cited(sighting, unnamed)
        or _accused(sighting, unnamed, defangs)
        or _presumed(sighting)
    )
    if sighting.type == "autonomous-system" and verdict.weight < Weight.LISTED:
        return Verdict(Weight.GUESS, "reference", "it is a provider's network, shared by many")
    return on_known_host(sighting, verdict)
