"""One pass of the extractor's network over one passage: its mentions and its scored pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from threatloom.agents.embedded.encoder import Encoder
from threatloom.agents.embedded.features import coverage, pair_features, place_features
from threatloom.agents.embedded.grammar import Grammar
from threatloom.agents.embedded.labels import GUIDE, Labels
from threatloom.agents.embedded.names import listed
from threatloom.agents.embedded.phrases import Inflector, likeliest, plain_wordings, spell
from threatloom.agents.embedded.references import Reference, references, with_titles
from threatloom.agents.embedded.tags import OUTSIDE, best_mentions, edge_chances, parted, tags_of
from threatloom.agents.embedded.tuning import Tuning
from threatloom.agents.embedded.words import Floats, Ints, Words
from threatloom.graph import Span
from threatloom.inference import open_session

FARTHEST_SENTENCES = 3  # between a fact's ends; the evidence covers them all
# Set by reading the validation split's facts in order of each probability.
SURE_PHRASE, SURE_MEANING, LIKELY_MEANING = 0.6, 0.85, 0.45
PHRASES_AT_ONCE = 64  # bounds the memory that a long list takes
_PARTNERS = {"“": "”", "‘": "’", '"': '"', "'": "'", "(": ")", "[": "]"}


@dataclass(frozen=True)
class Mention:
    span: Span
    sentence: int
    confidence: float
    whole: float  # the chance that it is not cut short
    categories: Floats  # probabilities
    hints: Floats
    reference: Reference


@dataclass(frozen=True)
class Link:
    subject: int
    object: int
    confidence: float
    phrase: str
    phrase_confidence: float
    meaning: str
    inverse: bool
    modalities: Floats  # probabilities


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(raised / raised.sum(-1, keepdims=True), np.float32)


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-30, 30))), np.float32)


class Reader:
    def __init__(self, encoder: Encoder, heads: Path, tokenizer: Tokenizer) -> None:
        self.labels = Labels.load(heads / "labels.json")
        self._encoder, self.inflector = encoder, Inflector(tokenizer)
        # The outputs for "alias-of" and its inverse, which mean the same.
        self._alias = np.repeat(self.labels.meanings, 2) == "alias-of"
        self._grammar = Grammar(self.labels.word_pairs)
        self._heads = {
            n: open_session(heads / f"{n}.onnx") for n in ("tagger", "linker", "phraser")
        }

    def _run(self, head: str, **inputs: Floats | Ints) -> list[Floats]:
        return list(self._heads[head].run(None, inputs))

    def read(
        self, words: Words, tuning: Tuning, fresh: int = 0
    ) -> tuple[list[Mention], list[Link]]:
        """Links are those stated from sentence `fresh` on; earlier sentences are context."""
        states, attention = self._encoder([words.tokens])
        pooling, style = words.pooling(), np.array(tuning.style, np.float32)
        vectors, tags = self._run("tagger", states=states[0], pooling=pooling, style=style)
        spans = best_mentions(tags, words.sentences, tuning.eagerness)
        if tuning.style.news:  # those analysts often leave several names in one span
            guide = np.array(GUIDE, np.float32)
            _, plain = self._run("tagger", states=states[0], pooling=pooling, style=guide)
            finer = parted(spans, best_mentions(plain, words.sentences, tuning.eagerness), words)
            changed = tags_of(finer, len(words)) != tags_of(spans, len(words))
            spans, tags = finer, np.where(changed[:, None], plain, tags)
        spans = _trimmed(words, spans)
        if not len(spans):
            return [], []
        covered = coverage(spans, len(words))
        category, hint, antecedent, covers, link, meaning, modality, table, gaze = self._run(
            "linker",
            words=vectors,
            attention=attention[:, 0],
            pooling=pooling,
            mentions=spans,
            coverage=covered,
            features=pair_features(words, spans),
        )
        likelihood, meanings = sigmoid(link), softmax(meaning)
        aliases = likelihood * meanings[..., self._alias].sum(-1) > 0.5
        wordings, kinds = [words.between(*span) for span in spans], softmax(category)
        categories = [self.labels.categories[number] for number in kinds.argmax(-1)]
        meant = references(wordings, categories, softmax(antecedent), sigmoid(covers), aliases)
        meant = with_titles(meant, wordings, categories, spans)
        mentions = _mentions(words, spans, covered, tags, kinds, softmax(hint), meant)
        pairs = _candidates(likelihood, words.sentences[spans[:, 0]], fresh, tuning.weakest_link)
        links = []
        for start in range(0, len(pairs), PHRASES_AT_ONCE):
            some = pairs[start : start + PHRASES_AT_ONCE]
            phrases = self._phrases(words, spans, some, vectors, table, gaze)
            for (one, other), phrase in zip(some.tolist(), phrases, strict=True):
                wording = self._wording(*phrase, meanings[one, other])
                sure = float(likelihood[one, other])
                links.append(Link(one, other, sure, *wording, softmax(modality[one, other])))
        return mentions, links

    def _phrases(
        self, words: Words, spans: Ints, pairs: Ints, vectors: Floats, table: Floats, gaze: Floats
    ) -> Iterator[tuple[str, float]]:
        a, b = pairs.T
        beams, scores = self._run(
            "phraser",
            words=vectors,
            pairs=table[a, b],
            gaze=np.concatenate([gaze[a], gaze[b]], -1),
            places=place_features(words, spans, pairs),
        )
        choices = self.inflector.choices(words, self.labels.small_words)
        for pair, rows, chances in zip(pairs, beams, scores, strict=True):
            phrases = [spell(row, choices, words, spans[pair]) for row in rows]
            yield likeliest(phrases, chances, self._grammar)

    def _wording(self, phrase: str, sure: float, meanings: Floats) -> tuple[str, float, str, bool]:
        """The phrase, its confidence, the meaning and its direction, as far as each is sure."""
        meanings = np.where(self._alias, meanings[self._alias].sum(), meanings)
        best, inverse = divmod(int(meanings.argmax()), 2)
        meaning, plain = self.labels.meanings[best], plain_wordings()
        if meanings.max() < (SURE_MEANING if meaning == "alias-of" else LIKELY_MEANING):
            return phrase, sure, "other", False
        unfit = sure < SURE_PHRASE or (meaning == "alias-of" and " " not in phrase)  # "aka"
        if unfit and meanings.max() >= SURE_MEANING and meaning in plain:
            phrase, sure = plain[meaning][inverse], float(meanings.max())
        return phrase, sure, meaning, bool(inverse)


def _trimmed(words: Words, spans: Ints) -> Ints:
    """No mention opens with a lone quotation mark, or ends as "people who had" does."""
    for span in spans:
        while span[1] > span[0] and words.between(span[1], span[1]) in listed("dangling"):
            span[1] -= 1
        text = words.between(*span)
        if span[1] > span[0] and text[0] in _PARTNERS and _PARTNERS[text[0]] not in text[1:]:
            span[0] += 1
    return spans


def _mentions(
    words: Words,
    spans: Ints,
    covered: Floats,
    tags: Floats,
    categories: Floats,
    hints: Floats,
    meant: list[Reference],
) -> list[Mention]:
    inside = 1 - covered @ np.exp(tags[:, OUTSIDE])
    whole = edge_chances(tags, spans)
    return [
        Mention(
            Span(int(words.starts[first]), int(words.ends[last])),
            int(words.sentences[first]),
            float(inside[n]),
            float(whole[n]),
            categories[n],
            hints[n],
            meant[n],
        )
        for n, (first, last) in enumerate(spans)
    ]


def _candidates(likelihood: Floats, sentences: Ints, fresh: int, weakest: float) -> Ints:
    near = np.abs(sentences[:, None] - sentences) <= FARTHEST_SENTENCES
    stated_here = np.maximum(sentences[:, None], sentences) >= fresh
    return np.argwhere(
        (likelihood >= weakest) & near & stated_here & ~np.eye(len(near), dtype=bool)
    )
