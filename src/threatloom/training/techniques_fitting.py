"""Fit a linear support vector machine for each technique, on partly labelled sentences."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.svm import LinearSVC

from threatloom.knowledge.entries import parent_of
from threatloom.knowledge.features import PHRASE_BIT, located_features
from threatloom.knowledge.model import LENGTH_DAMPING, TechniqueModel, technique_number
from threatloom.training.techniques_corpus import Example

# Set by three-fold cross-validation over the training reports.
COST = 0.4
FEWEST_SENTENCES = 3  # that a feature must occur in
PHRASE_SCALE = 0.5  # of a phrase or word pair, against a word
CONTRAST = 0.4  # how much a feature gains by being lopsided between a technique and the rest
POSITIVE_WEIGHT = 2.0
PROCEDURE_WEIGHT = 0.3  # ATT&CK's sentences are many, and tidier than a report's
POSSIBLE_WEIGHT = 0.2  # of a procedure as a negative, where its subject does use the technique
UNCOVERED_WEIGHT = 0.1  # of a TRAM2 sentence as a negative, for a technique outside its fifty
SMALLEST_WEIGHT = 0.04  # smaller ones are dropped, to keep the file small


class Fitter:
    """Holds the features of all examples, so that many models can be fitted to parts of them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.hashes, self.scales, self.matrix = _features([e.text for e in examples])
        self.sources = np.array([example.source for example in examples])
        self.covered = {id_ for e in examples if e.source == "tram2" for id_ in e.techniques}
        self.positive: dict[str, list[int]] = defaultdict(list)
        self.possible: dict[str, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            for id_ in example.techniques | set(map(parent_of, example.techniques)):
                self.positive[id_].append(row)
            for id_ in example.possible:
                self.possible[id_].append(row)

    def fit(self, techniques: Sequence[str], held_out: Sequence[str] = ()) -> TechniqueModel:
        """An uncalibrated model of the techniques, which has not seen the reports `held_out`."""
        used = ~np.isin([example.report for example in self.examples], list(held_out))
        matrix, techniques = self.matrix[used], sorted(techniques)
        present = sparse.csr_array(matrix.T > 0, dtype=np.float64)
        rows, biases = [], []
        for technique in techniques:
            labels, weights = self._targets(technique)
            row, bias = _fit_one(matrix, present, labels[used], weights[used])
            rows.append(sparse.csr_array([np.where(abs(row) < SMALLEST_WEIGHT, 0, row)]))
            biases.append(bias)
        table = sparse.vstack(rows).tocsc()
        return TechniqueModel(
            techniques=np.array([technique_number(id_) for id_ in techniques], np.uint32),
            biases=np.array(biases, np.float32),
            hashes=self.hashes,
            scales=self.scales,
            starts=table.indptr.astype(np.int32),
            columns=table.indices.astype(np.uint16),
            weights=table.data.astype(np.float16),
            calibration=np.zeros(0, np.float32),
        )

    def _targets(self, technique: str) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Each example's label, and how far it can be trusted. A parent covers its children."""
        labels = np.zeros(len(self.examples), bool)
        labels[self.positive[technique]] = True
        weights = np.ones(len(self.examples))
        weights[self.possible[technique]] = POSSIBLE_WEIGHT
        if technique not in self.covered:
            weights[self.sources == "tram2"] = UNCOVERED_WEIGHT
        relatives = self.positive[parent_of(technique)]
        weights[relatives] *= self.sources[relatives] != "annoctr"  # it labels parents only
        weights[labels] = POSITIVE_WEIGHT
        weights[self.sources == "procedure"] *= PROCEDURE_WEIGHT
        return labels, weights


def _features(
    texts: Sequence[str],
) -> tuple[NDArray[np.uint32], NDArray[np.float16], sparse.csr_array]:
    """The features' hashes and scales, and each text's vector as the model will compute it."""
    bags = [list(dict(located_features(text))) for text in texts]
    flat = np.array([feature for bag in bags for feature in bag], np.uint32)
    hashes, columns, counts = np.unique(flat, return_inverse=True, return_counts=True)
    starts = np.cumsum([0, *map(len, bags)], dtype=np.int32)
    common = counts >= FEWEST_SENTENCES
    matrix = sparse.csr_array((np.ones(len(flat)), columns.astype(np.int32), starts))[:, common]
    hashes, rarity = hashes[common], np.log(len(texts) / counts[common])
    phrases = hashes & PHRASE_BIT > 0
    scales = np.where(phrases, PHRASE_SCALE, 1) * rarity / np.median(rarity[~phrases])
    scales = scales.astype(np.float16)
    matrix = matrix @ sparse.diags_array(scales.astype(np.float64))
    lengths = np.sqrt(matrix.power(2).sum(axis=1) + LENGTH_DAMPING)
    return hashes, scales, sparse.csr_array(sparse.diags_array(1 / lengths) @ matrix)


def _fit_one(
    matrix: sparse.csr_array,
    present: sparse.csr_array,
    labels: NDArray[np.bool_],
    weights: NDArray[np.float64],
) -> tuple[NDArray[np.float64], float]:
    """An SVM over features stretched by their naive Bayes log ratio."""
    inside, outside = present @ (labels * weights), present @ (~labels * weights)
    ratio = (inside + 0.5) / (outside * inside.sum() / outside.sum() + 0.5)
    stretch = 0.5 + CONTRAST * np.abs(np.log(ratio))
    stretched = matrix.copy()
    stretched.data *= stretch[matrix.indices]
    machine = LinearSVC(C=COST, dual=True, tol=0.3, random_state=0).fit(stretched, labels, weights)
    return machine.coef_[0] * stretch, float(machine.intercept_[0])
