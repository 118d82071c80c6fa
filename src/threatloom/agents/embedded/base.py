"""The published base models: which files they are, and their weights under our names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from threatloom.agents.embedded.words import Floats

HEAD_WIDTH = 64
EPSILON = 1e-7
LINEAR_MAPS = ("attend", "merge", "widen", "narrow")
_PUBLISHED_NAMES = {
    "merge": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm2": "output.LayerNorm",
}


@dataclass(frozen=True)
class EncoderPlan:
    """How a role uses its base model."""

    layers: int  # the lowest ones; the rest are not run
    frozen: int  # the lowest ones have no adapter
    rank: int
    read: tuple[int, ...]  # layers whose states the heads read
    watched: tuple[int, ...] = ()  # layers whose attention the heads read


def read_base(path: Path, layers: int) -> dict[str, Floats]:
    """Read a DeBERTa-v3 checkpoint, working out all that does not depend on the text."""
    with safe_open(path, "numpy") as checkpoint:

        def get(name: str) -> Floats:
            return np.asarray(checkpoint.get_tensor(f"deberta.{name}"), np.float32)

        def normalised(table: str, norm: str) -> Floats:
            rows = get(table)
            rows -= rows.mean(-1, keepdims=True)
            rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1] + EPSILON)[:, None]
            rows *= get(f"{norm}.weight")
            rows += get(f"{norm}.bias")
            return rows

        words = normalised("embeddings.word_embeddings.weight", "embeddings.LayerNorm")
        weights = {"embeddings": words}
        offsets = normalised("encoder.rel_embeddings.weight", "encoder.LayerNorm")
        for number in range(layers):
            ours, theirs = f"layers.{number}", f"encoder.layer.{number}"
            attention = f"{theirs}.attention.self"
            for part in ("weight", "bias"):
                weights[f"{ours}.attend.{part}"] = np.concatenate(
                    [get(f"{attention}.{kind}_proj.{part}") for kind in ("query", "key", "value")]
                )
                for name, published in _PUBLISHED_NAMES.items():
                    weights[f"{ours}.{name}.{part}"] = get(f"{theirs}.{published}.{part}")
            for name, kind in (("position_keys", "key"), ("position_queries", "query")):
                table = offsets @ get(f"{attention}.{kind}_proj.weight").T
                table += get(f"{attention}.{kind}_proj.bias")
                by_head = table.reshape(len(table), -1, HEAD_WIDTH).transpose(1, 0, 2)
                weights[f"{ours}.{name}"] = np.ascontiguousarray(by_head)
    return weights
