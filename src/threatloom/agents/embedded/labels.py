"""What the extractor's outputs stand for. All of it is plain words, none of it an ontology's."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from threatloom.agents.embedded.words import Floats

UNLIKELY = 0.12  # below this, the category says more than the hint
MODALITIES = ("asserted", "hedged", "denied")


class Style(NamedTuple):
    """Whose choice of facts to follow, as shares. The rest is the labelling guide's: every fact."""

    news: float = 0.0  # CTINexus's analysts': a story's main facts, with long names
    platform: float = 0.0  # what a platform holds: each deed given to the named thing


GUIDE = Style()


@dataclass(frozen=True)
class Labels:
    categories: list[str]
    hints: list[str]
    hint_categories: list[list[int]]  # for each hint, the categories that it was seen with
    meanings: list[str]
    small_words: list[str]
    word_pairs: list[str]  # for `Grammar`

    def best_hint(self, category: int, chances: Floats, context: str) -> str:
        """The likeliest hint that fits a category, or the category itself.

        What kind of malware something is counts as a claim, so `context` must have the word.
        """
        name, words = self.categories[category], context.casefold()
        for number in np.argsort(-chances)[:8]:
            hint = self.hints[int(number)]
            stated = name != "malware" or hint.split()[-1].casefold() in words
            if category in self.hint_categories[number] and chances[number] >= UNLIKELY and stated:
                return hint
        return name

    @classmethod
    def load(cls, path: Path) -> "Labels":
        return cls(**json.loads(path.read_text(encoding="utf-8")))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")
