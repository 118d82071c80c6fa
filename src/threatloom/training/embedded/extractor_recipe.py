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

RATE, BATCH_TOKENS, FULL_EPOCHS = 8e-4, 360, 3
FINISHING_RATE = 3e-4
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

    def _training(self, *sources: str) -> list[Passage]:
        """The training split: of sources whose names start so, or else of all published text."""
        kept = [p for p in self.passages if not corpus.is_held_out(p)]
        if sources:
            return [p for p in kept if p.source.startswith(sources)]
        return [p for p in kept if not p.source.startswith("written")]

    def _epoch(self, passages: Sequence[Passage], seed: int) -> list[list[Example]]:
        rng, pool = random.Random(seed), corpus.name_pool(self.data)
        share = SWAPPED_SHARE if seed else 0
        examples = [example_of(swap_names(p, pool, share, rng), self.tokenizer) for p in passages]
        return batches(examples, lambda example: len(example.words.tokens), BATCH_TOKENS, rng)

    def network(self) -> ExtractorNetwork:
        torch.manual_seed(0)
        random.seed(0)
        inflector = Inflector(self.tokenizer)
        labels = labels_of([example_of(p, self.tokenizer) for p in self._training()], inflector)
        base = read_base(EXTRACTOR_BASE.fetch("model.safetensors"), EXTRACTOR_PLAN.layers)
        return ExtractorNetwork(Encoder(base, EXTRACTOR_PLAN, torch.bfloat16), labels, inflector)

    def train(self, network: ExtractorNetwork) -> None:
        """Published text and named sentences first, then everything, leaning to CTINexus."""
        named = corpus.named_sentences(self.data, random.Random(0))[:NAMED_SENTENCES]
        steps = self._epoch(self._training() + named, 0)
        for seed in range(1, FULL_EPOCHS + 1):
            steps += self._epoch(self._training() + self._training("written", "ctinexus"), seed)
        fit(network, steps, RATE, self.work / "extractor.pt")

    def finish(self, network: ExtractorNetwork, validating: bool) -> None:
        """A gentler pass that ends on CTINexus. Unless `validating`, nothing is held out."""
        passages = [p for p in self.passages if not (validating and corpus.is_held_out(p))]
        analysts = [p for p in passages if p.source == "ctinexus"]
        written = [p for p in passages if p.source.startswith("written")]
        steps = self._epoch(analysts + written[::2] + passages[::12], FULL_EPOCHS + 1)
        steps += self._epoch(analysts + written[1::6], FULL_EPOCHS + 2)
        name = "extractor-validating.pt" if validating else "extractor-finished.pt"
        fit(network, steps, FINISHING_RATE, self.work / name)
