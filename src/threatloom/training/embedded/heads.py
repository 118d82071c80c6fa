"""The extractor's tagger and linker. They are exported as they stand, so they deal in tensors."""

import torch
from torch import Tensor, nn

from threatloom.agents.embedded.features import DISTANCES, PAIR_FEATURES
from threatloom.agents.embedded.labels import MODALITIES, Labels
from threatloom.agents.embedded.tags import LONGEST_MENTION

WORD, MENTION, PAIR, TRIANGLE, GAZE = 384, 320, 160, 24, 16


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def embedding(rows: int, width: int) -> nn.Embedding:
    made = nn.Embedding(rows, width)
    nn.init.normal_(made.weight, std=0.2)
    return made


def lookup(rows: int, width: int) -> nn.Linear:
    """An embedding table for one-hot inputs."""
    made = nn.Linear(rows, width, bias=False)
    nn.init.normal_(made.weight, std=0.2)
    return made


class Tagger(nn.Module):
    """Pools tokens into words and tags them.

    `style` runs from 0, labels by the guide, to 1, the choices of CTINexus's analysts.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.project = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, WORD), nn.LayerNorm(WORD))
        self.style = nn.Parameter(torch.randn(WORD) * 0.3)
        self.tag = mlp(3 * WORD, 192, 5)

    def forward(self, states: Tensor, pooling: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        words = self.project(pooling @ states) + style * self.style
        edge = torch.zeros_like(words[:1])
        around = [torch.cat([edge, words[:-1]]), words, torch.cat([words[1:], edge])]
        return words, self.tag(torch.cat(around, -1)).log_softmax(-1)


class Neighbours(nn.Module):
    """Lets each pair see the pairs that share an end with it: rivals, list items and chains."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(PAIR)
        self.edges = nn.Linear(PAIR, 8 * TRIANGLE)
        self.mix = mlp(PAIR + 7 * TRIANGLE, PAIR, PAIR)

    def forward(self, table: Tensor) -> Tensor:
        x = self.norm(table)
        a, b, c, d, e, f, row, back = self.edges(x).permute(2, 0, 1).contiguous().split(TRIANGLE)
        paths = [
            a.softmax(2) @ b,
            c.transpose(1, 2) @ d.softmax(1),
            e.softmax(2) @ f.transpose(1, 2),
            f.transpose(1, 2).softmax(2) @ e,
            row.amax(2, keepdim=True) - row,
            row.amax(1, keepdim=True) - row,
            back.transpose(1, 2),
        ]
        seen = torch.cat(paths).permute(1, 2, 0).contiguous()
        change: Tensor = self.mix(torch.cat([x, seen], -1))
        return table + change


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
        self.distances = lookup(PAIR_FEATURES * DISTANCES, PAIR)
        self.attention = nn.Linear(2 * heads, PAIR)
        self.context = nn.Linear(WORD, PAIR)
        self.gaze = nn.Linear(heads, GAZE)
        self.neighbours = nn.Sequential(Neighbours(), Neighbours(), nn.LayerNorm(PAIR))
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
        first, last = mentions[:, 0], mentions[:, 1]
        spans = self.span(torch.cat([words[first], words[last], coverage @ words], -1))
        mention = self.mention(spans + self.width((last - first).clamp(max=LONGEST_MENTION - 1)))
        subject, object_, left, right = self.ends(mention).split(PAIR, -1)

        # How much each head looks from each mention at each word, and so at each other mention.
        looks = ((coverage @ pooling) @ attention) @ (pooling > 0).to(attention.dtype).T
        between = torch.log1p(50 * (looks @ (coverage > 0).to(looks.dtype).T)).permute(1, 2, 0)
        by_word = looks.permute(2, 1, 0)
        shared = (by_word @ by_word.transpose(1, 2)).permute(1, 2, 0)
        context = (shared / (shared.sum(-1, keepdim=True) + 1e-6)) @ self.context(words)

        table = subject[:, None] + object_[None] + left[:, None] * right[None] + context
        table = table + self.attention(torch.cat([between, between.transpose(0, 1)], -1))
        table = self.neighbours(table + self.distances(features))
        link, antecedent, meaning, modality, covers = self.verdicts(table).split(self.sizes, -1)
        gaze = self.gaze(torch.log1p(50 * by_word)).transpose(0, 1)
        typing = self.category(mention), self.hint(mention)
        scores = antecedent[..., 0], covers[..., 0], link[..., 0]
        return *typing, *scores, meaning, modality, table, gaze
