"""The Public Suffix List, as its library ships it. Nothing is fetched."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@cache
def suffix_list() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, accept_encoded_idn=False)


def is_delegated(label: str) -> bool:
    """Whether a label is one of the internet's top-level domains."""
    return suffix_list().publicsuffix(f"name.{label}") is not None
