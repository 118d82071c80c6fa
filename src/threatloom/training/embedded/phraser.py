"""The head that writes a fact's phrase. It is exported as it stands, search and all."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from threatloom.agents.embedded.features import PLACE_FEATURES
from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.phrases import FORMS, LONGEST_PHRASE, STOP
from threatloom.training.embedded.heads import (
    GAZE,
    NEVER,
    PAIR,
    WORD,
    Distances,
    embedding,
    mlp,
    one_hot,
)

PHRASE, BEAMS = 160, 4


def _silent(inputs: int, hidden: int) -> nn.Sequential:
    """A residual branch that starts out adding nothing."""
    branch = mlp(inputs, hidden, PHRASE)
    for part in ("weight", "bias"):
        nn.init.zeros_(branch.get_parameter(f"2.{part}"))
    return branch


class Phraser(nn.Module):
    """Writes a pair's phrase a word at a time, pointing into the text or at a small word.

    Its memory, for each pair and beam, is a state, the last word, and where that word stood.
    In a batch each pair has its own `words`, and the `places` of padded words are negative.
    """

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.small = embedding(len(labels.small_words), PHRASE)
        self.word = nn.Linear(WORD, PHRASE)
        self.places = Distances(PLACE_FEATURES, PHRASE)
        self.gaze = nn.Linear(2 * GAZE, PHRASE)
        self.pair = nn.Linear(PAIR, 2 * PHRASE)
        self.key = nn.Sequential(nn.GELU(), nn.Linear(PHRASE, PHRASE), nn.LayerNorm(PHRASE))
        self.cell = nn.Linear(3 * PHRASE, 2 * PHRASE)
        self.glance = nn.Linear(PHRASE, PHRASE)
        self.query = mlp(2 * PHRASE, 2 * PHRASE, (FORMS + 1) * PHRASE)
        self.onward = nn.Linear(PHRASE, 4)
        self.written = _silent(WORD + FORMS, 2 * PHRASE)
        self.ponder = _silent(5 * PHRASE, 3 * PHRASE)

    def _read(
        self, words: Tensor, pairs: Tensor, gaze: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Each pair's view of the words, the pair's own vector, and the memory to start with."""
        state, shift = self.pair(pairs)[:, None].split(PHRASE, -1)
        keys = self.key(self.word(words) + self.places(places) + self.gaze(gaze) + shift)
        return keys, shift, [state, torch.zeros_like(state), torch.zeros_like(keys[:, None, :, 0])]

    def _step(
        self, keys: Tensor, shift: Tensor, memory: list[Tensor], absent: Tensor | float = 0.0
    ) -> tuple[Tensor, Tensor]:
        """The next word's log-probabilities (pairs, beams, choices), and the new state."""
        (state, previous, at), turned = memory, keys.transpose(1, 2)
        shift = shift.expand_as(state)
        gate, fresh = self.cell(torch.cat([state, previous, shift], -1)).split(PHRASE, -1)
        state = state + gate.sigmoid() * (fresh.tanh() - state)
        seen = (self.glance(state) @ turned / PHRASE**0.5 + absent).softmax(-1) @ keys
        ahead = [functional.pad(at, (n, 0))[..., :-n] for n in (1, 2)]
        mind = state + self.ponder(torch.cat([state, previous, shift, seen, ahead[0] @ keys], -1))
        own, *forms = self.query(torch.cat([mind, seen], -1)).split(PHRASE, -1)
        # Phrases mostly run left to right: the head may favour the words after the last one.
        moves = torch.stack([at, at.cumsum(-1) - at, *ahead], -1)
        onward = 4 * (moves * self.onward(mind)[:, :, None]).sum(-1) + absent
        copies = [form @ turned / PHRASE**0.5 + onward for form in forms]
        return torch.cat([own @ self.small.weight.T, *copies], -1).log_softmax(-1), state

    def _after(self, choice: Tensor, words: Tensor, keys: Tensor, at: Tensor) -> list[Tensor]:
        """The last word and its place, once `choice` (pairs, beams) has been written."""
        small, length = self.small.num_embeddings, words.shape[-2]
        copy = (choice - small).clamp(min=0)
        is_copy = (choice >= small).to(keys.dtype)[..., None]
        place, form = one_hot(copy % length, length), one_hot(copy // length, FORMS)
        copied = place @ keys + self.written(torch.cat([place @ words, form], -1))
        previous = is_copy * copied + (1 - is_copy) * self.small(choice.clamp(max=small - 1))
        return [previous, is_copy * place + (1 - is_copy) * at]

    def follow(
        self, words: Tensor, pairs: Tensor, gaze: Tensor, places: Tensor, truth: Tensor
    ) -> Tensor:
        """Log-probabilities (pairs, steps, choices), each step after the right words."""
        keys, shift, memory = self._read(words, pairs, gaze, places)
        absent, steps = (places[:, None, :, 0] < 0) * NEVER, []
        for right in torch.split(truth, 1, 1):
            scores, state = self._step(keys, shift, memory, absent)
            choice = scores.masked_fill(~right, NEVER).argmax(-1)
            memory = [state, *self._after(choice, words, keys, memory[2])]
            steps.append(scores)
        return torch.cat(steps, 1)

    def forward(
        self, words: Tensor, pairs: Tensor, gaze: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Beam search: the choices (pairs, beams, steps) and each beam's log-probability."""
        keys, shift, memory = self._read(words, pairs, gaze, places)
        totals = torch.zeros_like(shift[..., :1])
        written = torch.full_like(totals, STOP + 1, dtype=torch.long)
        for _ in range(LONGEST_PHRASE):
            scores, state = self._step(keys, shift, memory)
            width = scores.shape[-1]
            rest = torch.where(torch.arange(width) == STOP, 0.0, NEVER)
            scores = torch.where(written[..., -1:] == STOP, rest, scores)
            totals, best = (totals + scores).flatten(1)[..., None].topk(BEAMS, 1)
            beam, choice = best // width, best % width
            state, at, written = (
                x.gather(1, beam.expand(-1, -1, x.shape[-1])) for x in (state, memory[2], written)
            )
            memory = [state, *self._after(choice[..., 0], words, keys, at)]
            written = torch.cat([written, choice], -1)
        return written[..., 1:], totals[..., 0]
