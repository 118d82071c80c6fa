"""An adapted encoder on ONNX Runtime, and the one-off preparation of its weights."""

import hashlib
import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from threatloom.agents.embedded.base import HEAD_WIDTH, LINEAR_MAPS, EncoderPlan, read_base
from threatloom.agents.embedded.features import relative_positions
from threatloom.agents.embedded.words import Floats, Ints
from threatloom.hub import PublishedModel
from threatloom.inference import open_session
from threatloom.storage import cached_folder

log = logging.getLogger(__name__)
GRAPH, ADAPTER, EMBEDDINGS = "encoder.onnx", "adapter.safetensors", "embeddings.npy"


def runtime_weights(
    base: Mapping[str, Floats], adapter: Mapping[str, Floats], layers: int, int8: bool = True
) -> dict[str, NDArray[Any]]:
    """The base with the adapter merged and attention's scale folded in, as the graph reads it."""
    weights: dict[str, NDArray[Any]] = {k: v for k, v in base.items() if k != "embeddings"}
    scale = np.float32((3 * HEAD_WIDTH) ** -0.5)
    for layer in (f"layers.{number}" for number in range(layers)):
        weights[f"{layer}.position_queries"] = base[f"{layer}.position_queries"] * scale
        for name in (f"{layer}.{part}" for part in LINEAR_MAPS):
            matrix = base[f"{name}.weight"]
            if f"{name}.up" in adapter:
                up, down = (adapter[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
                matrix = matrix + up @ down
            if name.endswith("attend"):
                queries = np.where(np.arange(len(matrix)) < matrix.shape[1], scale, np.float32(1))
                matrix = matrix * queries[:, None]
                weights[f"{name}.bias"] = base[f"{name}.bias"] * queries
            if int8:
                weights[f"{name}.scale"] = steps = np.abs(matrix).max(1) / 127
                exact, matrix = matrix, np.round(matrix / steps[:, None]).astype(np.int8)
                # Most of rounding's harm is the same for every token, so the bias can undo it.
                lost = (exact - matrix * steps[:, None]) @ adapter[f"{name}.mean_input"]
                weights[f"{name}.bias"] = weights[f"{name}.bias"] + lost
            weights[f"{name}.weight"] = np.ascontiguousarray(matrix.T)
    return weights


def prepare(checkpoint: Path, trained: Path, layers: int, folder: Path, int8: bool = True) -> None:
    """Fill `folder` with all that `Encoder` needs, from a base checkpoint and our own files."""
    base = read_base(checkpoint, layers)
    np.save(folder / EMBEDDINGS, base.pop("embeddings").astype(np.float16))
    for name, array in runtime_weights(base, load_file(trained / ADAPTER), layers, int8).items():
        array.tofile(folder / name)
    shutil.copyfile(trained / GRAPH, folder / GRAPH)


def prepared_folder(model: PublishedModel, plan: EncoderPlan, trained: Path) -> Path:
    """The cache entry for one role's encoder, made on first use."""

    def build(folder: Path) -> None:
        checkpoint = model.fetch("model.safetensors")
        log.info("Preparing the %s (first run only)", trained.name)
        prepare(checkpoint, trained, plan.layers, folder)

    content = hashlib.sha256(model.revision.encode())
    for name in (GRAPH, ADAPTER):
        content.update((trained / name).read_bytes())
    return cached_folder(f"{trained.name}-{content.hexdigest()[:16]}", build)


class Encoder:
    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self._embeddings = np.load(folder / EMBEDDINGS, mmap_mode="r")
        self._session = open_session(folder / GRAPH, threads)

    def __call__(self, rows: Sequence[Ints]) -> list[Floats]:
        """States (batch, tokens, width), then attention (heads, batch, T, T) if it is watched."""
        tokens = np.zeros((len(rows), max(map(len, rows))), np.int64)
        padding = np.full(tokens.shape, -1e4, np.float32)
        for number, row in enumerate(rows):
            tokens[number, : len(row)], padding[number, : len(row)] = row, 0
        inputs = {"embeddings": self._embeddings[tokens].astype(np.float32), "padding": padding}
        inputs["positions"] = relative_positions(tokens.shape[1])
        return list(self._session.run(None, inputs))
