"""The embedded verifier: a second, independent reading of each fact's evidence."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from threatloom.agents.embedded.claims import Claim, claim_of
from threatloom.agents.embedded.encoder import Encoder, prepared_folder
from threatloom.agents.embedded.published import (
    TRAINED,
    VERIFIER_BASE,
    VERIFIER_PLAN,
    base_tokenizer,
)
from threatloom.agents.embedded.reader import sigmoid, softmax
from threatloom.agents.embedded.words import Floats, Ints
from threatloom.agents.roles import Progress, Verdict, no_progress
from threatloom.graph import Fact, Graph
from threatloom.inference import chosen_threads

OUTCOMES = ("explicit", "entailed", "hedged", "denied", "reversed", "unstated")
EXPLICIT, ENTAILED, HEDGED, DENIED, REVERSED, UNSTATED = range(6)
HEAD = "head.safetensors"
BATCH_TOKENS = 200
WEAKEST = 0.8  # the confidence that a fact needs; the model card shows how it was set


def calibration_inputs(outcomes: Floats, proposed: float | None) -> Floats:
    """The log-odds of the verifier and of the extractor, and a constant."""
    chances = np.array([outcomes[:DENIED].sum(), 0.5 if proposed is None else proposed])
    chances = chances.clip(0.002, 0.998)
    return np.array([*np.log(chances / (1 - chances)), 1], np.float32)


def _batches(rows: Sequence[Ints]) -> Iterator[list[int]]:
    """The rows' numbers, in batches of about one length, the longest first."""
    waiting = sorted(range(len(rows)), key=lambda number: len(rows[number]))
    while waiting:
        longest = len(rows[waiting[-1]])
        room = max(BATCH_TOKENS // longest, 1)
        batch = [n for n in waiting[-room:] if len(rows[n]) > 0.85 * longest]
        del waiting[-len(batch) :]
        yield batch


class EmbeddedVerifier:
    def __init__(self, weakest: float = WEAKEST, trained: Path = TRAINED) -> None:
        self._weakest, self._trained = weakest, trained / "verifier"

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(prepared_folder(VERIFIER_BASE, VERIFIER_PLAN, self._trained), threads=1)

    @cached_property
    def _head(self) -> dict[str, Floats]:
        return load_file(self._trained / HEAD)

    def outcomes(self, claims: Sequence[Claim], progress: Progress = no_progress) -> Floats:
        """For each claim, the probability of each of `OUTCOMES`."""
        rows = [claim.tokens(base_tokenizer()) for claim in claims]
        scores, head = np.zeros((len(rows), len(OUTCOMES)), np.float32), self._head
        if not rows:
            return scores
        batches, encoder, done = list(_batches(rows)), self._encoder, 0
        # This model is too narrow for threads to share a batch well, so each takes its own.
        pool = ThreadPoolExecutor(chosen_threads() or os.cpu_count())
        try:
            results = pool.map(lambda batch: encoder([rows[n] for n in batch])[0][:, 0], batches)
            for batch, states in zip(batches, results, strict=True):
                hidden = np.maximum(states @ head["hidden.weight"].T + head["hidden.bias"], 0)
                scores[batch] = hidden @ head["outcome.weight"].T + head["outcome.bias"]
                done += len(batch)
                progress("verify", done, len(rows))
        finally:
            pool.shutdown(cancel_futures=True)  # an interrupt does not wait for the rest
        return softmax(scores)

    def verify(
        self, graph: Graph, facts: Sequence[Fact], progress: Progress = no_progress
    ) -> list[Verdict]:
        claims = [claim_of(graph, fact) for fact in facts]
        return list(map(self._verdict, facts, claims, self.outcomes(claims, progress)))

    def _verdict(self, fact: Fact, claim: Claim, outcomes: Floats) -> Verdict:
        *weights, resolved = self._head["calibration"]
        odds = calibration_inputs(outcomes, fact.extractor_confidence) @ weights
        stated = float(sigmoid(odds))
        confidence = round(stated * (float(resolved) if claim.is_indirect else 1), 3)
        if outcomes[DENIED] > outcomes[:DENIED].sum():
            return Verdict("none", "denied", confidence)
        if outcomes.argmax() == REVERSED:
            return Verdict("none", confidence=confidence, reason="the evidence says the reverse")
        if confidence < self._weakest:
            return Verdict("none", confidence=confidence, reason="the evidence does not state it")
        # The extractor saw the sentences around this one, so its reading counts too.
        doubt = outcomes[HEDGED] * (4 if fact.modality == "hedged" else 0.5)
        return Verdict(
            "entailed" if outcomes[ENTAILED] > outcomes[EXPLICIT] else "explicit",
            "hedged" if doubt > outcomes[:HEDGED].sum() else "asserted",
            confidence,
        )
