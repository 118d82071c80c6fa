"""Write the encoder as an ONNX graph without weights.

Each weight is an external file of its own name, which `agents.embedded.encoder.prepare` writes on
the user's machine. The graph follows `deberta.Encoder`, and a test holds the two together.
"""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from threatloom.agents.embedded.base import EPSILON, HEAD_WIDTH, EncoderPlan

_CONTRIBUTED = {"MatMulIntegerToFloat", "FusedMatMul", "SkipLayerNormalization", "BiasGelu"}
_LAST = 2**62


class _Builder:
    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.width = len(weights["layers.0.norm1.bias"])
        self.heads = self.width // HEAD_WIDTH
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self._numbers = count()
        op, one = self.op, self.constant([1])
        batch, self.length = op("Shape", "padding", end=1), op("Shape", "padding", start=1)
        self.last = op("Sub", self.length, one)
        across = op("Add", self.length, self.last)
        self.flat = op("Concat", self.constant([self.heads]), batch, self.constant([-1]), axis=0)
        self.square = op("Concat", self.constant([self.heads]), batch, self.length, across, axis=0)
        self.by_head = op(
            "Concat",
            self.constant([self.heads]),
            batch,
            self.length,
            self.constant([HEAD_WIDTH]),
            axis=0,
        )
        self.mask = op("Unsqueeze", "padding", self.constant([0, 2]))
        self.forward = op("Slice", "positions", one, self.constant([_LAST]))
        self.backward = op("Slice", "positions", *map(self.constant, ([-2], [-_LAST], [0], [-1])))

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"v{next(self._numbers)}"
        domain = "com.microsoft" if kind in _CONTRIBUTED else ""
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: Any, dtype: str = "int64") -> str:
        name = f"{dtype} {value}"
        self.constants[name] = numpy_helper.from_array(np.array(value, dtype), name)
        return name

    def weight(self, name: str) -> str:
        array = self.weights[name]
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, data_type=kind, dims=array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        self.constants[name] = tensor
        return name

    def product(self, x: str, name: str) -> str:
        """`x` times a weight. In int8 each token has its own scale: DeBERTa has outlying tokens,
        and this way no token's result depends on what else is in the batch."""
        op, weight = self.op, self.weight(f"{name}.weight")
        if f"{name}.scale" not in self.weights:
            return op("MatMul", x, weight)
        peak = op("ReduceMax", op("Abs", x), self.constant([-1]))
        step, zero = self.constant(1 / 127, "float32"), self.constant(128, "uint8")
        rounded = op("QuantizeLinear", op("Div", x, peak), step, zero)
        scale = self.weight(f"{name}.scale")
        return op("Mul", op("MatMulIntegerToFloat", rounded, weight, step, scale, zero), peak)

    def by_offset(self, content: str, table: str, positions: str) -> str:
        op, constant = self.op, self.constant
        rows = op("Gather", self.weight(table), positions, axis=1)
        flat = op("Reshape", op("FusedMatMul", content, rows, transB=1), self.flat)
        shifted = op(
            "Reshape", op("Slice", flat, self.last, constant([-1]), constant([2])), self.square
        )
        return op("Slice", shifted, constant([0]), self.length, constant([3]))

    def residual(self, x: str, change: str, linear: str, norm: str) -> str:
        parts = map(self.weight, (f"{norm}.weight", f"{norm}.bias", f"{linear}.bias"))
        return self.op(
            "SkipLayerNormalization", self.product(change, linear), x, *parts, epsilon=EPSILON
        )

    def layer(self, x: str, name: str) -> tuple[str, str]:
        op, constant = self.op, self.constant
        parts = op("Add", self.product(x, f"{name}.attend"), self.weight(f"{name}.attend.bias"))
        parts = op("Reshape", parts, constant([-1, 3 * self.heads, HEAD_WIDTH]))
        query, key, value = (f"{name}.{part}" for part in ("query", "key", "value"))
        turned = op("Transpose", parts, perm=[1, 0, 2])
        self.nodes.append(helper.make_node("Split", [turned], [query, key, value], num_outputs=3))
        to_position = self.by_offset(query, f"{name}.position_keys", self.backward)
        from_position = self.by_offset(key, f"{name}.position_queries", self.forward)
        query, key, value = (op("Reshape", part, self.by_head) for part in (query, key, value))
        scores = op("Add", op("FusedMatMul", query, key, transB=1), to_position)
        scores = op("Add", scores, op("Transpose", from_position, perm=[0, 1, 3, 2]))
        attention = op("Softmax", op("Add", scores, self.mask))
        mixed = op("Transpose", op("MatMul", attention, value), perm=[1, 2, 0, 3])
        mixed = op("Reshape", mixed, constant([0, 0, self.width]))
        x = self.residual(x, mixed, f"{name}.merge", f"{name}.norm1")
        wide = op("BiasGelu", self.product(x, f"{name}.widen"), self.weight(f"{name}.widen.bias"))
        return self.residual(x, wide, f"{name}.narrow", f"{name}.norm2"), attention


def write_encoder(weights: Mapping[str, NDArray[Any]], plan: EncoderPlan, path: Path) -> None:
    """`weights` are those of `runtime_weights`; only their names, types and shapes are written."""
    builder, x, states, watched = _Builder(weights), "embeddings", [], []
    for number in range(plan.layers):
        x, attention = builder.layer(x, f"layers.{number}")
        states += [x] * (number in plan.read)
        watched += [attention] * (number in plan.watched)
    outputs = [builder.op("Concat", *states, axis=-1, name="states")]
    if watched:
        outputs.append(builder.op("Concat", *watched, axis=0, name="attention"))
    declare = helper.make_tensor_value_info
    inputs = [
        declare("embeddings", TensorProto.FLOAT, ["batch", "tokens", builder.width]),
        declare("padding", TensorProto.FLOAT, ["batch", "tokens"]),
        declare("positions", TensorProto.INT64, ["offsets"]),
    ]
    results = [declare(name, TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(
        builder.nodes, "encoder", inputs, results, list(builder.constants.values())
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    path.write_bytes(model.SerializeToString())
