"""The extractor's tagger and linker. They are exported as they stand, so they deal in tensors.

Each reads one passage, or a batch of them in which padded words and mentions have rows of zeros.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from threatloom.agents.embedded.features import DISTANCES, PAIR_FEATURES
from threatloom.agents.embedded.labels import MODALITIES, Labels, Style
from threatloom.agents.embedded.tags import LONGEST_MENTION

WORD, MENTION, PAIR, TRIANGLE, GAZE = 384, 320, 160, 24, 16
ROUNDS = 2  # in which pairs see their neighbours
NEVER = -1e4  # a score that a softmax turns into nothing


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def embedding(rows: int, width: int) -> nn.Embedding:
    made = nn.Embedding(rows, width)
    nn.init.normal_(made.weight, std=0.2)
    return made


class Distances(nn.Linear):
    """The sum of an embedding for each of several bucketed distances."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__(features * DISTANCES, width, bias=False)
        nn.init.normal_(self.weight, std=0.2)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(one_hot(input, DISTANCES).flatten(-2))


def one_hot(numbers: Tensor, choices: int) -> Tensor:
    """A negative number gives zeros."""
    return (numbers[..., None] == torch.arange(choices)).float()


def _channels_last(tables: Tensor) -> Tensor:
    return tables.transpose(-3, -2).transpose(-2, -1)  # `movedim` is not exported rightly


class Tagger(nn.Module):
    """Pools tokens into words, and tags them in a `Style`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.project = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, WORD), nn.LayerNorm(WORD))
        self.style = nn.Parameter(torch.randn(len(Style()), WORD) * 0.3)
        self.tag = mlp(3 * WORD, 192, 5)

    def forward(self, states: Tensor, pooling: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        words = self.project(pooling @ states) + style.unsqueeze(-2) @ self.style
        words = words * pooling.sum(-1, keepdim=True)
        padded = functional.pad(words, (0, 0, 1, 1))
        around = [padded[..., :-2, :], words, padded[..., 2:, :]]
        return words, self.tag(torch.cat(around, -1)).log_softmax(-1)


class Neighbours(nn.Module):
    """Lets each pair see the pairs that share an end with it: rivals, list items and chains."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(PAIR)
        self.edges = nn.Linear(PAIR, 8 * TRIANGLE)
        self.mix = mlp(PAIR + 7 * TRIANGLE, PAIR, PAIR)

    def forward(self, table: Tensor, absent: Tensor) -> Tensor:
        x, beyond = self.norm(table), absent[..., None, None, :]
        below = beyond.transpose(-1, -2)
        edges = self.edges(x).transpose(-1, -2).transpose(-2, -3).contiguous()
        a, b, c, d, e, f, row, back = edges.split(TRIANGLE, -3)
        c, f, back = (part.transpose(-1, -2) for part in (c, f, back))
        paths = [
            (a + beyond).softmax(-1) @ b,
            c @ (d + below).softmax(-2),
            (e + beyond).softmax(-1) @ f,
            (f + beyond).softmax(-1) @ e,
            (row + beyond).amax(-1, keepdim=True) - row,
            (row + below).amax(-2, keepdim=True) - row,
            back,
        ]
        seen = _channels_last(torch.cat(paths, -3)).contiguous()
        change: Tensor = self.mix(torch.cat([x, seen], -1))
        return table + change


def _summing(averaging: Tensor) -> Tensor:
    """From a matrix that averages groups, one that sums each head's looks at them."""
    return (averaging > 0).float().transpose(-1, -2).unsqueeze(-3)


class Linker(nn.Module):
    """Types each mention, finds its antecedent, and scores each ordered pair as a fact.

    `antecedent` picks one mention; `covers` judges each on its own, since a plural has several.
    """

    def __init__(self, heads: int, labels: Labels) -> None:
        super().__init__()
        self.width = embedding(LONGEST_MENTION, MENTION)
        self.span = nn.Linear(3 * WORD, MENTION)
        self.mention = nn.Sequential(nn.GELU(), nn.LayerNorm(MENTION), nn.Dropout(0.2))
        self.category = nn.Linear(MENTION, len(labels.categories))
        self.hint = nn.Linear(MENTION, len(labels.hints))
        self.ends = nn.Linear(MENTION, 4 * PAIR)
        self.distances = Distances(PAIR_FEATURES, PAIR)
        self.attention = nn.Linear(2 * heads, PAIR)
        self.context = nn.Linear(WORD, PAIR)
        self.gaze = nn.Linear(heads, GAZE)
        self.neighbours = nn.ModuleList(Neighbours() for _ in range(ROUNDS))
        self.norm = nn.LayerNorm(PAIR)
        self.sizes = [1, 1, 2 * len(labels.meanings), len(MODALITIES), 1]
        self.verdicts = mlp(PAIR, PAIR, sum(self.sizes))
        self.verdicts.get_parameter("2.bias").data[0] = -3.0  # few pairs are facts

    def forward(
        self,
        words: Tensor,
        attention: Tensor,
        pooling: Tensor,
        mentions: Tensor,
        coverage: Tensor,
        features: Tensor,
    ) -> tuple[Tensor, ...]:
        first, last = mentions[..., 0], mentions[..., 1]
        edges = [one_hot(at, words.shape[-2]) @ words for at in (first, last)]
        spans = self.span(torch.cat([*edges, coverage @ words], -1))
        mention = self.mention(spans + self.width((last - first).clamp(max=LONGEST_MENTION - 1)))
        subject, object_, left, right = self.ends(mention).split(PAIR, -1)
        absent = (coverage.sum(-1) == 0) * NEVER

        # How much each head looks from each mention at each word, and so at each other mention.
        looks = (coverage @ pooling).unsqueeze(-3) @ attention @ _summing(pooling)
        between = _channels_last(torch.log1p(50 * (looks @ _summing(coverage))))
        by_word = looks.transpose(-1, -3)
        shared = _channels_last(by_word @ by_word.transpose(-1, -2))
        shared = shared / (shared.sum(-1, keepdim=True) + 1e-6)

        table = subject.unsqueeze(-2) + object_.unsqueeze(-3)
        table = table + left.unsqueeze(-2) * right.unsqueeze(-3) + self.distances(features)
        table = table + shared @ self.context(words).unsqueeze(-3)
        table = table + self.attention(torch.cat([between, between.transpose(-2, -3)], -1))
        for neighbours in self.neighbours:
            table = neighbours(table, absent)
        table = self.norm(table)
        link, antecedent, meaning, modality, covers = self.verdicts(table).split(self.sizes, -1)
        gaze = self.gaze(torch.log1p(50 * by_word)).transpose(-2, -3)
        typing = self.category(mention), self.hint(mention)
        scores = antecedent[..., 0] + absent.unsqueeze(-2), covers[..., 0], link[..., 0]
        return *typing, *scores, meaning, modality, table, gaze
