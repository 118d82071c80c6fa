"""Which sort of thing an entity is, from the extractor's plain words."""

import re
from functools import cache

from threatloom.graph import Entity
from threatloom.knowledge.wording import word_lists


def kind_of(entity: Entity) -> str | None:
    """A table's name in kinds.toml; "other" if it fits none; None if the extractor did not say."""
    if entity.indicator and entity.indicator.type != "file":
        return "other"
    return _kind(entity.category.lower(), entity.hint.lower())


@cache
def _kind(category: str, hint: str) -> str | None:
    kinds = word_lists("kinds")
    for kind, words in kinds.items():
        if category in words["categories"]:
            return kind
    # The last word is the head: a "ransomware gang" is an actor, and a "malware analyst" neither.
    described = re.findall(r"[a-z]+", category or hint)
    if not described:
        return None
    heads = {described[-1], described[-1].removesuffix("s")}
    return next((kind for kind, words in kinds.items() if heads & set(words["heads"])), "other")
