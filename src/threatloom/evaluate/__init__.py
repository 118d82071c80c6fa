"""Score graphs against an answer key, with TACTIC-KG's metrics and a strict F1."""

from threatloom.evaluate.keys import KeyReport, pair_up, read_key
from threatloom.evaluate.scores import Counts, mean_figures, score_triples
from threatloom.evaluate.triples import Triple, triples_of

__all__ = [
    "Counts",
    "KeyReport",
    "Triple",
    "mean_figures",
    "pair_up",
    "read_key",
    "score_triples",
    "triples_of",
]
