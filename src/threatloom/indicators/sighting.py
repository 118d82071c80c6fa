"""One appearance of a value in a text."""

from dataclasses import dataclass

from threatloom.graph import Span

HASH_TYPES = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
HASHES = frozenset(HASH_TYPES.values())
ADDRESSES = frozenset({"ipv4-addr", "ipv6-addr"})
NETWORK = ADDRESSES | {"domain-name", "url", "email-addr"}
ON_HOST = frozenset({"file", "directory", "windows-registry-key"})
DAMAGED = "a character of it is damaged"


@dataclass(frozen=True)
class Sighting:
    span: Span
    type: str
    value: str
    flaw: str = ""  # why it looks like an indicator but cannot be taken for one
    defanged: bool = False
    implied: bool = False  # a URL's host or a range's block, which shares its span

    @property
    def key(self) -> tuple[str, str]:
        """Windows ignores case; a URL's path and a wallet do not."""
        return self.type, self.value.casefold() if self.type in ON_HOST else self.value


def line_around(text: str, span: Span, reach: int = 80) -> tuple[str, str]:
    """What comes before and after a span on its line."""
    before = text[max(0, span.start - reach) : span.start].rpartition("\n")[2]
    return before, text[span.end : span.end + reach].partition("\n")[0]


def stands_alone(before: str, after: str) -> bool:
    """Whether a value has a line or a table cell to itself."""
    cell = before.replace("\t", "|").rpartition("|")[2] + after.replace("\t", "|").partition("|")[0]
    return not any(map(str.isalpha, cell))
