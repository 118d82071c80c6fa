import json

import pytest

pytest.importorskip("sklearn")

from threatloom.knowledge.model import TechniqueModel
from threatloom.training.techniques_corpus import Example, load_corpus
from threatloom.training.techniques_fitting import Fitter

DEV_SENTENCE = "The implant quietly takes a picture of the screen every single minute."


def test_a_fitted_model_survives_saving_and_ranks_its_own_technique_first(tmp_path):
    acts = {"T1113": "captures the screen", "T1056.001": "records pressed keys"}
    examples = [
        Example(f"Sample {n} {act} daily", "tram2", frozenset([id_]), f"report {n}")
        for id_, act in acts.items()
        for n in range(30)
    ]
    (tmp_path / "model").write_bytes(Fitter(examples).fit(list(acts)).to_bytes())
    model = TechniqueModel.load(tmp_path / "model")
    for id_, act in acts.items():
        best = max(model.signs(f"It also {act}."), key=lambda sign: sign.margin)
        assert (best.technique, best.margin > 0) == (id_, True)


def test_nothing_from_a_dev_report_is_trained_on(tmp_path):
    def procedure(text, url):
        ids = {"source_id": "S1", "target_id": "T1113", "domain": "enterprise"}
        return ids | {"text": text, "links": [], "refs": [url]}

    link = {"left": "It ", "mention": "films", "right": " it.", "link": "x/techniques/T1113"}
    files = {
        "attack/techniques": [
            {"id": "T1113", "name": "Screen", "domain": "enterprise", "description": "Looks."}
        ],
        "attack/revoked": [],
        "attack/procedures": [
            procedure("Kept.", "https://vendor.example/other-news"),
            procedure("Cites dev.", "https://vendor.example/glassnewt-returns-again"),
        ],
        "tram2/sentences": [{"doc": "a", "sentences": [DEV_SENTENCE], "labels": [["T1113"]]}],
        "annoctr/reports": [
            {"doc": "vendor_2020_glassnewt-returns", "split": "dev", "text": DEV_SENTENCE},
            {"doc": "b", "split": "train", "text": "Hello there. It films it."},
        ],
        "annoctr/links_train": [link | {"doc": "b"}],
        "annoctr/links_dev": [],
    }
    for name, rows in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    labels = {e.text: set(e.techniques) for e in load_corpus(tmp_path).examples}
    positive = {text: {"T1113"} for text in ["It films it.", "Kept.", "Screen", "Looks."]}
    assert labels == positive | {"Hello there.": set()}
