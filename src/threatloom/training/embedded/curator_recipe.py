"""What the curator is trained on: whole articles, in which each description has its name."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.feature_extraction import DictVectorizer

from threatloom.agents.embedded import names
from threatloom.agents.embedded.antecedents import WEIGHTS, Antecedents, Features
from threatloom.agents.embedded.curator import named_merges
from threatloom.agents.roles import Extractor
from threatloom.graph import Graph, Report, Span
from threatloom.read.metadata import find_title
from threatloom.training.embedded import corpus

PENALTY = 5.0  # on the squared weights; set by cross-validation over the articles


@dataclass(frozen=True)
class Article:
    graph: Graph
    references: dict[Span, str]  # each labelled description's name; empty if it has none


@dataclass(frozen=True)
class Choice:
    candidates: list[Features]
    right: list[bool]  # all false if the description stands for none of them


def articles(data: Path, labels: Path, extractor: Extractor) -> Iterator[Article]:
    texts = corpus.source_texts(data)
    for row in corpus.read_rows(labels / "references.jsonl"):
        text = corpus.text_of(row, texts)
        report = Report("", "", text, title=find_title(text))
        found = extractor.extract(report)
        references = {Span(*at): text[slice(*name)] if name else "" for at, name in row["marks"]}
        yield Article(Graph(report, tuple(found.entities), tuple(found.facts)), references)


def choices(article: Article) -> Iterator[Choice]:
    """One for each labelled description that the extractor left without a name."""
    graph = article.graph
    same, _ = named_merges(graph)
    antecedents = Antecedents(graph, same)
    for entity in graph.entities:
        meant = [name for at, name in article.references.items() if at.overlaps(entity.mentions[0])]
        if meant and names.is_vague(entity.name, entity.category):
            core = names.core(meant[0], entity.category)
            right = {
                same.find(other.id)
                for other in graph.entities
                if core and names.core(other.name, entity.category) == core
            }
            if candidates := dict(antecedents.candidates(entity)):
                yield Choice([*candidates.values()], [owner in right for owner in candidates])


def fitted(examples: Sequence[Choice]) -> dict[str, float]:
    """The weights of a softmax over each description's candidates, in which "none" scores 0."""
    columns = DictVectorizer(sparse=False).fit([f for e in examples for f in e.candidates])
    most = max(len(example.right) for example in examples)
    table = np.zeros((len(examples), most + 1, len(columns.feature_names_)))
    absent, wrong = np.ones((2, len(examples), most + 1), bool)
    for row, example in enumerate(examples):
        count = len(example.right)
        table[row, 1 : count + 1] = columns.transform(example.candidates)
        absent[row, : count + 1] = False
        wrong[row, : count + 1] = np.logical_not([not any(example.right), *example.right])
    weights = torch.zeros(table.shape[-1], dtype=torch.double, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        scores = torch.from_numpy(table) @ weights
        every, right = (scores.masked_fill(torch.from_numpy(m), -1e4) for m in (absent, wrong))
        total = (every.logsumexp(1) - right.logsumexp(1)).sum() + PENALTY * weights.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return dict(
        zip(columns.feature_names_, weights.detach().numpy().round(3).tolist(), strict=True)
    )


def train_curator(data: Path, labels: Path, extractor: Extractor, output: Path) -> None:
    examples = [c for article in articles(data, labels, extractor) for c in choices(article)]
    (output / WEIGHTS).parent.mkdir(parents=True, exist_ok=True)
    (output / WEIGHTS).write_text(json.dumps(fitted(examples), indent=0) + "\n", encoding="utf-8")
