"""IP addresses, networks and ranges, told apart from version numbers."""

import ipaddress
import re
from collections.abc import Iterator

from threatloom.graph import Span
from threatloom.indicators.hosts import address_type
from threatloom.indicators.lexicon import cue, is_function_word
from threatloom.indicators.sighting import Sighting, line_around, stands_alone

_QUAD = r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}"
_IPV4 = re.compile(
    rf"(?<![\d_])(?<!\d\.)(?P<first>{_QUAD})"
    rf"(?:/(?P<bits>[12]?\d|3[012])(?![\w/]|\.\w)"
    rf"|(?: ?[-–] ?| to | through )(?P<last>{_QUAD})|[-–](?P<octet>\d{{1,3}})(?![\w-]))?"
    r"(?![\d_]|\.\d|[a-z]|\.(?:in-addr|[a-z]+\.[a-z]{2}))",
    re.ASCII,
)
_IPV6 = re.compile(
    r"(?<![\w:.])(?:[0-9a-f]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4})(?:/\d{1,3})?"
    r"(?!\w|:\w)",
    re.IGNORECASE | re.ASCII,
)
_MOST_BLOCKS = 16


def _address(written: str) -> ipaddress.IPv4Address | None:
    """Logs pad octets with zeros."""
    octets = [int(octet) for octet in written.split(".")]
    return ipaddress.IPv4Address(bytes(octets)) if max(octets) < 256 else None


def _is_version(value: str, before: str, after: str) -> bool:
    if cue("version-before", before) or re.search(r"(?:[A-Za-z]{3}/|[a-z]-|[vV])$", before):
        return True
    octets = [int(octet) for octet in value.split(".")]
    if octets[3] == 0 and octets[0] < 10 and octets[1] < 10 and any(octets):
        return True
    if len(set(octets)) == 1 or stands_alone(before, after) or re.match(r":\d", after):
        return False
    if cue("address-nearby", f"{before[-50:]} § {after[:30]}"):
        return False
    follows_name = re.search(r"\b[A-Z][A-Za-z]+ $", before) and not is_function_word(
        before.split()[-1]
    )
    if follows_name and octets[0] < 13 and octets[1] < 13:
        return True
    if cue("version-nearby", f"{before} § {after}") and octets[0] < 30 and octets[1] < 30:
        return True
    return octets[0] < 10 and octets[1] < 10 and octets[2] < 30 and octets[3] < 30


def _range(match: re.Match[str], first: ipaddress.IPv4Address) -> list[Sighting]:
    """Its last address, and the networks that cover it."""
    span = Span(*match.span())
    written = match["last"] or f"{match['first'].rpartition('.')[0]}.{match['octet']}"
    if (last := _address(written)) is None:
        return []
    is_range = 0 < int(last) - int(first) < 1 << 16 and " to " not in match[0]
    found = [Sighting(span, "ipv4-addr", str(last), implied=True)] * bool(is_range or match["last"])
    blocks = list(ipaddress.summarize_address_range(first, last)) if is_range else []
    for block in blocks if len(blocks) <= _MOST_BLOCKS else ():
        found.append(Sighting(span, "ipv4-addr", str(block).removesuffix("/32"), implied=True))
    return found


def find_addresses(text: str) -> Iterator[Sighting]:
    for match in _IPV6.finditer(text):
        value = match[0].lower()
        groups = [group for group in value.partition("/")[0].split(":") if group]
        # Not "Face::add", a time, or eight bytes of a key's fingerprint.
        is_likely = any(len(group) > 2 for group in groups) and re.search(r"\d", value)
        if (is_likely or value == "::1") and address_type(value):
            yield Sighting(Span(*match.span()), "ipv6-addr", value)
    for match in _IPV4.finditer(text):
        if (first := _address(match["first"])) is None:
            continue
        value = f"{first}/{match['bits']}" if match["bits"] else str(first)
        rest = _range(match, first) if match["last"] or match["octet"] else []
        is_pair = len(rest) == 1  # "from a to b": two addresses, each with its own words around it
        span = Span(
            match.start(),
            match.end("first") if is_pair or (match["octet"] and not rest) else match.end(),
        )
        is_version = not match["bits"] and _is_version(str(first), *line_around(text, span))
        flaw = "it reads as a version or section number" * is_version
        yield Sighting(span, "ipv4-addr", value, flaw)
        if is_pair:
            yield Sighting(Span(*match.span("last")), "ipv4-addr", rest[0].value, flaw)
        elif not flaw:
            yield from rest
