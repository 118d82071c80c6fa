"""The extractor's network and its loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, from_numpy, nn
from torch.nn import functional

from threatloom.agents.embedded.base import HEAD_WIDTH
from threatloom.agents.embedded.features import coverage, pair_features, place_features
from threatloom.agents.embedded.labels import MODALITIES, Labels
from threatloom.agents.embedded.words import Ints
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import IGNORED, Mention
from threatloom.training.embedded.fitting import stacked
from threatloom.training.embedded.heads import NEVER, Linker, Tagger, one_hot
from threatloom.training.embedded.phraser import Phraser
from threatloom.training.embedded.targets import (
    Batch,
    link_truth,
    reference_truth,
    spans_of,
    with_proposals,
)

Losses = dict[str, Tensor]
WEIGHTS = {"tag": 0.7, "category": 0.6, "hint": 0.4, "antecedent": 0.7, "link": 1.5}
WEIGHTS |= {"meaning": 0.6, "modality": 1.0, "phrase": 0.45, "covers": 0.3}
MODALITY_WEIGHTS = np.array([1, 3, 5], np.float32)  # hedges and denials are rare, and costly
LOSS_SCALE = 200  # losses are sums; this keeps the gradient's scale near 1


class _Linked(NamedTuple):
    category: Tensor
    hint: Tensor
    antecedent: Tensor
    covers: Tensor
    link: Tensor
    meaning: Tensor
    modality: Tensor
    table: Tensor
    gaze: Tensor


def _summed(
    scores: Tensor, targets: Tensor, smoothing: float = 0.0, weight: Tensor | None = None
) -> Tensor:
    return functional.cross_entropy(
        scores.flatten(0, -2), targets.flatten(), weight, reduction="sum", label_smoothing=smoothing
    )


def _any_of(log_probabilities: Tensor, right: Tensor) -> Tensor:
    """The loss when any of the marked choices will do. Rows without a mark are skipped."""
    return -(log_probabilities.masked_fill(~right, NEVER).logsumexp(-1) * right.any(-1)).sum()


def _yes_or_no(scores: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        scores, truth.float(), weight.float(), reduction="sum"
    )


class ExtractorNetwork(nn.Module):
    def __init__(self, encoder: Encoder, labels: Labels) -> None:
        super().__init__()
        width, plan = encoder.embeddings.shape[1], encoder.plan
        self.encoder, self.labels = encoder, labels
        self.tagger = Tagger(width * len(plan.read))
        self.linker = Linker(width // HEAD_WIDTH * len(plan.watched), labels)
        self.phraser = Phraser(labels)

    def forward(self, batch: Batch) -> Losses:
        examples = batch.examples
        states, watched = self.encoder(batch.rows)
        owners = stacked([example.words.owners for example in examples], states.shape[1:2], -1)
        member = one_hot(from_numpy(owners), batch.tags.shape[1]).transpose(1, 2)
        pooling = member / member.sum(-1, keepdim=True).clamp(min=1)
        styles = np.array([example.passage.style for example in examples], np.float32)
        vectors, tags = self.tagger(states, pooling, from_numpy(styles))
        mentions = list(map(with_proposals, examples, tags.detach().numpy()))
        spans = [spans_of(own) for own in mentions]
        inputs = (
            stacked(spans),
            stacked([coverage(own, pooling.shape[1]) for own in spans]),
            stacked([pair_features(e.words, own) for e, own in zip(examples, spans, strict=True)]),
        )
        # The heads stay in float32: their shapes vary too much for bfloat16 kernels to pay.
        attention = torch.cat([layer.transpose(0, 1) for layer in watched], 1).float()
        linked = _Linked(*self.linker(vectors, attention, pooling, *map(from_numpy, inputs)))
        stated, truths = zip(
            *map(link_truth, examples, mentions, linked.link.detach().numpy()), strict=True
        )
        losses = {
            "tag": _summed(tags, from_numpy(batch.tags), 0.01),
            "link": _yes_or_no(linked.link, *from_numpy(stacked(truths)).unbind(1)),
            **self._mentions(batch, mentions, linked),
        }
        rows = [(n, *pair, said) for n, own in enumerate(stated) for pair, said in own.items()]
        if rows:
            losses |= self._senses(batch, np.array(rows), linked)
            losses["phrase"] = self._phrases(batch, np.array(rows), spans, vectors, linked)
        return {name: loss * WEIGHTS[name] / LOSS_SCALE for name, loss in losses.items()}

    def _mentions(self, batch: Batch, mentions: Sequence[list[Mention]], linked: _Linked) -> Losses:
        things = [[mention.thing for mention in own] for own in mentions]
        kinds = [kinds[own] for kinds, own in zip(batch.kinds, things, strict=True)]
        categories, hints = from_numpy(stacked(kinds, fill=IGNORED)).unbind(-1)
        references = stacked(list(map(reference_truth, batch.examples, mentions)))
        right, shared, counted = from_numpy(references).unbind(1)
        return {
            "category": _summed(linked.category, categories, 0.02),
            "hint": _summed(linked.hint, hints),
            "antecedent": _any_of(linked.antecedent.log_softmax(-1), right),
            "covers": _yes_or_no(linked.covers, shared, counted),
        }

    def _senses(self, batch: Batch, rows: Ints, linked: _Linked) -> Losses:
        """Each of `rows` is an example, two of its mentions, and the statement between them."""
        said = [batch.examples[n].passage.statements[number] for n, *_, number in rows.tolist()]
        meanings = np.array([2 * self.labels.meanings.index(s.meaning) + s.inverse for s in said])
        modalities = np.array([MODALITIES.index(s.modality) for s in said])
        n, a, b, _ = from_numpy(rows).T
        return {
            "meaning": _summed(linked.meaning[n, a, b], from_numpy(meanings), 0.02),
            "modality": _summed(
                linked.modality[n, a, b],
                from_numpy(modalities),
                weight=from_numpy(MODALITY_WEIGHTS),
            ),
        }

    def _phrases(
        self, batch: Batch, rows: Ints, spans: Sequence[Ints], vectors: Tensor, linked: _Linked
    ) -> Tensor:
        places = [
            place
            for n, example in enumerate(batch.examples)
            for place in place_features(example.words, spans[n], rows[rows[:, 0] == n, 1:3])
        ]
        padded = stacked(places, (vectors.shape[1], places[0].shape[1]), -1)
        truth = np.stack([batch.phrases[n][number] for n, *_, number in rows.tolist()])
        right = from_numpy(truth[:, : max(truth.any(-1).sum(-1).max(), 1)])
        n, a, b, _ = from_numpy(rows).T
        gaze = torch.cat([linked.gaze[n, a], linked.gaze[n, b]], -1)
        scores = self.phraser.follow(
            vectors[n], linked.table[n, a, b], gaze, from_numpy(padded), right
        )
        return _any_of(scores, right)
