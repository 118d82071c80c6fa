"""The technique model: a sparse linear scorer for each technique, and one calibration for all."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from threatloom.knowledge.features import located_features

WEIGHTS = Path(__file__).with_name("data") / "techniques.safetensors"
# Added to a sentence's squared length, so that a heading of three words is not a strong signal.
# Cross-validated sentence precision (AP) rose from 54 to 58 with it.
LENGTH_DAMPING = 20.0
FAINT = -0.8  # a margin below this is no sign at all; the scorers aim at -1 for "absent"
_BEST_SENTENCES = 3


class Sign(NamedTuple):
    """One sentence's sign of one technique."""

    technique: str
    margin: float
    offset: int  # of the word that counts most towards it


@dataclass(frozen=True, eq=False)
class TechniqueModel:
    """Weights are stored by feature: those of `hashes[i]` lie at `starts[i]:starts[i + 1]`."""

    techniques: NDArray[np.uint32]  # T1566.001 is 1566001
    biases: NDArray[np.float32]
    hashes: NDArray[np.uint32]  # sorted
    scales: NDArray[np.float16]
    starts: NDArray[np.int32]
    columns: NDArray[np.uint16]
    weights: NDArray[np.float16]
    calibration: NDArray[np.float32]  # logistic weights over `best_margins`, then the intercept

    @classmethod
    def load(cls, path: Path) -> "TechniqueModel":
        return cls(**load_file(path))

    def to_bytes(self) -> bytes:
        return save({field.name: getattr(self, field.name) for field in fields(self)})

    def signs(self, sentence: str) -> list[Sign]:
        """The techniques of which the sentence shows more than a faint sign."""
        located = dict(located_features(sentence))
        hashes = np.fromiter(located, np.uint32, len(located))
        rows = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[rows] == hashes
        rows, offsets = rows[known], np.fromiter(located.values(), int, len(located))[known]
        values = self.scales[rows].astype(np.float32)
        values /= np.sqrt(values @ values + LENGTH_DAMPING)
        first, sizes = self.starts[rows], self.starts[rows + 1] - self.starts[rows]
        places = np.arange(sizes.sum()) + np.repeat(first - (sizes.cumsum() - sizes), sizes)
        columns, shares = self.columns[places], self.weights[places] * np.repeat(values, sizes)
        margins = self.biases + np.bincount(columns, shares, len(self.biases))
        share_offsets, signs = np.repeat(offsets, sizes), []
        for column in np.flatnonzero(margins > FAINT):
            if (own := columns == column).any():
                offset = int(np.bincount(share_offsets[own], shares[own]).argmax())
                technique = technique_id(int(self.techniques[column]))
                signs.append(Sign(technique, float(margins[column]), offset))
        return signs

    def confidence(self, margins: Sequence[float]) -> float:
        """The chance that the training data's labellers would list a technique with these signs."""
        odds = np.exp(self.calibration @ [*best_margins(margins), 1])
        return round(float(odds / (1 + odds)), 3)


def best_margins(margins: Sequence[float]) -> list[float]:
    """What the calibration sees of a report: a technique's best few sentences."""
    return sorted([*margins, *[FAINT] * _BEST_SENTENCES], reverse=True)[:_BEST_SENTENCES]


def technique_number(id_: str) -> int:
    parent, _, child = id_.removeprefix("T").partition(".")
    return int(parent) * 1000 + int(child or 0)


def technique_id(number: int) -> str:
    parent, child = divmod(number, 1000)
    return f"T{parent:04}.{child:03}" if child else f"T{parent:04}"


@cache
def shipped_model() -> TechniqueModel:
    return TechniqueModel.load(WEIGHTS)
