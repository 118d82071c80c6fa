"""`train`: LoRA adapters for the LLM team, from graphs."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from threatloom.cli.terminal import progress_bar, tell
from threatloom.errors import UsageError
from threatloom.storage import write_atomically

commands = typer.Typer()
Role = StrEnum("Role", "extractor typer verifier curator")


@commands.command()
def train(
    graphs: Annotated[
        list[Path], Argument(metavar="GRAPH...", help="Graphs to learn from, or folders of them.")
    ],
    model: Annotated[str, Option(metavar="NAME|PATH", help="A causal instruct model.")],
    output: Annotated[Path, Option("--output", "-o", help="Gets a folder for each role.")],
    role: Annotated[list[Role] | None, Option(help="Train only this role; may repeat.")] = None,
    epochs: Annotated[int, Option(min=1, help="Passes over the examples.")] = 3,
    learning_rate: Annotated[float, Option(min=0, help="At its peak.")] = 2e-4,
    rank: Annotated[int, Option(min=1, help="Of the LoRA matrices.")] = 16,
    batch_size: Annotated[int, Option(min=1, help="Examples a step.")] = 8,
    chunk_size: Annotated[int, Option(min=200, help="Characters of text a prompt.")] = 2000,
    max_length: Annotated[int, Option(min=1, help="Leave out examples of more tokens.")] = 4096,
    max_examples: Annotated[int | None, Option(min=1, help="Sample this many a role.")] = None,
    bfloat16: Annotated[
        bool | None, Option("--bfloat16/--float32", help="By default bfloat16 if a GPU has it.")
    ] = None,
    seed: Annotated[int, Option(help="For sampling and the first weights.")] = 0,
) -> None:
    """Fine-tune a LoRA adapter for each role of the LLM team. Run it again to resume."""
    from threatloom.training.llm.recipe import Recipe, load_graphs

    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise UsageError("Training needs the `train` extra: pip install '.[train]'")
    sizes = rank, batch_size, chunk_size, max_length, max_examples
    recipe, loaded = (
        Recipe(model, epochs, learning_rate, *sizes, bfloat16, seed),
        load_graphs(graphs),
    )
    examples = {name.value: recipe.examples(name, loaded) for name in role or Role}
    from threatloom.training.llm.lora import Trainer

    trainer = Trainer(recipe)
    for name, lessons in examples.items():
        with progress_bar("training") as progress:
            trainer.fit(lessons, output / name, progress)
    team = output / "team.toml"
    held = team.read_text("utf-8") if team.is_file() else ""  # a user's edits stay
    tables = [
        f'\n[{name}]\nadapter = "{name}"\nchunk_size = {chunk_size}\n'
        for name in examples
        if f"[{name}]" not in held
    ]
    write_atomically(team, (held + "".join(tables)).lstrip())
    tell(f"Serve the adapters in {output}, then extract with --team {team} --llm URL --model NAME.")
