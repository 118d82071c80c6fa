"""The base model of each role, and how the role uses it."""

import shutil
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from threatloom.agents.embedded.base import EncoderPlan
from threatloom.agents.embedded.words import load_tokenizer
from threatloom.hub import PublishedModel
from threatloom.storage import cached_folder

EXTRACTOR_BASE = PublishedModel(
    "cross-encoder/nli-deberta-v3-base",
    "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
    {
        "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        "model.safetensors": "d8148c6d49e0a7925134294c56326c71fe0ab1dc390e37355e00c7efbb488afa",
    },
)
# The top two layers serve the base model's own task, and leaving them out saves a sixth.
EXTRACTOR_PLAN = EncoderPlan(layers=10, frozen=2, rank=32, read=(6, 9), watched=(2, 4, 5, 6, 7, 9))

VERIFIER_BASE = PublishedModel(  # it has the same vocabulary
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {"model.safetensors": "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9"},
)
VERIFIER_PLAN = EncoderPlan(layers=12, frozen=2, rank=32, read=(11,))

TRAINED = Path(__file__).with_name("weights")
MODELS = (EXTRACTOR_BASE, VERIFIER_BASE)


@cache
def base_tokenizer() -> Tokenizer:
    def build(folder: Path) -> None:
        shutil.copyfile(EXTRACTOR_BASE.fetch("tokenizer.json"), folder / "tokenizer.json")

    name = f"tokenizer-{EXTRACTOR_BASE.sha256['tokenizer.json'][:16]}"
    return load_tokenizer(cached_folder(name, build) / "tokenizer.json")
