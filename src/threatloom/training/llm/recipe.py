"""What a training run is made of: its options, and each role's examples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from threatloom.errors import ThreatloomError
from threatloom.graph import Graph
from threatloom.graph_json import load_graph
from threatloom.training.llm.choices import typer_examples
from threatloom.training.llm.examples import Example, curator_examples, extractor_examples
from threatloom.training.llm.verdicts import verifier_examples

_BUILDERS = {
    "extractor": extractor_examples,
    "typer": typer_examples,
    "verifier": verifier_examples,
    "curator": curator_examples,
}


@dataclass(frozen=True)
class Recipe:
    """The options of `threatloom train`, whose help describes them."""

    model: str
    epochs: int
    learning_rate: float
    rank: int
    batch_size: int
    chunk_size: int
    max_length: int
    max_examples: int | None
    bfloat16: bool | None
    seed: int

    def examples(self, role: str, graphs: Sequence[Graph]) -> list[Example]:
        rng = random.Random(self.seed)
        found = [e for graph in graphs for e in _BUILDERS[role](graph, self.chunk_size, rng)]
        if not found:
            remedy = "graphs that have been typed" if role == "typer" else "graphs that hold facts"
            raise ThreatloomError(f"{role}: nothing to learn from. Give {remedy}, or use --role.")
        return rng.sample(found, min(len(found), self.max_examples or len(found)))


def load_graphs(paths: Sequence[Path]) -> list[Graph]:
    """Saved graphs, from files and folders."""
    files = []
    for path in paths:
        inside = sorted(path.glob("[!.]*.json")) if path.is_dir() else [path]
        if not inside:
            raise ThreatloomError(f"{path}: holds no .json graph. Make some with `extract`.")
        files += inside
    return [load_graph(file) for file in files]
