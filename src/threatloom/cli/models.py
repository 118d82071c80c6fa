"""`models`: gather the base models for a machine without a network."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from threatloom.cli.terminal import tell
from threatloom.errors import ThreatloomError

commands = typer.Typer()


@commands.command()
def models(folder: Annotated[Path, typer.Argument(help="Where to put them.")]) -> None:
    """Copy the base models to a folder, for THREATLOOM_MODELS on an air-gapped machine."""
    from threatloom import embedding
    from threatloom.agents.embedded import published
    from threatloom.evaluate.similarity import SCORING_MODEL

    for model in (*published.MODELS, *embedding.MODELS, SCORING_MODEL):
        for file in model.sha256:
            source, target = model.fetch(file), folder / model.name / file
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                if not (target.exists() and target.samefile(source)):
                    shutil.copyfile(source, target)
            except OSError as error:
                raise ThreatloomError(f"{target}: cannot write: {error.strerror}.") from error
    tell(f"Copy {folder} to the other machine, and set THREATLOOM_MODELS to its path there.")
