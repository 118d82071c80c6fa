"""One pass of the extractor's network over one passage: its mentions and its scored pairs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from threatloom.agents.embedded.encoder import Encoder
from threatloom.agents.embedded.features import coverage, pair_features, place_features
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.names import listed
from threatloom.agents.embedded.phrases import Inflector, certainty, plain_wordings, spell
from threatloom.agents.embedded.tags import OUTSIDE, best_mentions
from threatloom.agents.embedded.words import Floats, Ints, Words
from threatloom.graph import Span
from threatloom.inference import open_session

FARTHEST_SENTENCES = 2  # between a fact's ends; the evidence covers them all
# Set by reading the validation split's facts in order of each probability.
SURE_PHRASE, SURE_MEANING, LIKELY_MEANING = 0.6, 0.85, 0.45


@dataclass(frozen=True)
class Tuning:
    """Set together on the validation split; see the model card."""

    style: float = 0.6  # 0: the labelling guide's choice of facts; 1: CTINexus's analysts'
    eagerness: float = 2.0  # for mentions
    weakest_link: float = 0.15  # a pair below this is not even a candidate
    weakest_fact: float = 0.3  # a candidate below this may only serve as a bridge


@dataclass(frozen=True)
class Mention:
    span: Span
    sentence: int
    confidence: float
    categories: Floats  # probabilities
    hints: Floats
    antecedent: int  # its own number if it is a name
    antecedent_confidence: float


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


class Reader:
    def __init__(self, encoder: Encoder, heads: Path, tokenizer: Tokenizer) -> None:
        self.labels = Labels.load(heads / "labels.json")
        self._encoder, self._inflector = encoder, Inflector(tokenizer)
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
        spans = _trimmed(words, best_mentions(tags, words.sentences, tuning.eagerness))
        if not len(spans):
            return [], []
        covered = coverage(spans, len(words))
        category, hint, link, antecedent, meaning, modality, table, gaze = self._run(
            "linker",
            words=vectors,
            attention=attention[:, 0],
            pooling=pooling,
            mentions=spans,
            coverage=covered,
            features=pair_features(words, spans),
        )
        inside = 1 - covered @ np.exp(tags[:, OUTSIDE])
        mentions = _mentions(
            words, spans, inside, softmax(category), softmax(hint), softmax(antecedent)
        )
        likelihood = 1 / (1 + np.exp(-link.clip(-30, 30)))
        pairs = _candidates(likelihood, words.sentences[spans[:, 0]], fresh, tuning.weakest_link)
        if not len(pairs):
            return mentions, []
        a, b = pairs.T
        (steps,) = self._run(
            "phraser",
            words=vectors,
            pairs=table[a, b],
            gaze=np.concatenate([gaze[a], gaze[b]], -1),
            places=place_features(words, spans, pairs),
        )
        choices, links = self._inflector.choices(words, self.labels.small_words), []
        for (one, other), row in zip(pairs.tolist(), steps, strict=True):
            phrase = spell(row.argmax(-1), choices, words, spans[[one, other]])
            wording = self._wording(phrase, certainty(row), softmax(meaning[one, other]))
            confidence, modalities = float(likelihood[one, other]), softmax(modality[one, other])
            links.append(Link(one, other, confidence, *wording, modalities))
        return mentions, links

    def _wording(self, phrase: str, sure: float, meanings: Floats) -> tuple[str, float, str, bool]:
        """The phrase, its confidence, the meaning and its direction, as far as each is sure."""
        best, inverse = divmod(int(meanings.argmax()), 2)
        meaning, plain = self.labels.meanings[best], plain_wordings()
        if meanings.max() < (SURE_MEANING if meaning == "alias-of" else LIKELY_MEANING):
            return phrase, sure, "other", False
        unfit = sure < SURE_PHRASE or (meaning == "alias-of" and " " not in phrase)  # "aka"
        if unfit and meanings.max() >= SURE_MEANING and meaning in plain:
            phrase, sure = plain[meaning][inverse], float(meanings.max())
        return phrase, sure, meaning, bool(inverse)


def _trimmed(words: Words, spans: Ints) -> Ints:
    """No mention ends in a word that needs another after it, as "people who had" does."""
    for span in spans:
        while span[1] > span[0] and words.between(span[1], span[1]) in listed("dangling"):
            span[1] -= 1
    return spans


def _mentions(
    words: Words,
    spans: Ints,
    inside: Floats,
    categories: Floats,
    hints: Floats,
    antecedents: Floats,
) -> list[Mention]:
    mentions = []
    for n, (first, last) in enumerate(spans):
        # An anaphor's probability is spread over all the mentions of its thing.
        others = np.where(np.arange(len(spans)) == n, 0, antecedents[n])
        is_name = antecedents[n, n] >= 0.5
        wording = [words.between(a, b).casefold() for a, b in spans] if not is_name else []
        best = n if is_name else int(others.argmax())
        sure = antecedents[n, n] if is_name else others[[w == wording[best] for w in wording]].sum()
        span = Span(int(words.starts[first]), int(words.ends[last]))
        sentence = int(words.sentences[first])
        mentions.append(
            Mention(span, sentence, float(inside[n]), categories[n], hints[n], best, float(sure))
        )
    return mentions


def _candidates(likelihood: Floats, sentences: Ints, fresh: int, weakest: float) -> Ints:
    near = np.abs(sentences[:, None] - sentences) <= FARTHEST_SENTENCES
    stated_here = np.maximum(sentences[:, None], sentences) >= fresh
    return np.argwhere(
        (likelihood >= weakest) & near & stated_here & ~np.eye(len(near), dtype=bool)
    )
