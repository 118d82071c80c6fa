"""A passage as the encoder reads it: sub-word tokens, grouped into words."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

START_TOKEN, END_TOKEN, UNKNOWN_TOKEN = 1, 2, 3
# A hash or a URL is recognisable from its first pieces; the rest would only cost time.
TOKENS_PER_WORD = 7
_WORD = re.compile(
    r"\b[a-z]{3,5}\[?:\]?//\S*[\w/]"
    r"|\w+(?:(?:\[\.\]|\.(?![A-Z][a-z])|:?\\|@|-(?=\d))\w+)*"
    r"|\S"
)
_QUOTES = str.maketrans("‘’“”‐‑", "''\"\"--")


@dataclass(frozen=True)
class Words:
    """One row a word, in reading order."""

    text: str
    tokens: Ints  # with the start and end token
    owners: Ints  # the word of each token; -1 for the start and end token
    starts: Ints
    ends: Ints
    sentences: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def between(self, first: int, last: int) -> str:
        """The text from one word to another, both included."""
        return self.text[self.starts[first] : self.ends[last]]

    def pooling(self) -> Floats:
        """A words-by-tokens matrix that averages each word's tokens."""
        member = (self.owners[None, :] == np.arange(len(self))[:, None]).astype(np.float32)
        return np.asarray(member / member.sum(1, keepdims=True), np.float32)


def split_words(tokenizer: Tokenizer, text: str, sentence_starts: Sequence[int]) -> Words:
    """Tokenise `text`. Text that the tokenizer ignores, such as blanks alone, gives no words."""
    word_starts = {match.start() for match in _WORD.finditer(text)}
    encoding = tokenizer.encode(text.translate(_QUOTES), add_special_tokens=False)
    groups: list[list[int]] = []
    starts: list[int] = []
    ends: list[int] = []
    pending: list[int] = []  # a bare word-boundary mark belongs to the word after it
    for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        start = end - len(text[start:end].lstrip())
        if start == end:
            pending = [token]
            continue
        if not groups or (start >= ends[-1] and start in word_starts):
            groups.append(pending)
            starts.append(start)
            ends.append(end)
        pending = []
        groups[-1].append(max(token, UNKNOWN_TOKEN))  # "[SEP]" in a report is only text
        ends[-1] = end
    groups = [group[:TOKENS_PER_WORD] for group in groups]
    owners = [number for number, group in enumerate(groups) for _ in group]
    return Words(
        text,
        np.array([START_TOKEN, *(token for group in groups for token in group), END_TOKEN]),
        np.array([-1, *owners, -1]),
        np.array(starts, np.int64),
        np.array(ends, np.int64),
        np.array([bisect_right(sentence_starts, start) - 1 for start in starts], np.int64),
    )


def load_tokenizer(path: Path) -> Tokenizer:
    """A tokenizer that cuts nothing off."""
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
