import numpy as np
import pytest
from core.sketch import graph

from threatloom.agents.embedded.claims import claim_of
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.passages import passages
from threatloom.agents.embedded.phrases import Inflector, spell
from threatloom.agents.embedded.published import base_tokenizer
from threatloom.agents.embedded.tags import best_mentions, tags_of
from threatloom.agents.embedded.words import END_TOKEN, split_words
from threatloom.graph import Report
from threatloom.read.chunks import chunks


def test_words_keep_indicators_whole_and_offsets_in_code_points():
    text = "🦩 Héron’s  relay[.]example hit CVE-2099-1000."
    words = split_words(base_tokenizer(), text, [0])
    found = [words.between(n, n) for n in range(len(words))]
    assert found == ["🦩", "Héron", "’", "s", "relay[.]example", "hit", "CVE-2099-1000", "."]


def test_a_special_token_in_a_report_is_plain_text():
    assert END_TOKEN not in split_words(base_tokenizer(), "a [SEP] b", [0]).tokens[:-1]


def test_mentions_are_recovered_from_their_tags_and_stop_at_a_sentence():
    mentions = np.array([[0, 0], [1, 3], [5, 6]])
    scores = np.log(np.eye(5)[tags_of(mentions, 7)] + 0.01)
    assert best_mentions(scores, np.zeros(7), 0).tolist() == mentions.tolist()
    assert [5, 6] not in best_mentions(scores, np.array([0] * 6 + [1]), 0).tolist()


@pytest.mark.parametrize(
    "forms", ["using use uses used", "dropping drop drops dropped", "relying rely relies relied"]
)
def test_verb_forms(forms):
    assert Inflector(base_tokenizer()).forms(forms.split()[0]) == tuple(forms.split())


def test_a_phrase_drops_an_opening_capital_and_the_words_of_its_ends():
    words = split_words(base_tokenizer(), "Found in May, NEWT spread", [0])
    choices = Inflector(base_tokenizer()).choices(words, ["", "was"])
    steps, ends = np.array([1, 2, 3, 4, 0, 7]), np.array([[4, 4], [2, 2]])
    assert spell(steps, choices, words, ends) == "was found in"


def test_a_claim_marks_the_closest_mentions():
    names = {"Heron": "", "NEWT": ""}
    known = graph("Heron is old, and Heron used NEWT.", names, [("Heron", "used", "NEWT", 0)])
    assert claim_of(known, known.facts[0]).marked() == "Heron is old, and @ Heron @ used # NEWT # ."


def test_a_kind_of_malware_needs_its_word_in_the_report():
    labels = Labels(["malware"], ["ransomware", "information stealer"], [[0], [0]], [], [])
    chances = np.array([0.7, 0.3])
    assert labels.best_hint(0, chances, "the NEWT ransomware") == "ransomware"
    assert labels.best_hint(0, chances, "NEWT Stealer") == "information stealer"
    assert labels.best_hint(0, chances, "NEWT spread") == "malware"


def test_a_footnote_mark_is_no_part_of_a_name():
    report = Report("r", "r", "It came from TrickBot.2 Ryuk followed.")
    (passage,) = passages(report, *chunks(report.text, 1000, 0))
    assert passage.words.text == "It came from TrickBot.  Ryuk followed."
