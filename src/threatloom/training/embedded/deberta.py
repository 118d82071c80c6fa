"""DeBERTa-v3 with a low-rank adapter, giving its attention as well as its states.

The adapter leaves the relative-position projections alone, so they are constants. Weight names
are those of `agents.embedded.base.read_base`.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from threatloom.agents.embedded.base import EPSILON, HEAD_WIDTH, EncoderPlan
from threatloom.agents.embedded.features import relative_positions
from threatloom.agents.embedded.words import Floats, Ints
from threatloom.training.embedded.fitting import stacked

Weights = Mapping[str, Floats]
DROPOUT = 0.1


class Adapted(nn.Module):
    """A frozen linear map plus a trained low-rank one."""

    def __init__(self, base: Weights, name: str, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = (
            torch.tensor(base[f"{name}.{part}"], dtype=dtype) for part in ("weight", "bias")
        )
        outputs, inputs = self.weight.shape
        self.rank = rank
        if rank:
            self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
            self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        y = functional.linear(x, self.weight, self.bias)
        if self.rank:
            y = y.addmm_(functional.linear(x, self.down.to(x.dtype)), self.up.to(x.dtype).T)
        return y


def _skewed(scores: Tensor) -> Tensor:
    """Turn scores by offset (…, T, 2T) into scores by position (…, T, T)."""
    length = scores.shape[-2]
    flat = scores.flatten(-2)[..., length - 1 : -1]
    return flat.reshape(*scores.shape[:-1], 2 * length - 1)[..., :length]


class Layer(nn.Module):
    def __init__(self, base: Weights, name: str, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.attend, self.merge, self.widen, self.narrow = (
            Adapted(base, f"{name}.{part}", rank, dtype)
            for part in ("attend", "merge", "widen", "narrow")
        )
        self.norms = [
            [torch.tensor(base[f"{name}.{norm}.{part}"]) for part in ("weight", "bias")]
            for norm in ("norm1", "norm2")
        ]
        self.position_keys, self.position_queries = (
            torch.tensor(base[f"{name}.{part}"], dtype=dtype)
            for part in ("position_keys", "position_queries")
        )
        self.drop = nn.Dropout(DROPOUT)

    def forward(self, x: Tensor, padding: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        batch, length = padding.shape
        heads = x.shape[-1] // HEAD_WIDTH
        parts = self.attend(x).view(batch, length, 3, heads, HEAD_WIDTH).permute(2, 3, 0, 1, 4)
        query, key, value = parts.contiguous().unbind()
        scale = (3 * HEAD_WIDTH) ** -0.5

        def by_offset(content: Tensor, table: Tensor) -> Tensor:
            scores = content.flatten(1, 2) @ (table * scale).transpose(1, 2)
            return _skewed(scores.view(heads, batch, length, 2 * length))

        scores = (query * scale) @ key.transpose(2, 3) + padding[None, :, None, :]
        scores = scores + by_offset(query, self.position_keys[:, positions.flip(0)[1:]])
        scores = scores + by_offset(key, self.position_queries[:, positions[1:]]).transpose(2, 3)
        attention = scores.softmax(-1)
        mixed = (attention @ value).permute(1, 2, 0, 3).reshape(x.shape)
        x = self._norm(0, x + self.drop(self.merge(mixed)))
        return self._norm(1, x + self.drop(self.narrow(functional.gelu(self.widen(x))))), attention

    def _norm(self, number: int, x: Tensor) -> Tensor:
        weight, bias = self.norms[number]
        return functional.layer_norm(x, x.shape[-1:], weight, bias, EPSILON)


class Encoder(nn.Module):
    def __init__(self, base: Weights, plan: EncoderPlan, dtype: torch.dtype) -> None:
        super().__init__()
        self.plan, self.dtype = plan, dtype
        self.embeddings = torch.tensor(base["embeddings"])
        self.layers = nn.ModuleList(
            Layer(base, f"layers.{n}", plan.rank if n >= plan.frozen else 0, dtype)
            for n in range(plan.layers)
        )

    def forward(self, rows: Sequence[Ints]) -> tuple[Tensor, list[Tensor]]:
        """States (batch, tokens, width) and the watched layers' attention (heads, batch, T, T)."""
        length = -(-max(map(len, rows)) // 8) * 8  # few shapes, so that kernels are reused
        tokens = torch.from_numpy(stacked(rows, (length,)))
        padding = (tokens == 0).to(self.dtype) * -1e4
        positions = torch.from_numpy(relative_positions(length))
        x, states, watched = self.embeddings[tokens.flatten()], [], []
        for number, layer in enumerate(self.layers):
            x, attention = layer(x, padding, positions)
            if number in self.plan.read:
                states.append(x)
            if number in self.plan.watched:
                watched.append(attention)
        return torch.cat(states, -1).view(len(rows), length, -1), watched
