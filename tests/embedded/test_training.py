"""Training and export, on a tiny random DeBERTa."""

import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from threatloom.agents.embedded import encoder as runtime
from threatloom.agents.embedded.base import EncoderPlan, read_base
from threatloom.agents.embedded.features import coverage, pair_features, place_features
from threatloom.agents.embedded.labels import Style
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.published import base_tokenizer
from threatloom.agents.embedded.reader import Reader
from threatloom.agents.embedded.tuning import Tuning
from threatloom.inference import open_session
from threatloom.training.embedded import targets
from threatloom.training.embedded.curator_recipe import Choice, fitted
from threatloom.training.embedded.deberta import Encoder
from threatloom.training.embedded.examples import example_of, labels_of
from threatloom.training.embedded.export import export_encoder, export_heads
from threatloom.training.embedded.extractor import ExtractorNetwork
from threatloom.training.embedded.fitting import fit
from threatloom.training.embedded.passages import Passage, Statement, Thing, swap_names
from threatloom.training.embedded.targets import batch_of

PLAN = EncoderPlan(layers=2, frozen=0, rank=4, read=(1,), watched=(0, 1))
PASSAGE = Passage(
    "p",
    "written",
    "p",
    "Heron hit banks. It began using NEWT.",
    ((0, 16), (17, 37)),
    (
        Thing("threat actor", "group", ((0, 5),), ((17, 19),)),
        Thing("organization", "sector", ((10, 15),)),
        Thing("malware", "backdoor", ((32, 36),)),
    ),
    (
        Statement(0, "hit", 1, "targets", False, "asserted", 0),
        Statement(0, "began using", 2, "uses", False, "hedged", 1),
    ),
)
ROWS = [np.arange(5, 305), np.arange(400, 411)]  # long enough for the logarithmic buckets


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = DebertaV2Config(
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        relative_attention=True,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        initializer_range=0.08,
    )
    model, folder = (
        DebertaV2ForSequenceClassification(config).eval(),
        tmp_path_factory.mktemp("base"),
    )
    model.save_pretrained(folder)
    return model, folder / "model.safetensors"


@pytest.fixture(scope="module")
def trained(published, tmp_path_factory):
    inflector, example = Inflector(base_tokenizer()), example_of(PASSAGE, base_tokenizer())
    base = read_base(published[1], PLAN.layers)
    labels = labels_of([example] * 5, inflector)
    network = ExtractorNetwork(Encoder(base, PLAN, torch.float32), labels)
    folder = tmp_path_factory.mktemp("trained")
    random.seed(0)
    step = partial(batch_of, [example], labels, inflector, random.Random(0))
    fit(network, [step] * 90, 2e-3, folder / "checkpoint.pt")
    export_heads(network, folder)
    return network, base, folder, example.words


def on_onnx(published, trained, folder, int8):
    network, base, *_ = trained
    export_encoder(network.encoder, base, ROWS, folder / "ours", int8)
    runtime.prepare(published[1], folder / "ours", PLAN.layers, folder, int8)
    return runtime.Encoder(folder)


@torch.no_grad()
def test_the_encoder_matches_the_reference_implementation(published):
    model, checkpoint = published
    states, _ = Encoder(read_base(checkpoint, PLAN.layers), PLAN, torch.float32).eval()(ROWS)
    for ours, row in zip(states, ROWS, strict=True):
        theirs = model.deberta(torch.from_numpy(row)[None]).last_hidden_state[0]
        np.testing.assert_allclose(ours[: len(row)], theirs, atol=1e-4)


@pytest.mark.parametrize("int8, tolerance", [(False, 0.002), (True, 0.05)])
@torch.no_grad()
def test_the_onnx_encoder_matches_torch(published, trained, tmp_path, int8, tolerance):
    states, attention = on_onnx(published, trained, tmp_path, int8)(ROWS)
    expected, watched = trained[0].encoder(ROWS)
    for n, length in enumerate(map(len, ROWS)):
        looks = torch.cat(watched)[:, n, :length, :length], attention[:, n, :length, :length]
        for theirs, ours in ((expected[n, :length], states[n, :length]), looks):
            assert np.linalg.norm(ours - theirs.numpy()) < tolerance * np.linalg.norm(theirs)


@torch.no_grad()
def test_the_onnx_heads_match_torch(trained):
    network, _, folder, words = trained

    def both(name, *inputs):
        session = open_session(folder / f"{name}.onnx")
        names = [item.name for item in session.get_inputs()]
        ours = session.run(None, dict(zip(names, inputs, strict=True)))
        theirs = getattr(network, name)(*map(torch.from_numpy, inputs))
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(one, other, atol=1e-3)
        return ours

    rng, length, pooling = np.random.default_rng(0), len(words.tokens), words.pooling()
    spans, pairs = np.array([[0, 0], [2, 2], [4, 5], [7, 7]]), np.array([[0, 1], [2, 3], [1, 0]])
    vectors, _ = both("tagger", rng.random((length, 128), "f"), pooling, rng.random(2, "f"))
    mentions = spans, coverage(spans, len(words)), pair_features(words, spans)
    *_, table, gaze = both(
        "linker", vectors, rng.random((4, length, length), "f"), pooling, *mentions
    )
    a, b = pairs.T
    looks = np.concatenate([gaze[a], gaze[b]], -1)
    both("phraser", vectors, table[a, b], looks, place_features(words, spans, pairs))


def test_what_was_learnt_in_torch_is_read_back_through_onnx(published, trained, tmp_path):
    *_, folder, words = trained
    reader = Reader(on_onnx(published, trained, tmp_path, True), folder, base_tokenizer())
    mentions, links = reader.read(words, Tuning(Style(), 0, 0.5, 0.5))
    assert [mention.reference.names for mention in mentions] == [(0,), (1,), (0,), (3,)]
    said = [(link.subject, link.phrase, link.object, link.meaning) for link in links]
    assert said == [(0, "hit", 1, "targets"), (2, "began using", 3, "uses")]


@torch.no_grad()
def test_a_passage_costs_the_same_beside_a_longer_one(trained, monkeypatch):
    monkeypatch.setattr(targets, "MASKED_SHARE", 0)
    monkeypatch.setattr(targets, "MOVED_SHARE", 0)
    network, tokenizer = trained[0], base_tokenizer()
    longer = replace(
        PASSAGE,
        text=f"{PASSAGE.text} So did LARK, twice.",
        sentences=(*PASSAGE.sentences, (38, 57)),
        things=(*PASSAGE.things, Thing("malware", "backdoor", ((45, 49),))),
    )

    def losses(*passages):
        examples = [example_of(passage, tokenizer) for passage in passages]
        return network(batch_of(examples, network.labels, Inflector(tokenizer), random.Random(0)))

    one, other = losses(PASSAGE), losses(longer)
    for name, loss in losses(PASSAGE, longer).items():
        assert loss.item() == pytest.approx((one[name] + other[name]).item(), rel=1e-3, abs=1e-7)


def test_swapping_a_name_moves_every_offset():
    swapped = swap_names(PASSAGE, {"threat actor": ["Velvet Stoat"]}, 1, random.Random(0))
    spans = [span for thing in swapped.things for span in thing.names + thing.anaphors]
    assert [swapped.text[a:b] for a, b in spans] == ["Velvet Stoat", "It", "banks", "NEWT"]
    assert swapped.text[slice(*swapped.sentences[1])] == "It began using NEWT."


def test_a_plural_is_a_mention_of_each_of_its_things():
    things = [Thing("malware", "", (name,), ((19, 23),)) for name in ((0, 4), (9, 13))]
    passage = Passage("p", "", "p", "NEWT and LARK ran. Both hid.", ((0, 18), (19, 28)), things, ())
    mentions = example_of(passage, base_tokenizer()).mentions
    assert [sorted(mention.things) for mention in mentions] == [[0], [1], [0, 1]]


def test_the_curator_learns_which_cue_picks_the_name():
    latest, other = {"latest": 1, "constant": 1}, {"constant": 1}
    weights = fitted([Choice([other, latest], [False, True]), Choice([other], [False])] * 30)
    assert weights["constant"] < 0 < weights["constant"] + weights["latest"]
