"""From trained networks to the files that ship in the wheel."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import onnxruntime
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from threatloom.agents.embedded.encoder import ADAPTER, GRAPH, runtime_weights
from threatloom.agents.embedded.features import PAIR_FEATURES, PLACE_FEATURES
from threatloom.agents.embedded.labels import Style
from threatloom.agents.embedded.verifier import HEAD
from threatloom.agents.embedded.words import Floats, Ints
from threatloom.training.embedded.deberta import Adapted, Encoder, Weights
from threatloom.training.embedded.extractor import ExtractorNetwork
from threatloom.training.embedded.heads import GAZE, PAIR, WORD
from threatloom.training.embedded.onnx_encoder import write_encoder
from threatloom.training.embedded.verifier import VerifierNetwork


def _mean_inputs(encoder: Encoder, sample: Sequence[Ints]) -> dict[str, Tensor]:
    """What each linear map is given on average, for correcting its rounded weights."""
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    maps = {name: part for name, part in encoder.named_modules() if isinstance(part, Adapted)}

    def note(part: nn.Module, inputs: tuple[Tensor]) -> None:
        seen[part].append(inputs[0][: len(row)].float().sum(0))

    hooks = [part.register_forward_pre_hook(note) for part in maps.values()]
    with torch.no_grad():
        for row in sample:
            encoder([row])
    for hook in hooks:
        hook.remove()
    tokens = sum(map(len, sample))
    return {f"{n}.mean_input": torch.stack(seen[part]).sum(0) / tokens for n, part in maps.items()}


def export_encoder(
    encoder: Encoder, base: Weights, sample: Sequence[Ints], folder: Path, int8: bool = True
) -> None:
    """`sample` is a few typical inputs."""
    folder.mkdir(parents=True, exist_ok=True)
    trained = encoder.state_dict() | _mean_inputs(encoder, sample)
    adapter = {name: tensor.half().numpy() for name, tensor in trained.items()}
    (folder / ADAPTER).write_bytes(save(adapter))
    weights = runtime_weights(base, adapter, encoder.plan.layers, int8)
    write_encoder(weights, encoder.plan, folder / GRAPH)


def _fold_constants(path: Path) -> None:
    """Do once what ONNX Runtime would do at every start. The result has only standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options)
    model = onnx.load(path)
    del model.opset_import[1:]
    onnx.save(model, path)


def _export_head(head: nn.Module, inputs: Mapping[str, Tensor], path: Path) -> None:
    """Trace a head. Every axis of every input may vary."""
    axes = {name: {n: f"{name}{n}" for n in range(x.dim())} for name, x in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            head.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,
        )
    _fold_constants(path)


def export_heads(network: ExtractorNetwork, folder: Path) -> None:
    tokens, words, mentions, pairs = 11, 7, 3, 2
    pooling, vectors = torch.rand(words, tokens), torch.rand(words, WORD)
    states = torch.rand(tokens, network.tagger.width)
    tagger = {"states": states, "pooling": pooling, "style": torch.rand(len(Style()))}
    linker = {
        "words": vectors,
        "attention": torch.rand(network.linker.gaze.in_features, tokens, tokens),
        "pooling": pooling,
        "mentions": torch.zeros(mentions, 2, dtype=torch.long),
        "coverage": torch.rand(mentions, words),
        "features": torch.zeros(mentions, mentions, PAIR_FEATURES, dtype=torch.long),
    }
    phraser = {
        "words": vectors,
        "pairs": torch.rand(pairs, PAIR),
        "gaze": torch.rand(pairs, words, 2 * GAZE),
        "places": torch.zeros(pairs, words, PLACE_FEATURES, dtype=torch.long),
    }
    for name, inputs in (("tagger", tagger), ("linker", linker), ("phraser", phraser)):
        _export_head(getattr(network, name), inputs, folder / f"{name}.onnx")
    network.labels.save(folder / "labels.json")


def export_verifier_head(network: VerifierNetwork, calibration: Floats, folder: Path) -> None:
    state = network.state_dict()
    head = {name: state[name].numpy() for name in state if not name.startswith("encoder.")}
    (folder / HEAD).write_bytes(save(head | {"calibration": calibration}))
