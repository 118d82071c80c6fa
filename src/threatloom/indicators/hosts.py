"""What is known of a host name or an address without any report."""

import ipaddress
from functools import lru_cache
from typing import Literal

from threatloom.indicators.lexicon import words
from threatloom.read.suffixes import is_delegated, suffix_list

# hosting: anyone can put content there. lookup: answers anyone. publisher: its pages are its own.
Known = Literal["hosting", "lookup", "publisher", "government"]
_KINDS: tuple[Known, ...] = ("hosting", "lookup", "publisher")
# Not `ipaddress`'s is_private, which covers the ranges that stand for public addresses in examples.
_PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3", "::/127", "fc00::/7", "fe80::/10"),
        "ff00::/8",
    )
]


def is_tld(label: str) -> bool:
    if label in words("tlds") or label in words("private-tlds") or label.startswith("xn--"):
        return True
    return is_delegated(label)


def is_public_suffix(host: str) -> bool:
    """Such as co.uk or duckdns.org: each name under it has its own owner."""
    return (
        host in words("tenant-hosts")
        or host in words("throwaway-hosts")
        or bool(suffix_list().is_public(host))
    )


def host_of(type_: str, value: str) -> str:
    """The domain or address in a URL or an e-mail address; other values as they are."""
    if type_ == "url":
        value = value.split("://", 1)[-1] if "://" in value[:12] else value
        for mark in "/?#":
            value = value.partition(mark)[0]
        value = value.rpartition("@")[2]
        return (
            value[1:].partition("]")[0] if value[:1] == "[" else value.partition(":")[0]
        ).lower()
    return value.rpartition("@")[2].lower()


def parents(host: str) -> list[str]:
    """A host and the domains above it that have the same owner."""
    labels = host.split(".")
    found = [host]
    for start in range(1, len(labels) - 1):
        if is_public_suffix(parent := ".".join(labels[start:])):
            break
        found.append(parent)
    return found


def is_throwaway(host: str) -> bool:
    return parents(host)[-1].partition(".")[2] in words("throwaway-hosts")


def address_type(host: str) -> str | None:
    try:
        return f"ipv{ipaddress.ip_network(host, strict=False).version}-addr"
    except ValueError:
        return None


def is_private(host: str) -> bool:
    if address_type(host) is None:
        return host.rpartition(".")[2] in words("private-tlds")
    address = ipaddress.ip_network(host, strict=False).network_address
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in _PRIVATE)


@lru_cache(maxsize=4096)
def known(host: str) -> Known | None:
    for name in parents(host):
        if kind := next((kind for kind in _KINDS if name in words(f"{kind}-hosts")), None):
            return kind
    if is_public_suffix(host.removeprefix("www.")):
        return "hosting"
    *_, second, last = ["", *host.split(".")]
    if last in ("gov", "mil") or (len(last) == 2 and second in ("gov", "gouv", "gob", "go", "mil")):
        return (
            "government" if last in ("gov", "mil") or is_public_suffix(f"{second}.{last}") else None
        )
    return None
