"""The embedded verifier: a second, independent reading of each fact's evidence."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from threatloom.agents.embedded import names
from threatloom.agents.embedded.claims import Claim, claim_of
from threatloom.agents.embedded.encoder import Encoder, prepared_folder
from threatloom.agents.embedded.published import (
    TRAINED,
    VERIFIER_BASE,
    VERIFIER_PLAN,
    base_tokenizer,
)
from threatloom.agents.embedded.reader import softmax
from threatloom.agents.embedded.words import Floats
from threatloom.agents.roles import Progress, Verdict, no_progress
from threatloom.graph import Fact, Graph
from threatloom.read.chunks import sentences

OUTCOMES = ("asserted", "hedged", "denied", "reversed", "unstated")
ASSERTED, HEDGED, DENIED, REVERSED, UNSTATED = range(5)
HEAD = "head.safetensors"
BATCH_TOKENS = 640
WEAKEST = 0.6  # the confidence that a fact needs; the model card shows how it was set


def calibration_inputs(outcomes: Floats, proposed: float | None) -> Floats:
    """The log-odds of the verifier and of the extractor, and a constant."""
    chances = np.array(
        [outcomes[ASSERTED] + outcomes[HEDGED], 0.5 if proposed is None else proposed]
    )
    chances = chances.clip(0.002, 0.998)
    return np.array([*np.log(chances / (1 - chances)), 1], np.float32)


def _is_explicit(claim: Claim) -> bool:
    """One sentence mentions both ends, and has the stems of the phrase's longer words."""
    stems = {word[:4] for word in names.words_of(claim.text)}
    needed = {word[:4] for word in names.words_of(claim.phrase) if len(word) > 4}
    both = claim.subject_at is not None and claim.object_at is not None
    return both and needed <= stems and len(sentences(claim.text)) == 1


class EmbeddedVerifier:
    def __init__(self, weakest: float = WEAKEST, trained: Path = TRAINED) -> None:
        self._weakest, self._trained = weakest, trained / "verifier"

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(prepared_folder(VERIFIER_BASE, VERIFIER_PLAN, self._trained))

    @cached_property
    def _head(self) -> dict[str, Floats]:
        return load_file(self._trained / HEAD)

    def outcomes(self, claims: Sequence[Claim], progress: Progress = no_progress) -> Floats:
        """For each claim, the probability of each of `OUTCOMES`."""
        rows = [claim.tokens(base_tokenizer()) for claim in claims]
        waiting = sorted(range(len(rows)), key=lambda number: -len(rows[number]))
        scores, head = np.zeros((len(rows), len(OUTCOMES)), np.float32), self._head
        while waiting:
            progress("verify", len(rows) - len(waiting), len(rows))
            longest = len(rows[waiting[0]])
            batch = [n for n in waiting[: BATCH_TOKENS // longest] if len(rows[n]) > 0.85 * longest]
            del waiting[: len(batch)]
            states = self._encoder([rows[number] for number in batch])[0][:, 0]
            hidden = np.maximum(states @ head["hidden.weight"].T + head["hidden.bias"], 0)
            scores[batch] = hidden @ head["outcome.weight"].T + head["outcome.bias"]
        return softmax(scores)

    def verify(
        self, graph: Graph, facts: Sequence[Fact], progress: Progress = no_progress
    ) -> list[Verdict]:
        claims = [claim_of(graph, fact) for fact in facts]
        return list(map(self._verdict, facts, claims, self.outcomes(claims, progress)))

    def _verdict(self, fact: Fact, claim: Claim, outcomes: Floats) -> Verdict:
        odds = calibration_inputs(outcomes, fact.extractor_confidence) @ self._head["calibration"]
        confidence = round(float(1 / (1 + np.exp(-odds))), 3)
        if outcomes[DENIED] > outcomes[ASSERTED] + outcomes[HEDGED]:
            return Verdict("none", "denied", confidence)
        if outcomes.argmax() == REVERSED:
            return Verdict("none", confidence=confidence, reason="the evidence says the reverse")
        if confidence < self._weakest:
            return Verdict("none", confidence=confidence, reason="the evidence does not state it")
        # The extractor saw the sentences around this one, so its reading counts too.
        hedged = outcomes[HEDGED] * (4 if fact.modality == "hedged" else 0.5) > outcomes[ASSERTED]
        support = "explicit" if _is_explicit(claim) else "entailed"
        return Verdict(support, "hedged" if hedged else "asserted", confidence)  # type: ignore[arg-type]
