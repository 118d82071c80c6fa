"""Examples from graphs, and LoRA training on a tiny model made here."""

import json
from dataclasses import replace

import pytest
from llm.scripted import TEXT, graph, report, span
from typer.testing import CliRunner

from threatloom.cli.app import app
from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Rejected
from threatloom.graph_json import to_json
from threatloom.ontology import load_ontology
from threatloom.training.llm.examples import Example
from threatloom.training.llm.recipe import Recipe

FIRST, SECOND, THIRD = (f"{sentence.rstrip('.')}." for sentence in TEXT.split(". "))
RECIPE = Recipe("", 2, 0.01, 2, 2, 2000, 4096, None, None, 0)
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {{ m.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)


@pytest.fixture
def reviewed():
    """A finished graph: an alias merged, a pronoun resolved, a denial and a reviewer's refusal."""
    facts = [
        ("Copper Heron", "deployed", "GLASSNEWT", FIRST),
        ("GLASSNEWT", "targeted", "Orvane Bank", SECOND),
    ]
    plain = graph(TEXT, ["Copper Heron", "GLASSNEWT", "Orvane Bank", "Tinwhistle"], *facts)
    actor, malware, *rest = plain.entities
    [term] = load_ontology("stix").find("malware")
    actor = replace(actor, aliases=("TA9901",), mentions=(*actor.mentions, span(TEXT, "TA9901")))
    mentions = (*malware.mentions, span(TEXT, "The backdoor"))
    refused = [
        ("extract", "the report denies it", "Copper Heron", "used", "Tinwhistle", THIRD),
        ("review", "wrong", "Orvane Bank", "runs", "GLASSNEWT", SECOND),
        ("verify", "unsure", "TA9901", "made", "GLASSNEWT", FIRST),
    ]
    return replace(
        plain,
        entities=(actor, replace(malware, mentions=mentions, class_=term.iri), *rest),
        facts=(plain.facts[0], replace(plain.facts[1], modality="hedged")),
        rejected=tuple(Rejected(*words, (span(TEXT, evidence),)) for *words, evidence in refused),
        ontology="stix",
    )


def lessons(role, *graphs, **options):
    examples = replace(RECIPE, **options).examples(role, graphs)
    return [(example.messages[1]["content"], json.loads(example.target)) for example in examples]


def test_a_model_that_learnt_its_examples_gives_the_graph_back(server, team, reviewed):
    """The server knows only the training prompts, so this also holds them equal to inference's."""
    learnt = {str(e.messages): e.target for e in RECIPE.examples("extractor", [reviewed])}
    server.script = lambda body: learnt[str(body["messages"])]
    found = team().extractor.extract(report())
    names = {entity.id: entity.name for entity in found.entities}
    assert [(names[f.subject], f.phrase, names[f.object], f.modality) for f in found.facts] == [
        ("Copper Heron", "deployed", "GLASSNEWT", "asserted"),
        ("Copper Heron", "is also known as", "TA9901", "asserted"),
        ("GLASSNEWT", "targeted", "Orvane Bank", "hedged"),
    ]
    assert [item.reason for item in found.rejected] == ["the report denies it"]


def test_the_verifier_is_trained_on_the_prompts_that_it_is_asked(server, team, reviewed):
    learnt = {str(e.messages): e.target for e in RECIPE.examples("verifier", [reviewed])}
    server.script = lambda body: learnt[str(body["messages"])]
    verdicts = team().verifier.verify(reviewed, reviewed.facts)
    assert [(v.support, v.modality) for v in verdicts] == [
        ("explicit", "asserted"),
        ("explicit", "hedged"),
    ]


def test_chunks_overlap():
    text = " ".join(f"Heron came on day {number} of the month." for number in range(12))
    found = lessons("extractor", graph(text, ["Heron"]), chunk_size=200)
    shown = "".join(prompt for prompt, reply in found if "entities" in reply)
    assert {shown.count(f"day {number} of") for number in range(12)} == {1, 2}


def test_negatives_are_corruptions_denials_and_a_reviewers_refusals(reviewed):
    claims = {
        prompt.rpartition("Claim: ")[2]: (reply["supported"], reply["modality"])
        for seed in range(20)
        for prompt, reply in lessons("verifier", reviewed, seed=seed)
    }
    assert claims["GLASSNEWT | deployed | Copper Heron"] == ("no", "asserted")
    assert claims["Orvane Bank | runs | GLASSNEWT"] == ("no", "asserted")
    assert claims["Copper Heron | used | Tinwhistle"] == ("no", "denied")
    assert claims["Copper Heron | is also known as | TA9901"] == ("yes", "asserted")
    true_or_unknown = ["TA9901 | deployed | GLASSNEWT", "TA9901 | is also known as | Copper Heron"]
    assert claims.keys().isdisjoint([*true_or_unknown, "TA9901 | made | GLASSNEWT"])


def test_the_curator_learns_merges_and_only_bridges_across_components(reviewed):
    first, second = reviewed.facts
    loop = replace(first, id="again", phrase="ran", origin="curate")
    bridged = replace(reviewed, facts=(first, replace(second, origin="curate"), loop))
    [(prompt, reply)] = lessons("curator", bridged)
    assert "- Copper Heron; GLASSNEWT\n- TA9901\n- Orvane Bank" in prompt
    assert reply["merges"] == [{"keep": "Copper Heron", "absorb": "TA9901"}]
    assert [bridge["phrase"] for bridge in reply["bridges"]] == ["targeted"]


def test_the_typer_learns_to_pick_the_class_or_to_decline(reviewed):
    found = [lesson for seed in range(40) for lesson in lessons("typer", reviewed, seed=seed)]
    assert {(reply["choice"], "\n- malware:" in prompt) for prompt, reply in found} == {
        ("malware", True),
        ("none", False),
    }
    with pytest.raises(ThreatloomError, match="graphs that have been typed"):
        lessons("typer", replace(reviewed, ontology=None))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a one-layer model whose words are `a` to `h`."""
    pytest.importorskip("peft")
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder, words = tmp_path_factory.mktemp("tiny"), ["?", "<end>", "assistant", *"abcdefgh"]
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    options = {"eos_token": "<end>", "chat_template": TEMPLATE}
    PreTrainedTokenizerFast(tokenizer_object=core, **options).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


EXAMPLES = [Example([{"role": "user", "content": f"a {word}"}], "g h") for word in "bcdef"]


def test_the_loss_is_the_frameworks_with_the_prompt_masked(tiny):
    import torch

    from threatloom.training.llm import lora

    trainer = lora.Trainer(replace(RECIPE, model=tiny))
    encoded, model = lora.encode(trainer.tokenizer, EXAMPLES[0]), trainer._adapted()
    assert encoded == lora.Encoded([0, 3, 4, 1, 2], [9, 10, 1])
    ids, labels = [encoded.prompt + encoded.reply], [[-100] * 5 + encoded.reply]
    ids, labels = (torch.tensor(part, device=trainer.device) for part in (ids, labels))
    expected = model(input_ids=ids, labels=labels).loss.item()
    assert lora.reply_loss(model, encoded).item() / 3 == pytest.approx(expected, rel=1e-3)


def test_an_interrupted_run_resumes_to_the_same_adapter(tiny, tmp_path, monkeypatch):
    from safetensors.numpy import load_file

    from threatloom.training.llm import lora

    monkeypatch.setattr(lora, "CHECKPOINT_SECONDS", 0)
    recipe, steps = replace(RECIPE, model=tiny), []

    def stop_at_three(activity, done, total):
        steps.append(done)
        if done == 3:
            raise KeyboardInterrupt

    trainer = lora.Trainer(recipe)
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(EXAMPLES, tmp_path / "resumed", stop_at_three)
    with pytest.raises(UsageError, match="other graphs or options"):
        trainer.fit(EXAMPLES[1:], tmp_path / "resumed", stop_at_three)
    for _ in range(2):
        lora.Trainer(recipe).fit(EXAMPLES, tmp_path / "resumed", stop_at_three)
    trainer.fit(EXAMPLES, tmp_path / "whole", lambda *progress: None)
    resumed, whole = (load_file(p) for p in tmp_path.glob("*/adapter_model.safetensors"))
    assert steps == [1, 2, 3, 4, 5]
    assert all(resumed[name] == pytest.approx(whole[name], abs=1e-6) for name in whole)
    assert all(abs(weight).sum() > 0 for weight in whole.values())


def test_the_command_writes_four_peft_adapters_and_a_team_file(
    tiny, reviewed, tmp_path, server, team
):
    from peft import AutoPeftModelForCausalLM

    (tmp_path / "graph.json").write_text(to_json(reviewed))
    words = ["train", str(tmp_path), "--model", tiny, "-o", str(tmp_path / "out"), "--epochs", "1"]
    CliRunner().invoke(app, words, catch_exceptions=False)
    agents = team(team=tmp_path / "out/team.toml")
    for role, agent in vars(agents).items():
        loaded = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "out" / role)
        assert loaded.peft_config["default"].target_modules == {f"{p}_proj" for p in "qkvo"}
        assert agent.client.endpoint.adapter == role
