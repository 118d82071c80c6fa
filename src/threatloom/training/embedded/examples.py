"""From a labelled passage to the targets of the extractor's heads."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from threatloom.agents.embedded.grammar import phrase_words, seen_pairs
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.phrases import FORMS, LONGEST_PHRASE, STOP, Inflector
from threatloom.agents.embedded.words import Words, split_words
from threatloom.training.embedded.passages import Passage, Statement

IGNORED = -100  # a target that costs nothing
FEWEST_USES = 5  # of a hint or a small word, for it to get an output of its own


@dataclass(frozen=True)
class Mention:
    first: int
    last: int
    thing: int  # -1 for a mention that the tagger proposed and the labels lack
    is_name: bool
    further: tuple[int, ...] = ()  # the other things that a plural, such as "both", stands for

    @property
    def things(self) -> tuple[int, ...]:
        return self.thing, *self.further


@dataclass(frozen=True)
class Example:
    passage: Passage
    words: Words
    mentions: list[Mention]


def example_of(passage: Passage, tokenizer: Tokenizer) -> Example:
    """Place the labels on words. Of overlapping mentions, one that a fact needs wins."""
    words = split_words(tokenizer, passage.text, [start for start, _ in passage.sentences])
    needed = {(end, s.sentence) for s in passage.statements for end in (s.subject, s.object)}
    candidates = []
    for number, thing in enumerate(passage.things):
        for is_name, spans in ((True, thing.names), (False, thing.anaphors)):
            for start, end in spans:
                inside = np.flatnonzero((words.ends > start) & (words.starts < end))
                if len(inside):
                    rank = ((number, words.sentences[inside[0]]) in needed, is_name, len(inside))
                    candidates.append((rank, Mention(inside[0], inside[-1], number, is_name)))
    taken = np.zeros(len(words), bool)
    placed: dict[tuple[int, int], Mention] = {}
    for _, mention in sorted(candidates, key=lambda item: item[0], reverse=True):
        at = mention.first, mention.last
        if not taken[mention.first : mention.last + 1].any():
            taken[mention.first : mention.last + 1] = True
            placed[at] = mention
        elif (same := placed.get(at)) and not (same.is_name or mention.thing in same.things):
            placed[at] = replace(same, further=(*same.further, mention.thing))
    return Example(passage, words, [placed[at] for at in sorted(placed)])


def stating_pairs(
    statement: Statement, mentions: Sequence[Mention], words: Words
) -> list[tuple[int, int]]:
    """The pairs of mentions that could state a fact, the closest first."""

    def nearest(thing: int) -> list[int]:
        own = [n for n, mention in enumerate(mentions) if thing in mention.things]
        lag = {n: statement.sentence - words.sentences[mentions[n].first] for n in own}
        here, before = [n for n in own if lag[n] == 0], [n for n in own if lag[n] > 0]
        return here or before[-1:] or own[:1]

    pairs = [
        (a, b) for a in nearest(statement.subject) for b in nearest(statement.object) if a != b
    ]
    return sorted(pairs, key=lambda pair: abs(mentions[pair[0]].first - mentions[pair[1]].first))


def phrase_truth(
    statement: Statement, words: Words, inflector: Inflector, small: Mapping[str, int], width: int
) -> NDArray[np.bool_]:
    """Which choices are right at each step, among `width` words; all false if unwritable."""
    parts = phrase_words(statement.phrase)
    truth = np.zeros((LONGEST_PHRASE, len(small) + FORMS * width), bool)
    here = np.flatnonzero(words.sentences == statement.sentence).tolist()
    forms = {n: inflector.forms(words.between(n, n)) for n in here}
    for step, part in enumerate(parts[: LONGEST_PHRASE - 1]):
        for form in range(FORMS):
            if found := [n for n in here if forms[n][form].lower() == part]:
                truth[step, len(small) + form * width + np.array(found)] = True
                break
        if part in small and (not found or len(part) <= 4):  # a word of substance is copied
            truth[step, small[part]] = True
    if truth.any(-1).sum() < len(parts):
        return np.zeros_like(truth)
    truth[len(parts), STOP] = True
    return truth


def hint_number(hint: str, numbers: dict[str, int]) -> int:
    """A rare hint counts as its commoner ending: "mobile banking trojan" as "banking trojan"."""
    parts = hint.split()
    endings = [" ".join(parts[start:]) for start in range(len(parts))]
    forms = (form for ending in endings for form in (ending.removesuffix("s"), ending))
    return next((numbers[form] for form in forms if form in numbers), IGNORED)


def labels_of(examples: Sequence[Example], inflector: Inflector) -> Labels:
    things = [thing for example in examples for thing in example.passage.things]
    categories = sorted({thing.category for thing in things})
    counts = Counter(thing.hint for thing in things if thing.hint)
    for plural in [hint for hint in counts if hint.endswith("s") and hint[:-1] in counts]:
        counts[plural[:-1]] += counts.pop(plural)
    hints = sorted(hint for hint, count in counts.items() if count >= FEWEST_USES)
    numbers = {hint: number for number, hint in enumerate(hints)}
    seen: dict[int, Counter[int]] = defaultdict(Counter)
    for thing in things:
        seen[hint_number(thing.hint, numbers)][categories.index(thing.category)] += 1
    usual = [
        sorted(c for c, count in seen[n].items() if count >= seen[n].total() / 10)
        for n in range(len(hints))
    ]
    added: Counter[str] = Counter()
    meanings = set()
    for example in examples:
        words = example.words
        for statement in example.passage.statements:
            here = np.flatnonzero(words.sentences == statement.sentence).tolist()
            written = {form.lower() for n in here for form in inflector.forms(words.between(n, n))}
            added.update(set(phrase_words(statement.phrase)) - written)
            meanings.add(statement.meaning)
    small = sorted(word for word, count in added.items() if count >= FEWEST_USES)
    phrases = [phrase for e in examples for phrase in {s.phrase for s in e.passage.statements}]
    return Labels(categories, hints, usual, sorted(meanings), ["", *small], seen_pairs(phrases))
