"""How alike two texts are, by the sentence model that TACTIC-KG's scorer uses.

The metric's threshold belongs to this model at full precision, so the smaller, quantised one in
`threatloom.embedding` cannot stand in for it. The texts are short, and NumPy is fast enough.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from threatloom.hub import PublishedModel

Matrix = NDArray[np.float32]

SCORING_MODEL = PublishedModel(
    "sentence-transformers/all-MiniLM-L12-v2",
    "a50ef00143b4d5391434df20ae11632588ac25be",
    {
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        "model.safetensors": "d2d541e5f101695ae495eacd867a8d025ecfe8f9674fb23aa6cf93cdb60a5542",
    },
)
_LAYERS, _HEADS, _WIDTH, _MAX_TOKENS = 12, 12, 384, 128
_BATCH = 64
_ERF = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)  # Abramowitz 7.1.26


def cosines(rows: Sequence[str], columns: Sequence[str]) -> Matrix:
    encoder = _encoder()
    return encoder.vectors(rows) @ encoder.vectors(columns).T


class _Encoder:
    """BERT with mean pooling. A batch's tokens lie end to end, so nothing is padded."""

    def __init__(self) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        self.weights: dict[str, Matrix] = load_file(SCORING_MODEL.fetch("model.safetensors"))
        self.tokenizer = Tokenizer.from_file(str(SCORING_MODEL.fetch("tokenizer.json")))
        self.tokenizer.enable_padding(length=None)  # the file asks for a fixed length
        self.tokenizer.enable_truncation(_MAX_TOKENS)
        self.known: dict[str, Matrix] = {}

    def vectors(self, texts: Sequence[str]) -> Matrix:
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            self.known.update(zip(batch, self._encode(batch), strict=True))
        return np.array([self.known[text] for text in texts], np.float32).reshape(-1, _WIDTH)

    def _encode(self, texts: Sequence[str]) -> list[Matrix]:
        ids = [self.tokenizer.encode(t.encode(errors="replace").decode()).ids for t in texts]
        parts = [slice(a, b) for a, b in pairwise(np.cumsum([0, *map(len, ids)]))]
        lookups = {
            "word": np.concatenate(ids),
            "position": np.concatenate([np.arange(len(row)) for row in ids]),
            "token_type": np.zeros(1, int),
        }
        tables = (self.weights[f"embeddings.{n}_embeddings.weight"][i] for n, i in lookups.items())
        states = self._normalised("embeddings", sum(tables, np.zeros(1, np.float32)))
        for number in range(_LAYERS):
            states = self._layer(f"encoder.layer.{number}", states, parts)
        means = [states[part].mean(axis=0) for part in parts]
        return [mean / np.linalg.norm(mean) for mean in means]

    def _layer(self, name: str, states: Matrix, parts: Sequence[slice]) -> Matrix:
        q, k, v = (
            self._linear(f"{name}.attention.self.{role}", states)
            for role in ("query", "key", "value")
        )
        attended = np.concatenate([_attend(q[part], k[part], v[part]) for part in parts])
        states = self._residual(f"{name}.attention.output", attended, states)
        widened = _gelu(self._linear(f"{name}.intermediate.dense", states))
        return self._residual(f"{name}.output", widened, states)

    def _residual(self, name: str, update: Matrix, states: Matrix) -> Matrix:
        return self._normalised(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, states: Matrix) -> Matrix:
        return states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _normalised(self, name: str, states: Matrix) -> Matrix:
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        centred = states - states.mean(axis=1, keepdims=True)
        scaled: Matrix = centred / centred.std(axis=1, keepdims=True) * gain + bias
        return scaled


def _attend(*projections: Matrix) -> Matrix:
    query, key, value = (p.reshape(len(p), _HEADS, -1).transpose(1, 0, 2) for p in projections)
    logits = query @ key.transpose(0, 2, 1) * (_WIDTH // _HEADS) ** -0.5
    shares = np.exp(logits - logits.max(axis=2, keepdims=True))
    mixed: Matrix = shares @ value / shares.sum(axis=2, keepdims=True)
    return mixed.transpose(1, 0, 2).reshape(-1, _WIDTH)


def _gelu(x: Matrix) -> Matrix:
    size = np.abs(x)
    t = 1 / (1 + 0.3275911 * 2**-0.5 * size)
    series = np.zeros_like(x)
    for coefficient in _ERF:
        series += coefficient
        series *= t
    return np.asarray(np.maximum(x, 0) - 0.5 * size * series * np.exp(-0.5 * x * x), np.float32)


@cache
def _encoder() -> _Encoder:
    return _Encoder()
