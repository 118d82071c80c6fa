"""The verifier's network and its loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from threatloom.agents.embedded.verifier import OUTCOMES
from threatloom.agents.embedded.words import Ints
from threatloom.training.embedded.deberta import Encoder

# For each outcome, the base model's nearest class: contradiction, entailment or neutral.
_NEAREST_CLASS = [1, 1, 1, 0, 2, 2]
_PRIOR = [0.0, -2.0, -2.0, -1.0, -2.0, 0.0]
SMOOTHING = 0.01


@dataclass(frozen=True)
class Judged:
    tokens: Ints
    outcomes: tuple[int, ...]  # any of these is right


class VerifierNetwork(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        width = encoder.embeddings.shape[1]
        self.encoder = encoder
        self.hidden, self.outcome = nn.Linear(width, width), nn.Linear(width, len(OUTCOMES))

    def start_from_inference_head(self, checkpoint: Path) -> None:
        """The base model already judges entailment; begin with its classifier, made less sure."""
        with safe_open(checkpoint, "pt") as base:
            self.hidden.weight.data = base.get_tensor("pooler.dense.weight").clone()
            self.hidden.bias.data = base.get_tensor("pooler.dense.bias").clone()
            self.outcome.weight.data = base.get_tensor("classifier.weight")[_NEAREST_CLASS] * 0.4
        self.outcome.bias.data = torch.tensor(_PRIOR)

    def scores(self, rows: Sequence[Ints]) -> Tensor:
        states, _ = self.encoder(rows)
        scores: Tensor = self.outcome(self.hidden(states[:, 0]).relu())
        return scores

    def forward(self, batch: Sequence[Judged]) -> dict[str, Tensor]:
        chances = self.scores([item.tokens for item in batch]).log_softmax(-1)
        wrong = np.array([[n not in i.outcomes for n in range(len(OUTCOMES))] for i in batch])
        right = chances.masked_fill(torch.from_numpy(wrong), -1e4).logsumexp(-1)
        return {"outcome": -(right + SMOOTHING * chances.mean(-1)).mean()}
