"""Every indicator in a text, refanged, in time linear in the text."""

from collections.abc import Iterable
from dataclasses import replace

from threatloom.graph import Span
from threatloom.indicators.addresses import find_addresses
from threatloom.indicators.artefacts import find_identifiers, find_paths
from threatloom.indicators.hashes import find_hashes
from threatloom.indicators.names import BROKEN, find_damaged, find_names, find_urls
from threatloom.indicators.refang import is_defanged, refang
from threatloom.indicators.sighting import ADDRESSES, HASHES, Sighting


def _outermost(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Of overlapping values the first and longest, with those that it implies."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda s: (s.span.start, -s.span.end, s.implied)):
        if not kept or sighting.span.start >= kept[-1].span.end:
            kept += [sighting] * (not sighting.implied)
        elif sighting.implied and sighting.span == kept[-1].span and not kept[-1].flaw:
            kept.append(sighting)
        elif sighting.type in HASHES and kept[-1].type == "file" and not sighting.flaw:
            is_its_name = kept[-1].value.lower().startswith(f"{sighting.value}.")
            kept[-1] = sighting if is_its_name else kept[-1]
    return kept


def _settled(sighting: Sighting, whole: set[str]) -> Sighting:
    """Overrule a doubt by what the rest of the report shows."""
    if sighting.flaw == BROKEN:
        broken = sighting.value
        cuts = [index for index, character in enumerate(broken) if character == "-"]
        readings = [broken, *(broken[:cut] + broken[cut + 1 :] for cut in cuts)]
        if value := next((reading for reading in readings if reading in whole), None):
            return replace(sighting, value=value, flaw="")
    if sighting.type in ADDRESSES and (sighting.defanged or sighting.value in whole):
        return replace(sighting, flaw="")
    return sighting


def find_indicators(text: str) -> list[Sighting]:
    """In order. Spans do not overlap, but an implied value has the span of the one before it."""
    plain = refang(text)

    def defanged(span: Span) -> bool:
        written = plain.original(span)
        return is_defanged(text[written.start : written.end])

    finders = find_urls, find_paths, find_addresses, find_identifiers, find_hashes
    found = [sighting for finder in finders for sighting in finder(plain.text)]
    found += [*find_damaged(plain.text, defanged), *find_names(plain.text, defanged)]
    sightings = [
        replace(sighting, span=plain.original(sighting.span), defanged=defanged(sighting.span))
        for sighting in _outermost(found)
    ]
    whole = {sighting.value for sighting in sightings if not sighting.flaw}
    return [_settled(sighting, whole) for sighting in sightings]
