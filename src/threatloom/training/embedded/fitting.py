"""The training loop that both networks share: batches by length, a schedule, checkpoints."""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from threatloom.errors import ThreatloomError

Item = TypeVar("Item")
log = logging.getLogger(__name__)
CHECKPOINT_STEPS = 100
WARM_UP_STEPS = 60


def batches(
    items: Sequence[Item], length: Callable[[Item], int], tokens: int, rng: random.Random
) -> list[list[Item]]:
    """Shuffled batches of about `tokens` tokens, each of items of about one length."""
    grouped: list[list[Item]] = [[]]
    for item in sorted(items, key=lambda item: length(item) + rng.uniform(0, 6)):
        if grouped[-1] and (len(grouped[-1]) + 0.5) * length(item) > tokens:
            grouped.append([])
        grouped[-1].append(item)
    rng.shuffle(grouped)
    return grouped


def fit(network: nn.Module, steps: Sequence[object], rate: float, checkpoint: Path) -> None:
    """Train on each batch in `steps`, resuming from `checkpoint` if it is there."""
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.03, fused=True
    )
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["steps"] != len(steps):
            raise ThreatloomError(
                f"{checkpoint}: was made from other data. Delete it to start again."
            )
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    network.train()
    running: Counter[str] = Counter()
    started = time.monotonic()
    for step, batch in enumerate(steps[done:], done + 1):
        share = min(step / WARM_UP_STEPS, 1, 1.25 * (1 - (step - 1) / len(steps)))
        for group in optimiser.param_groups:
            group["lr"] = rate * share
        losses = network(batch)
        torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        running.update({name: loss.item() for name, loss in losses.items()})
        if step % CHECKPOINT_STEPS == 0 or step == len(steps):
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"done": step, "steps": len(steps)}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            figures = " ".join(f"{k} {v / CHECKPOINT_STEPS:.3f}" for k, v in running.items())
            log.info("%d/%d %.0fs %s", step, len(steps), time.monotonic() - started, figures)
            running.clear()
    network.eval()
