"""The extractor's network and its loss."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from threatloom.agents.embedded.base import HEAD_WIDTH
from threatloom.agents.embedded.features import coverage, pair_features, place_features
from threatloom.agents.embedded.labels import MODALITIES, Labels
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.tags import OUTSIDE, best_mentions, tags_of
from threatloom.agents.embedded.words import UNKNOWN_TOKEN, Ints
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import (
    Example,
    Mention,
    hint_number,
    phrase_truth,
    stating_pairs,
)
from threatloom.training.embedded.heads import Linker, Tagger
from threatloom.training.embedded.passages import Statement
from threatloom.training.embedded.phraser import Phraser

Losses = dict[str, Tensor]
WEIGHTS = {"tag": 0.7, "category": 0.6, "hint": 0.6, "antecedent": 0.7, "link": 1.5}
WEIGHTS |= {"meaning": 0.6, "modality": 1.0, "phrase": 0.45, "covers": 0.3}
MODALITY_WEIGHTS = (1.0, 3.0, 5.0)  # hedges and denials are rare, and costly to miss
MASKED_SHARE = 0.03
TYPICAL_TOKENS = 40  # losses are sums; this keeps the gradient's scale near 1


def _spans(mentions: Sequence[Mention]) -> Ints:
    return np.array([(m.first, m.last) for m in mentions], np.int64).reshape(-1, 2)


def _masked(tokens: Ints) -> Ints:
    """Hide a few tokens, so that a passage seen again cannot simply be remembered."""
    hidden = [n for n in range(1, len(tokens) - 1) if random.random() < MASKED_SHARE]
    tokens = tokens.copy()
    tokens[hidden] = UNKNOWN_TOKEN
    return tokens


def _with_proposals(labelled: list[Mention], proposed: Ints) -> list[Mention]:
    """Mix in the tagger's own mentions, since those are what the other heads will be given."""
    mentions = list(labelled)
    for first, last in proposed:
        hit = [n for n, m in enumerate(mentions) if m.first <= last and first <= m.last]
        if not hit:
            mentions.append(Mention(first, last, -1, True))
        elif len(hit) == 1 and random.random() < 0.4:
            mentions[hit[0]] = replace(mentions[hit[0]], first=first, last=last)
    return sorted(mentions, key=lambda mention: mention.first)


def _summed(scores: Tensor, targets: Sequence[int], smoothing: float = 0.0) -> Tensor:
    return functional.cross_entropy(
        scores, torch.tensor(targets), reduction="sum", label_smoothing=smoothing
    )


def _any_of(log_probabilities: Tensor, right: Tensor) -> Tensor:
    """The loss when any of the marked choices will do. Rows without a mark are skipped."""
    return -log_probabilities.masked_fill(~right, -1e4).logsumexp(-1)[right.any(-1)].sum()


def _yes_or_no(scores: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(scores, truth, weight, reduction="sum")


def _references(mentions: Sequence[Mention], antecedent: Tensor, covers: Tensor) -> Losses:
    """A name stands for itself; an anaphor for a name of its things, or an earlier anaphor."""
    shared = torch.tensor([[other.thing in m.things for other in mentions] for m in mentions])
    name, order = torch.tensor([m.is_name for m in mentions]), torch.arange(len(mentions))
    labelled = torch.tensor([m.thing >= 0 for m in mentions])
    others = shared & (name | (order < order[:, None]))
    right = torch.where(name[:, None], (order[:, None] == order) & labelled, others)
    return {
        "antecedent": _any_of(antecedent.log_softmax(-1), right),
        "covers": _yes_or_no(covers, shared.float(), (~name[:, None] & name & labelled).float()),
    }


class ExtractorNetwork(nn.Module):
    def __init__(self, encoder: Encoder, labels: Labels, inflector: Inflector) -> None:
        super().__init__()
        width, plan = encoder.embeddings.shape[1], encoder.plan
        self.encoder, self.labels, self.inflector = encoder, labels, inflector
        self.tagger = Tagger(width * len(plan.read))
        self.linker = Linker(width // HEAD_WIDTH * len(plan.watched), labels)
        self.phraser = Phraser(labels)
        self.hint_numbers = {hint: number for number, hint in enumerate(labels.hints)}

    def forward(self, batch: Sequence[Example]) -> Losses:
        states, watched = self.encoder([_masked(example.words.tokens) for example in batch])
        by_example = zip(*(layer.unbind(1) for layer in watched), strict=True)
        totals: Losses = {}
        # The heads stay in float32: their shapes vary too much for bfloat16 kernels to pay.
        for example, own, looks in zip(batch, states.unbind(), by_example, strict=True):
            for name, loss in self._losses(example, own, torch.cat(looks).float()).items():
                totals[name] = totals.get(name, 0) + loss * WEIGHTS[name] / TYPICAL_TOKENS
        return totals

    def _losses(self, example: Example, states: Tensor, attention: Tensor) -> Losses:
        passage, words = example.passage, example.words
        pooling = torch.from_numpy(words.pooling())
        pooling = functional.pad(pooling, (0, len(states) - pooling.shape[1]))
        style = torch.tensor(passage.style)
        vectors, tag_scores = self.tagger(states, pooling, style)
        tags, mentions = tags_of(_spans(example.mentions), len(words)), example.mentions
        if passage.partial:
            tags[tags == OUTSIDE] = -100
        else:
            proposed = best_mentions(tag_scores.detach().numpy(), words.sentences, eagerness=2.0)
            mentions = _with_proposals(mentions, proposed[: 2 * len(mentions) + 4])
        losses = {"tag": _summed(tag_scores, tags.tolist(), 0.01)}
        if not mentions:
            return losses
        spans = _spans(mentions)
        inputs = (spans, coverage(spans, len(words)), pair_features(words, spans))
        category, hint, antecedent, covers, link, meaning, modality, table, gaze = self.linker(
            vectors, attention, pooling, *map(torch.from_numpy, inputs)
        )
        things = [passage.things[m.thing] if m.thing >= 0 else None for m in mentions]
        categories = [self.labels.categories.index(t.category) if t else -100 for t in things]
        hints = [hint_number(t.hint, self.hint_numbers) if t else -100 for t in things]
        losses |= {"category": _summed(category, categories, 0.02), "hint": _summed(hint, hints)}
        if passage.partial:
            return losses
        losses |= _references(mentions, antecedent, covers)
        stated, losses["link"] = self._links(example, mentions, link)
        if stated:
            a, b = torch.tensor(list(stated)).T
            losses |= self._senses([*stated.values()], meaning[a, b], modality[a, b])
            losses |= self._phrases(example, spans, stated, vectors, table, gaze)
        return losses

    def _senses(self, said: Sequence[Statement], meaning: Tensor, modality: Tensor) -> Losses:
        meanings = [2 * self.labels.meanings.index(s.meaning) + s.inverse for s in said]
        modalities = torch.tensor([MODALITIES.index(s.modality) for s in said])
        return {
            "meaning": _summed(meaning, meanings, 0.02),
            "modality": functional.cross_entropy(
                modality, modalities, torch.tensor(MODALITY_WEIGHTS), reduction="sum"
            ),
        }

    def _links(
        self, example: Example, mentions: list[Mention], link: Tensor
    ) -> tuple[dict[tuple[int, int], Statement], Tensor]:
        """Where several pairs of mentions could state a fact, the network may pick among them."""
        truth, weight = torch.zeros_like(link), 1 - torch.eye(len(mentions))
        stated: dict[tuple[int, int], Statement] = {}
        scores = link.detach().numpy()
        for statement in example.passage.statements:
            if pairs := stating_pairs(statement, mentions, example.words):
                best = pairs[int(np.argmax([scores[p] - n for n, p in enumerate(pairs)]))]
                stated.setdefault(best, statement)
                for pair in pairs:
                    weight[pair] = 0.3
        for pair in stated:
            truth[pair], weight[pair] = 1.0, 1.5
        return stated, _yes_or_no(link, truth, weight)

    def _phrases(
        self,
        example: Example,
        spans: Ints,
        stated: dict[tuple[int, int], Statement],
        vectors: Tensor,
        table: Tensor,
        gaze: Tensor,
    ) -> Losses:
        words, small = example.words, self.labels.small_words
        choices = self.inflector.choices(words, small)
        truths = {p: phrase_truth(s, words, choices, len(small)) for p, s in stated.items()}
        writable = {pair: truth for pair, truth in truths.items() if truth is not None}
        if not writable:
            return {}
        pairs = np.array(list(writable))
        truth = torch.from_numpy(np.stack(list(writable.values())))
        truth = truth[:, : int(truth.any(-1).sum(-1).max())]
        a, b = torch.from_numpy(pairs).T
        places = torch.from_numpy(place_features(words, spans, pairs))
        scores = self.phraser.follow(
            vectors, table[a, b], torch.cat([gaze[a], gaze[b]], -1), places, truth
        )
        return {"phrase": _any_of(scores, truth)}
