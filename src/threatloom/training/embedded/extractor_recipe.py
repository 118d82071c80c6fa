"""What the extractor is trained on, and in what order."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from tokenizers import Tokenizer

from threatloom.agents.embedded.base import read_base
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.published import EXTRACTOR_BASE, EXTRACTOR_PLAN
from threatloom.training.embedded import corpus
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import Example, example_of, labels_of
from threatloom.training.embedded.extractor import ExtractorNetwork
from threatloom.training.embedded.fitting import batches, fit
from threatloom.training.embedded.passages import Passage, swap_names

RATE, BATCH_TOKENS, EPOCHS = 6e-4, 360, 3
FINISHING_RATE = 1e-4
SWAPPED_SHARE = 0.5
NAMED_SENTENCES = 300


@dataclass
class ExtractorRecipe:
    data: Path
    labels: Path
    work: Path
    tokenizer: Tokenizer

    @cached_property
    def passages(self) -> list[Passage]:
        return corpus.labelled_passages(self.data, self.labels)

    def _epoch(self, passages: Sequence[Passage], seed: int) -> list[list[Example]]:
        rng, pool = random.Random(seed), corpus.name_pool(self.data)
        share = SWAPPED_SHARE if seed else 0
        examples = [example_of(swap_names(p, pool, share, rng), self.tokenizer) for p in passages]
        return batches(examples, lambda example: len(example.words.tokens), BATCH_TOKENS, rng)

    def network(self) -> ExtractorNetwork:
        torch.manual_seed(0)
        random.seed(0)
        inflector = Inflector(self.tokenizer)
        labels = labels_of([example_of(p, self.tokenizer) for p in self.passages], inflector)
        base = read_base(EXTRACTOR_BASE.fetch("model.safetensors"), EXTRACTOR_PLAN.layers)
        return ExtractorNetwork(Encoder(base, EXTRACTOR_PLAN, torch.bfloat16), labels, inflector)

    def train(self, network: ExtractorNetwork) -> None:
        """CTINexus's analysts are few, and alone teach their style, so they count double."""
        named = corpus.named_sentences(self.data, random.Random(0))[:NAMED_SENTENCES]
        passages = [passage for passage in self.passages if not corpus.is_held_out(passage)]
        passages += [passage for passage in passages if passage.style == 1]
        steps = self._epoch(passages + named, 0)
        for seed in range(1, EPOCHS):
            steps += self._epoch(passages, seed)
        fit(network, steps, RATE, self.work / "extractor.pt")

    def finish(self, network: ExtractorNetwork, validating: bool) -> None:
        """A gentle pass over CTINexus's reports. Unless `validating`, none is held out."""
        passages = [p for p in self.passages if not (validating and corpus.is_held_out(p))]
        news = [p for p in passages if p.source == "ctinexus"]
        steps = self._epoch(news + passages[::30], EPOCHS)
        name = "extractor-validating.pt" if validating else "extractor-finished.pt"
        fit(network, steps, FINISHING_RATE, self.work / name)
