"""The training loop that both networks share: batches by length, a schedule, checkpoints."""

import logging
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from threatloom.errors import ThreatloomError

Item = TypeVar("Item")
log = logging.getLogger(__name__)
CHECKPOINT_STEPS = 200
WARM_UP_STEPS = 100


def batches(
    items: Sequence[Item], length: Callable[[Item], int], size: int, rng: random.Random
) -> list[list[Item]]:
    """Shuffled batches of items of about one length, which add up to about `size`."""
    grouped: list[list[Item]] = [[]]
    for item in sorted(items, key=lambda item: length(item) * rng.uniform(0.9, 1.1)):
        if len(grouped[-1]) >= max(size // length(item), 1):
            grouped.append([])
        grouped[-1].append(item)
    rng.shuffle(grouped)
    return grouped


def stacked(
    arrays: Sequence[NDArray[Any]], shape: Sequence[int] = (), fill: int = 0
) -> NDArray[Any]:
    """The arrays as one, each padded to `shape`, or else to the largest of them."""
    shape = shape or np.max([array.shape for array in arrays], 0).tolist()
    result = np.full((len(arrays), *shape), fill, arrays[0].dtype)
    for row, array in zip(result, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return result


def _resume(checkpoint: Path, network: nn.Module, optimiser: torch.optim.AdamW, steps: int) -> int:
    """The number of steps that are done."""
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint)
    if saved["steps"] != steps:
        raise ThreatloomError(f"{checkpoint}: was made from other data. Delete it to start again.")
    network.load_state_dict(saved["network"])
    optimiser.load_state_dict(saved["optimiser"])
    return int(saved["done"])


def fit(
    network: nn.Module, steps: Sequence[Callable[[], object]], rate: float, checkpoint: Path
) -> None:
    """Train on the batch that each of `steps` makes, resuming from `checkpoint` if it is there."""
    network.train()
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.03, fused=True
    )
    done = _resume(checkpoint, network, optimiser, len(steps))
    running: dict[str, list[float]] = defaultdict(list)
    started = time.monotonic()
    for step, batch in enumerate(steps[done:], done + 1):
        share = min(step / WARM_UP_STEPS, 1, 1.25 * (1 - (step - 1) / len(steps)))
        for group in optimiser.param_groups:
            group["lr"] = rate * share
        losses = network(batch())
        torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        for name, loss in losses.items():
            running[name].append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == len(steps):
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"done": step, "steps": len(steps)}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            figures = " ".join(f"{k} {np.mean(v):.3f}" for k, v in running.items())
            log.info("%d/%d %.0fs %s", step, len(steps), time.monotonic() - started, figures)
            running.clear()
    network.eval()
