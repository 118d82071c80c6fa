"""Sentence embeddings: MiniLM on ONNX Runtime."""

import logging
import shutil
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threatloom.graph import content_id
from threatloom.hub import PublishedModel
from threatloom.storage import cached_folder

Vectors = NDArray[np.float32]

MINILM = PublishedModel(  # sentence-transformers/all-MiniLM-L6-v2, as ONNX with int8 weights
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
    },
)
MODELS = (MINILM,)
WIDTH = 384
MAX_TOKENS = 128  # the length that the model was trained on
REMEMBERED = 20_000  # texts, which take 30 MB
WORTH_A_NOTICE = 1_000  # texts, which take some seconds

log = logging.getLogger(__name__)
_Key = tuple[str, str, tuple[tuple[str, str], ...]]  # a model, in a form that can be hashed
_stored: dict[tuple[_Key, str], Vectors] = {}


def embed(texts: Sequence[str], model: PublishedModel = MINILM) -> Vectors:
    """A unit vector for each text, which does not depend on the other texts."""
    key = _key(model)
    rows = [_stored[key, text] if (key, text) in _stored else _vector(text, key) for text in texts]
    return np.array(rows, np.float32).reshape(-1, WIDTH)


def embed_once(texts: Sequence[str], model: PublishedModel = MINILM) -> Vectors:
    """As `embed`, for a fixed list. It is kept in the cache, and `embed` then knows its texts."""

    def build(folder: Path) -> None:
        if len(texts) > WORTH_A_NOTICE:
            log.info("Embedding %d names and descriptions (first run only)", len(texts))
        np.save(folder / "vectors.npy", embed(texts, model))

    name = content_id("vectors", model.revision, *texts)
    path = cached_folder(f"embeddings/{name}", build) / "vectors.npy"
    vectors: Vectors = np.asarray(np.load(path, mmap_mode="r" if texts else None))
    key = _key(model)
    _stored.update(zip(((key, text) for text in texts), vectors, strict=True))
    return vectors


def _key(model: PublishedModel) -> _Key:
    return model.name, model.revision, tuple(model.sha256.items())


@lru_cache(REMEMBERED)
def _vector(text: str, key: _Key) -> Vectors:
    # One text a run: dynamic int8 scales its activations by whatever else is in the batch.
    tokenizer, session = _encoder(key)
    ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    mean: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
    return mean / np.float32(np.linalg.norm(mean))


@cache
def _encoder(key: _Key) -> tuple[Any, Any]:
    from tokenizers import Tokenizer

    from threatloom.inference import open_session

    model = PublishedModel(key[0], key[1], dict(key[2]))

    def build(folder: Path) -> None:
        for file in model.sha256:
            name = "model.onnx" if file.endswith(".onnx") else file
            shutil.copyfile(model.fetch(file), folder / name)

    folder = cached_folder(f"embedding-{model.revision[:12]}", build)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(length=None)  # the file asks for a fixed length
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, open_session(folder / "model.onnx")
