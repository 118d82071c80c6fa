import numpy as np
import pytest
from core.sketch import graph

from threatloom.agents.embedded.claims import Claim, claim_of
from threatloom.agents.embedded.grammar import Grammar, seen_pairs
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.passages import MOST_TOKENS, passages
from threatloom.agents.embedded.phrases import Inflector, likeliest, spell
from threatloom.agents.embedded.published import base_tokenizer
from threatloom.agents.embedded.references import references
from threatloom.agents.embedded.tags import best_mentions, edge_chances, parted, tags_of
from threatloom.agents.embedded.tuning import tuning_for
from threatloom.agents.embedded.words import END_TOKEN, split_words
from threatloom.graph import Report, Span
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
    "forms",
    [
        "using use uses used",
        "dropping drop drops dropped",
        "relying rely relies relied",
        "relies rely relies relied",
        "launches launch launches launched",
        "stole steal steals stolen",
        "writing write writes written",
    ],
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
    labels = Labels(["malware"], ["ransomware", "information stealer"], [[0], [0]], [], [], [])
    chances = np.array([0.7, 0.3])
    assert labels.best_hint(0, chances, "the NEWT ransomware") == "ransomware"
    assert labels.best_hint(0, chances, "NEWT Stealer") == "information stealer"
    assert labels.best_hint(0, chances, "NEWT spread") == "malware"


def test_a_footnote_mark_is_no_part_of_a_name():
    report = Report("r", "r", "It came from TrickBot.2 Ryuk followed.")
    (passage,) = passages(report, *chunks(report.text, 1000, 0))
    assert passage.words.text == "It came from TrickBot.  Ryuk followed."


def test_a_mention_that_may_run_on_is_less_sure_to_be_whole():
    chances = np.eye(5)[tags_of(np.array([[0, 0], [2, 2]]), 4)]
    chances[3] = [0.6, 0, 0, 0.4, 0]
    whole = edge_chances(np.log(chances + 1e-9), np.array([[0, 0], [2, 2]]))
    assert whole == pytest.approx([1, 0.6])


@pytest.mark.parametrize(
    "chances, expected",
    [
        ({"is the of": 0.5, "is hidden in": 0.3}, "is hidden in"),
        ({"": 0.7, "hosts": 0.1}, "hosts"),
        ({"hosts": 0.4, "is hidden in": 0.5}, "is hidden in"),
    ],
)
def test_the_likeliest_phrase_that_reads_as_english_wins(chances, expected):
    grammar = Grammar(seen_pairs(["is the author of", "is hidden in", "hosts"] * 30))
    assert likeliest([*chances], np.log([*chances.values()]), grammar)[0] == expected


def test_beams_that_spell_one_phrase_add_up():
    best = likeliest(
        ["hit", "uses", "uses"], np.log([0.4, 0.3, 0.2]), Grammar(seen_pairs(["hit", "uses"]))
    )
    assert best == ("uses", pytest.approx(0.5))


def meant(wordings, *anaphors, covers=0.0, aliases=False):
    """The names of the last mention. The first two are names; `anaphors` are the other rows."""
    antecedents = np.vstack([np.eye(len(wordings))[:2], *anaphors])
    covering = np.full(antecedents.shape, covers)
    linked = np.full(antecedents.shape, False)
    linked[0, 1] = aliases
    return references(wordings, ["malware"] * len(wordings), antecedents, covering, linked)[
        -1
    ].names


def test_a_chain_of_anaphors_adds_to_the_name_at_its_end():
    assert meant(["NEWT", "LARK", "the tool", "It"], [1, 0, 0, 0], [0.4, 0.2, 0.4, 0]) == (0,)


def test_a_description_between_two_names_is_given_to_neither():
    assert meant(["NEWT", "LARK", "the tool"], [0.55, 0.45, 0]) == (2,)


@pytest.mark.parametrize(
    "wording, names",
    [("Both", (0, 1)), ("the flaws", (0, 1)), ("the backdoor", (2,)), ("the operators", (2,))],
)
def test_only_a_plural_stands_for_two_names(wording, names):
    assert meant(["Heron", "Stoat", wording], [0.5, 0.5, 0], covers=0.9) == names


def test_two_names_of_one_thing_are_no_rivals():
    assert meant(["NEWT", "LARK", "the tool"], [0.55, 0.45, 0], aliases=True) == (0,)
    assert meant(["NEWT", "NEWT loader", "the tool"], [0.55, 0.45, 0]) == (0,)


@pytest.mark.parametrize(
    "subject, phrase, expected",
    [
        ("attackers", "steals", "steal"),
        ("Heron", "have been using", "has been using"),
        ("Heron", "use", "uses"),
        ("list of hosts", "are sent to", "is sent to"),
        ("Heron", "can steal", "can steal"),
        ("Heron", "set up", "set up"),
        ("Heron", "also uses", "also uses"),
        ("Acme Systems", "has patched", "has patched"),
    ],
)
def test_the_verb_agrees_with_the_name(subject, phrase, expected):
    assert Inflector(base_tokenizer()).agreeing(phrase, subject) == expected


@pytest.mark.parametrize("mention, indirect", [("It", True), ("Heron gang", False)])
def test_a_claim_is_indirect_if_a_mention_lacks_its_name(mention, indirect):
    text = f"{mention} used NEWT"
    places = Span(0, len(mention)), Span(len(text) - 4, len(text))
    assert Claim(text, "Heron", "used", "NEWT", *places).is_indirect == indirect


def test_a_claim_across_two_sentences_is_indirect():
    claim = Claim("NEWT is new. Keys are logged.", "NEWT", "logs", "Keys", Span(0, 4), Span(13, 17))
    assert claim.is_indirect


def test_the_vendor_is_not_the_malware():
    assert meant(["NEWT", "LARK", "The vendor"], [1, 0, 0]) == (2,)


def test_a_sentence_of_too_many_tokens_is_read_in_parts():
    report = Report("r", "r", "The group used the tool " + "!;," * 400 + " and then NEWT.")
    parts = list(passages(report, *chunks(report.text, 1400, 0)))
    assert max(len(part.words.tokens) for part in parts) <= MOST_TOKENS
    assert "".join(part.words.text for part in parts) == report.text


def test_only_a_brief_is_read_in_the_style_of_news():
    assert [tuning_for("x" * size).style.news > 0 for size in (900, 50_000)] == [True, False]


@pytest.mark.parametrize(
    "text, finer, split",
    [
        ("Norway and Poland", [[0, 0], [2, 2]], True),
        ("firms in Norway", [[0, 0], [2, 2]], True),
        ("Trinidad and Tobago", [[0, 2]], False),
        ("search and rescue", [[0, 0], [2, 2]], False),
        ("flaw affecting Chrome", [[0, 0], [2, 2]], False),
    ],
)
def test_a_span_that_joins_a_name_to_something_else_is_split(text, finer, split):
    words = split_words(base_tokenizer(), text, [0])
    found = parted(np.array([[0, 2]]), np.array(finer), words)
    assert found.tolist() == (finer if split else [[0, 2]])
