"""What the extractor is trained on, and in what order."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import torch
from tokenizers import Tokenizer

from threatloom.agents.embedded.base import read_base
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.published import EXTRACTOR_BASE, EXTRACTOR_PLAN
from threatloom.training.embedded import corpus
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import example_of, labels_of
from threatloom.training.embedded.extractor import ExtractorNetwork
from threatloom.training.embedded.fitting import batches, fit
from threatloom.training.embedded.passages import Passage, swap_names
from threatloom.training.embedded.targets import Batch, batch_of

RATE, BATCH_CHARACTERS, EPOCHS = 5e-4, 3000, 3
SWAPPED_SHARE = 0.5
NAMED_SENTENCES = 300  # in each epoch
ANALYSTS_WEIGHT = 3  # times that an epoch has each passage that CTINexus's analysts labelled


@dataclass
class ExtractorRecipe:
    data: Path
    labels: Path
    work: Path
    tokenizer: Tokenizer

    @cached_property
    def passages(self) -> list[Passage]:
        return corpus.labelled_passages(self.data, self.labels)

    @cached_property
    def _inflector(self) -> Inflector:
        return Inflector(self.tokenizer)

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return corpus.name_pool(self.data)

    def _batch(self, passages: Sequence[Passage], labels: Labels, seed: float) -> Batch:
        rng = random.Random(seed)
        renamed = (swap_names(passage, self._names, SWAPPED_SHARE, rng) for passage in passages)
        examples = [example_of(passage, self.tokenizer) for passage in renamed]
        return batch_of(examples, labels, self._inflector, rng)

    def network(self) -> ExtractorNetwork:
        torch.manual_seed(0)
        random.seed(0)
        labels = labels_of([example_of(p, self.tokenizer) for p in self.passages], self._inflector)
        base = read_base(EXTRACTOR_BASE.fetch("model.safetensors"), EXTRACTOR_PLAN.layers)
        return ExtractorNetwork(Encoder(base, EXTRACTOR_PLAN, torch.bfloat16), labels)

    def steps(self, labels: Labels, validating: bool) -> list[Callable[[], Batch]]:
        rng = random.Random(0)
        named = corpus.named_sentences(self.data)
        passages = [p for p in self.passages if not (validating and corpus.is_held_out(p))]
        analysts = [p for p in passages if p.source == "ctinexus" and p.style.news]
        passages += analysts * (ANALYSTS_WEIGHT - 1)
        epochs = (passages + rng.sample(named, NAMED_SENTENCES) for _ in range(EPOCHS))
        return [
            partial(self._batch, some, labels, rng.random())
            for epoch in epochs
            for some in batches(epoch, lambda passage: len(passage.text), BATCH_CHARACTERS, rng)
        ]

    def train(self, network: ExtractorNetwork, validating: bool) -> None:
        """Unless `validating`, no report is held out."""
        name = "extractor-validating.pt" if validating else "extractor.pt"
        fit(network, self.steps(network.labels, validating), RATE, self.work / name)
