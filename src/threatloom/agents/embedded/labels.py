"""What the extractor's outputs stand for. All of it is plain words, none of it an ontology's."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

MODALITIES = ("asserted", "hedged", "denied")


@dataclass(frozen=True)
class Labels:
    categories: list[str]
    hints: list[str]
    hint_categories: list[list[int]]  # for each hint, the categories that it was seen with
    meanings: list[str]
    small_words: list[str]

    @cached_property
    def fitting_hints(self) -> list[list[bool]]:
        """For each category, whether each hint fits it."""
        numbers = range(len(self.categories))
        return [[category in seen for seen in self.hint_categories] for category in numbers]

    @classmethod
    def load(cls, path: Path) -> "Labels":
        return cls(**json.loads(path.read_text(encoding="utf-8")))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")
