from itertools import permutations

import numpy as np
import pytest

from threatloom.evaluate import Counts, Triple, mean_figures, score_triples
from threatloom.evaluate.assignment import best_assignment
from threatloom.evaluate.names import same_name
from threatloom.evaluate.similarity import cosines

USES = Triple("Copper Heron", "uses", "GLASSNEWT", "Attacker", "Malware")
HITS = Triple("Tin Egret", "targets", "hospitals in Norway", "Attacker", "Organization")


def figures(expected, found):
    return score_triples(expected, found).figures()


def test_the_key_itself_scores_100():
    assert set(figures([USES, HITS], [HITS, USES]).values()) == {100}


def test_only_the_strict_score_sees_a_reversed_fact():
    reversed_ = Triple("GLASSNEWT", "uses", "Copper Heron")
    counts = score_triples([USES], [reversed_])
    assert (counts.figures()["F1"], counts.figures()["strictF1"]) == (100, 0)
    assert (counts.missed, counts.extra) == ((USES,), (reversed_,))


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        (USES, Triple("GLASSNEWT", "is used by", "the Copper Heron group")),
        (USES, Triple("Heron crew", "uses", "GLASSNEWT", subject_aliases=("Copper Heron",))),
        (Triple("TA9901", "is tracked as", "Heron"), Triple("Heron", "is also known as", "TA9901")),
    ],
)
def test_passives_and_aliases_match_strictly(expected, found):
    assert figures([expected], [found])["strictF1"] == 100


def test_matching_is_one_to_one():
    result = figures([USES, HITS], [USES, USES, USES])
    assert [round(result[name]) for name in ("P", "R", "F1", "GraphSim")] == [33, 50, 40, 25]


def test_typing_counts_each_end_and_ignores_subtypes():
    key = [Triple("GLASSNEWT", "drops", "update.dll", "Malware", "Indicator: File")]
    right = figures(key, [Triple("GLASSNEWT", "drops", "update.dll", "malware", "Indicator_IP")])
    half = figures(key, [Triple("GLASSNEWT", "drops", "update.dll", "Tool", "Indicator")])
    assert (right["FTA"], right["PTA"], half["FTA"], half["PTA"]) == (100, 100, 0, 50)


def test_a_key_without_types_has_no_typing_score():
    assert "PTA" not in figures([Triple("Copper Heron", "uses", "GLASSNEWT")], [USES])


def test_empty_sides():
    assert set(figures([USES], []).values()) == set(figures([], [USES]).values()) == {0}
    assert set(figures([], []).values()) == {100}


def test_the_mean_is_over_reports():
    assert mean_figures([Counts(1, 1, 1), Counts(9, 9, 0)])["F1"] == 50


def test_names_are_compared_by_words():
    assert same_name("Emotet", "the Emotet banking trojan")
    assert not same_name("APT28", "APT29")
    assert not same_name("CVE-2099-1", "CVE-2099-2")
    assert not same_name("the", "the")


def test_similarity_matches_the_reference_model():
    # The figure is from an independent implementation of all-MiniLM-L12-v2.
    assert cosines([str(USES)], [str(HITS), str(USES)])[0] == pytest.approx([0.20413, 1], abs=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (5, 3), (5, 5), (0, 2)])
def test_assignment_is_as_good_as_trying_every_one(shape):
    random = np.random.default_rng(0)
    for gains in [*random.normal(size=(15, *shape)), *random.integers(2, size=(15, *shape))]:
        rows, columns = best_assignment(gains)
        wide = gains if shape[0] <= shape[1] else gains.T
        choices = permutations(range(max(shape)), min(shape))
        best = max(sum(wide[pair] for pair in enumerate(choice)) for choice in choices)
        assert len(set(rows)) == len(set(columns)) == min(shape)
        assert gains[rows, columns].sum() == pytest.approx(best)
