"""Fit one LoRA adapter to examples. The loss covers the reply alone."""

import hashlib
import inspect
import logging
import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from jinja2 import TemplateError

from threatloom.agents.llm.server import as_one_message
from threatloom.agents.roles import Progress
from threatloom.errors import ThreatloomError, UsageError
from threatloom.storage import write_atomically
from threatloom.training.llm.examples import Example
from threatloom.training.llm.recipe import Recipe

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60.0
_WARM_UP = 0.05  # of the steps
_DONE, _CHECKPOINT = "trained-on.txt", "checkpoint.pt"


@dataclass(frozen=True)
class Encoded:
    prompt: list[int]
    reply: list[int]  # with the token that ends the turn


def encode(tokenizer: Any, example: Example) -> Encoded:
    """The prompt as a server renders it, and the reply as the model must go on from there."""
    messages = example.messages
    try:
        prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    except TemplateError:
        messages = as_one_message(messages)
        prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    turn = {"role": "assistant", "content": example.target}
    whole = tokenizer.apply_chat_template([*messages, turn], tokenize=False)
    ending = whole.rpartition(example.target)[2].rstrip() or tokenizer.eos_token
    parts = tokenizer([prompt, example.target + ending], add_special_tokens=False)["input_ids"]
    return Encoded(*parts)


def reply_loss(model: Any, example: Encoded) -> torch.Tensor:
    """The summed cross-entropy of the reply's tokens; the prompt's are masked."""
    ids = torch.tensor([example.prompt + example.reply], device=model.device)
    count = len(example.reply)
    sparing = "logits_to_keep" in inspect.signature(model.get_base_model().forward).parameters
    options = {"logits_to_keep": count} if sparing else {}
    logits = model(input_ids=ids[:, :-1], use_cache=False, **options).logits[0, -count:]
    return torch.nn.functional.cross_entropy(logits.float(), ids[0, -count:], reduction="sum")


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


class Trainer:
    """Holds the base model, which the roles' adapters are fitted to one after another."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.device = recipe, best_device()
        halved = recipe.bfloat16
        if halved is None:
            halved = self.device == "cuda" and torch.cuda.is_bf16_supported()
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.model)
            if not self.tokenizer.chat_template:
                raise UsageError(f"{recipe.model}: has no chat template. Use an instruct model.")
            dtype = torch.bfloat16 if halved else torch.float32
            base: Any = transformers.AutoModelForCausalLM.from_pretrained(recipe.model, dtype=dtype)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"{recipe.model}: cannot load it: {str(error).splitlines()[0].rstrip('.')}. "
                "Give a causal model's name on the Hugging Face hub, or its folder."
            ) from error
        self.base = base.to(self.device)
        if self.device != "cpu" and base.supports_gradient_checkpointing:
            base.gradient_checkpointing_enable({"use_reentrant": False})

    def _adapted(self) -> Any:
        """LoRA on the attention projections, whatever this architecture calls them."""
        projections = {
            name.rpartition(".")[2]
            for name, module in self.base.named_modules()
            if isinstance(module, torch.nn.Linear) and ("attn" in name or "attention" in name)
        }
        config = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=self.recipe.rank,
            lora_alpha=2 * self.recipe.rank,
            target_modules=sorted(projections) or "all-linear",
        )
        torch.manual_seed(self.recipe.seed)
        return peft.get_peft_model(self.base, config).train()

    def _batches(self, examples: Sequence[Example], role: str) -> list[list[Encoded]]:
        recipe, rng = self.recipe, random.Random(self.recipe.seed)
        encoded = [encode(self.tokenizer, example) for example in examples]
        fitting = [e for e in encoded if len(e.prompt) + len(e.reply) <= recipe.max_length]
        if not fitting:
            raise UsageError(
                f"{role}: no example fits --max-length. Raise it, or cut --chunk-size."
            )
        if skipped := len(encoded) - len(fitting):
            log.warning("%s: left out %d examples longer than --max-length.", role, skipped)
        order = [e for _ in range(recipe.epochs) for e in rng.sample(fitting, len(fitting))]
        return [
            order[at : at + recipe.batch_size] for at in range(0, len(order), recipe.batch_size)
        ]

    def fit(self, examples: Sequence[Example], folder: Path, progress: Progress) -> None:
        """Write a PEFT adapter to `folder`, going on from where the same run was stopped."""
        run = hashlib.sha256(ascii((self.recipe, examples)).encode()).hexdigest()
        if (folder / _DONE).is_file():
            if (folder / _DONE).read_text("utf-8").strip() != run:
                raise _another_run(folder)
            log.info("%s: trained already", folder.name)
            return
        batches, model = self._batches(examples, folder.name), self._adapted()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            losses = self._descend(model, batches, folder, run, progress)
            model.save_pretrained(folder)
            write_atomically(folder / _DONE, run + "\n")
            (folder / _CHECKPOINT).unlink(missing_ok=True)
        except OSError as error:
            raise ThreatloomError(f"{folder}: cannot write: {error.strerror}.") from error
        except torch.OutOfMemoryError as error:
            raise ThreatloomError(
                f"{self.recipe.model}: out of GPU memory. Lower --max-length and --chunk-size."
            ) from error
        finally:
            self.base = model.unload()
            vars(self.base).pop("peft_config", None)
        tenth = math.ceil(len(losses) / 10)
        first, last = (sum(part) / tenth for part in (losses[:tenth], losses[-tenth:]))
        summary = folder.name, len(examples), len(losses), self.device, first, last
        log.info("%s: %d examples, %d steps on %s, loss %.2f to %.2f", *summary)

    def _descend(
        self, model: Any, batches: list[list[Encoded]], folder: Path, run: str, progress: Progress
    ) -> list[float]:
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, weight_decay=0)
        losses = _resume(folder, run, model, optimizer)
        saved_at, steps = time.monotonic(), len(batches)
        for step in range(len(losses), steps):
            pace = min((step + 1) / math.ceil(_WARM_UP * steps), 1 - step / steps)
            optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * pace
            tokens, total = sum(len(example.reply) for example in batches[step]), 0.0
            for example in batches[step]:
                loss = reply_loss(model, example) / tokens
                loss.backward()  # type: ignore[no-untyped-call]
                total += loss.item()
            if not math.isfinite(total):
                raise ThreatloomError(f"{folder.name}: training diverged. Lower --learning-rate.")
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(total)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                state = run, losses, peft.get_peft_model_state_dict(model), optimizer.state_dict()
                with (draft := folder / f"{_CHECKPOINT}.draft").open("wb") as file:
                    torch.save(state, file)
                draft.replace(folder / _CHECKPOINT)
                saved_at = time.monotonic()
            progress(f"{folder.name}, loss {total:.2f}", step + 1, steps)
        return losses


def _another_run(folder: Path) -> UsageError:
    return UsageError(
        f"{folder}: holds a run on other graphs or options. Delete it, or choose another --output."
    )


def _resume(folder: Path, run: str, model: Any, optimizer: torch.optim.Optimizer) -> list[float]:
    """Load the checkpoint, if there is one, and return the loss of each step so far."""
    if not (folder / _CHECKPOINT).is_file():
        return []
    held, losses, weights, moments = torch.load(folder / _CHECKPOINT, "cpu", weights_only=True)
    if held != run:
        raise _another_run(folder)
    peft.set_peft_model_state_dict(model, weights)
    optimizer.load_state_dict(moments)
    log.info("%s: resuming after step %d", folder.name, len(losses))
    return list(losses)
