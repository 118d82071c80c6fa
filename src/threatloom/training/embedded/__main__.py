"""Retrain the embedded team: `python -m threatloom.training.embedded DATA`, from a checkout."""

import argparse
import logging
import shutil
from pathlib import Path

import numpy as np

from threatloom.agents.embedded.base import read_base
from threatloom.agents.embedded.extractor import EmbeddedExtractor
from threatloom.agents.embedded.published import (
    EXTRACTOR_BASE,
    EXTRACTOR_PLAN,
    TRAINED,
    VERIFIER_BASE,
    VERIFIER_PLAN,
    base_tokenizer,
)
from threatloom.agents.embedded.verifier import EmbeddedVerifier
from threatloom.training.embedded.curator_recipe import train_curator
from threatloom.training.embedded.examples import example_of
from threatloom.training.embedded.export import export_encoder, export_heads, export_verifier_head
from threatloom.training.embedded.extractor_recipe import ExtractorRecipe
from threatloom.training.embedded.verifier_recipe import VerifierRecipe


def train_extractor(recipe: ExtractorRecipe, output: Path, validating: bool) -> None:
    network = recipe.network()
    recipe.train(network, validating)
    base = read_base(EXTRACTOR_BASE.fetch("model.safetensors"), EXTRACTOR_PLAN.layers)
    sample = [example_of(p, recipe.tokenizer).words.tokens for p in recipe.passages[:600:60]]
    export_encoder(network.encoder, base, sample, output / "extractor")
    export_heads(network, output / "extractor")


def train_verifier(recipe: VerifierRecipe, output: Path) -> None:
    network, folder = recipe.network(), output / "verifier"
    recipe.train(network)
    base = read_base(VERIFIER_BASE.fetch("model.safetensors"), VERIFIER_PLAN.layers)
    sample = [j.claim.tokens(recipe.tokenizer) for j in recipe.judgements("training")[:2000:50]]
    export_encoder(network.encoder, base, sample, folder)
    # Calibrate the model as it will run, in int8, which needs it exported first.
    export_verifier_head(network, np.zeros(4, np.float32), folder)
    export_verifier_head(network, recipe.calibration(EmbeddedVerifier(trained=output)), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder that the model card describes")
    parser.add_argument("--labels", type=Path, default=Path("labels"))
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="checkpoints")
    parser.add_argument("--output", type=Path, default=TRAINED)
    parser.add_argument("--validating", action="store_true", help="keep the validation split out")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    options.work.mkdir(parents=True, exist_ok=True)
    places = options.data, options.labels, options.work, base_tokenizer()
    draft = options.work / "weights"
    train_extractor(ExtractorRecipe(*places), draft, options.validating)
    train_verifier(VerifierRecipe(*places), draft)
    train_curator(options.data, options.labels, EmbeddedExtractor(trained=draft), draft)
    shutil.copytree(draft, options.output, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
