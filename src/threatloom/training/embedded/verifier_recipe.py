"""What the verifier is trained on: the extractor's judged candidates, and corrupted labels."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer

from threatloom.agents.embedded.base import read_base
from threatloom.agents.embedded.claims import Claim
from threatloom.agents.embedded.published import VERIFIER_BASE, VERIFIER_PLAN
from threatloom.agents.embedded.verifier import (
    ENTAILED,
    EXPLICIT,
    OUTCOMES,
    UNSTATED,
    EmbeddedVerifier,
    calibration_inputs,
)
from threatloom.agents.embedded.words import Floats
from threatloom.graph import Span
from threatloom.training.embedded import corpus
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import Example, example_of, stating_pairs
from threatloom.training.embedded.fitting import batches, fit
from threatloom.training.embedded.passages import swap_names
from threatloom.training.embedded.verifier import Judged, VerifierNetwork

RATE, BATCH_CHARACTERS, EPOCHS = 7e-4, 3500, 2
# The share of plainly asserted labels that one epoch uses: as they are, reversed, and swapped.
KEPT, TURNED, SWAPPED = 0.03, 0.025, 0.025
FEWEST_KEPT = 150  # of each meaning, so that a rare one is not taken for a mistake
HEDGES = 0.35  # the share of hedged labels; every denial is used
WRITTEN_BOOST = 8  # the written statements exist to teach exactly this
_SYMMETRIC = ("alias-of", "linked-to", "communicates-with", "other", "dated")
_RIGHT: dict[str, tuple[int, ...]] = {name: (number,) for number, name in enumerate(OUTCOMES)}
_RIGHT |= {"asserted": (EXPLICIT, ENTAILED), "garbled": (UNSTATED,)}


@dataclass(frozen=True)
class Judgement:
    """A candidate that an extractor proposed, and its verdict."""

    claim: Claim
    confidence: float | None  # the extractor's; kept only for calibration
    verdict: str  # a key of _RIGHT, or "antecedent" for a wrongly resolved anaphor

    @property
    def true(self) -> bool:
        return self.verdict in ("asserted", "explicit", "entailed", "hedged")


def read_judgements(data: Path, path: Path) -> list[Judgement]:
    texts, judgements = corpus.source_texts(data), []
    for row in corpus.read_rows(path):
        text = corpus.text_of(row, texts)
        for c in row["claims"]:
            words = [corpus.phrase_of(c[part], text) for part in ("subject", "phrase", "object")]
            places = [c[at] and Span(*c[at]) for at in ("subject_at", "object_at")]
            claim = Claim(text[slice(*c["evidence"])], words[0], words[1], words[2], *places)
            judgements.append(Judgement(claim, c.get("confidence"), c["verdict"]))
    return judgements


def _claim(example: Example, subject: int, phrase: str, object_: int) -> Claim:
    passage, words = example.passage, example.words
    ends = [example.mentions[subject], example.mentions[object_]]
    first, last = sorted(words.sentences[end.first] for end in ends)
    start, stop = passage.sentences[first][0], passage.sentences[last][1]
    a, b = (Span(words.starts[end.first] - start, words.ends[end.last] - start) for end in ends)
    one, other = (passage.text[slice(*passage.things[end.thing].names[0])] for end in ends)
    return Claim(passage.text[start:stop], one, phrase, other, a, b)


def _from_labels(
    example: Example, uses: Counter[str], rng: random.Random
) -> Iterator[tuple[Claim, str]]:
    passage, mentions, sentences = example.passage, example.mentions, example.words.sentences
    boost = WRITTEN_BOOST if passage.source == "written-statements" else 1
    related = {frozenset((s.subject, s.object)) for s in passage.statements}
    for statement in passage.statements:
        for a, b in stating_pairs(statement, mentions, example.words)[:1]:
            if {sentences[mentions[end].first] for end in (a, b)} != {statement.sentence}:
                continue
            asserted = statement.modality == "asserted"
            kept = max(KEPT, FEWEST_KEPT / uses[statement.meaning])
            share = {"asserted": kept, "hedged": HEDGES, "denied": 1}[statement.modality]
            if rng.random() < share * boost:
                yield _claim(example, a, statement.phrase, b), statement.modality
            if not asserted or statement.meaning in _SYMMETRIC:
                continue
            if rng.random() < TURNED * boost:
                yield _claim(example, b, statement.phrase, a), "reversed"
            kin = {end for pair in related if statement.subject in pair for end in pair}
            bystanders = [
                number
                for number, mention in enumerate(mentions)
                if sentences[mention.first] == statement.sentence
                and mention.thing not in kin
                and frozenset((mention.thing, statement.object)) not in related
            ]
            if bystanders and rng.random() < SWAPPED * boost:
                other = rng.choice(bystanders)
                subject, object_ = rng.choice([(other, b), (a, other)])
                yield _claim(example, subject, statement.phrase, object_), "unstated"


@dataclass
class VerifierRecipe:
    data: Path
    labels: Path
    work: Path
    tokenizer: Tokenizer

    def network(self) -> VerifierNetwork:
        torch.manual_seed(0)
        checkpoint = VERIFIER_BASE.fetch("model.safetensors")
        base = read_base(checkpoint, VERIFIER_PLAN.layers)
        network = VerifierNetwork(Encoder(base, VERIFIER_PLAN, torch.bfloat16))
        network.start_from_inference_head(checkpoint)
        return network

    def judgements(self, name: str) -> list[Judgement]:
        return read_judgements(self.data, self.labels / "judgements" / f"{name}.jsonl")

    @cached_property
    def examples(self) -> list[Example]:
        labelled = corpus.labelled_passages(self.data, self.labels)
        rng, pool = random.Random(0), corpus.name_pool(self.data)
        renamed = (swap_names(p, pool, 0.5, rng) for p in labelled if not corpus.is_held_out(p))
        return [example_of(passage, self.tokenizer) for passage in renamed]

    def _batch(self, claims: Sequence[tuple[Claim, str]]) -> list[Judged]:
        return [Judged(claim.tokens(self.tokenizer), _RIGHT[verdict]) for claim, verdict in claims]

    def steps(self) -> list[Callable[[], list[Judged]]]:
        # The verifier reads one sentence, so it cannot know that an antecedent is wrong.
        judged = [(j.claim, j.verdict) for j in self.judgements("training") if j.verdict in _RIGHT]
        uses = Counter(s.meaning for e in self.examples for s in e.passage.statements)
        rng = random.Random(0)
        epochs = (
            judged + [pair for e in self.examples for pair in _from_labels(e, uses, rng)]
            for _ in range(EPOCHS)
        )
        return [
            partial(self._batch, some)
            for epoch in epochs
            for some in batches(epoch, lambda pair: len(pair[0].marked()), BATCH_CHARACTERS, rng)
        ]

    def train(self, network: VerifierNetwork) -> None:
        fit(network, self.steps(), RATE, self.work / "verifier.pt")

    def calibration(self, verifier: EmbeddedVerifier) -> Floats:
        """Three weights that turn both models' log-odds into the chance that the evidence states
        a fact, then the share of indirect facts that name the right thing.
        """
        judgements = self.judgements("calibration")
        resolved = np.mean([j.verdict != "antecedent" for j in judgements if j.claim.is_indirect])
        judgements = [j for j in judgements if j.verdict != "antecedent"]
        outcomes = verifier.outcomes([judgement.claim for judgement in judgements])
        inputs = list(map(calibration_inputs, outcomes, (j.confidence for j in judgements)))
        model = LogisticRegression(fit_intercept=False).fit(inputs, [j.true for j in judgements])
        return np.array([*model.coef_[0], resolved], np.float32)
