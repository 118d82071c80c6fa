"""The embedded chooser: it ranks the options shown by embeddings, or declines."""

from collections.abc import Sequence

import numpy as np

from threatloom.agents.roles import Choice, Option, Question
from threatloom.embedding import Vectors, embed

# Set by benchmarks/typing_accuracy.py: what an option must score, and the most that context adds.
NEEDED = {"class": 0.8, "relation": 0.85, "attribute": 0.85}
CONTEXT_WEIGHT = 0.3
UNHINTED_WEIGHT = 1.0  # the context's, for an entity that has no hint
MAX_CONTEXT = 0.6  # a higher cosine counts as this, so context is read only where it can decide


class EmbeddedTyper:
    def choose(self, question: Question, options: Sequence[Option]) -> Choice | None:
        """An option's score is its match with the hint, plus its match with the context."""
        if not options:
            return None
        weight = CONTEXT_WEIGHT if question.hint or question.category else UNHINTED_WEIGHT
        needed, reach = NEEDED[question.target], weight * MAX_CONTEXT
        scores = np.array([_hint_score(question, option) for option in options])
        rivals = np.flatnonzero(scores + reach >= max(needed, scores.max())).tolist()
        if len(rivals) > 1 or (rivals and scores.max() < needed):
            labels = embed([(*options[n].members, options[n].label)[0] for n in rivals])
            scores[rivals] += weight * np.clip(labels @ _context(question), 0, MAX_CONTEXT)
        best = int(scores.argmax())
        return Choice(best, float(scores[best])) if scores[best] >= needed else None


def _hint_score(question: Question, option: Option) -> float:
    if option.score is not None:
        return option.score
    if option.inverse != question.inverse:
        return 0.0
    said = (
        (question.hint, question.category)
        if question.target == "class"
        else (question.category or question.hint,)
    )
    asked = embed([text for text in said if text] or [question.name])
    names = embed([option.label, *option.synonyms, *option.members])
    return float((asked @ names.T).max())


def _context(question: Question) -> Vectors:
    """The name or the statement, its sentence, and the facts that it takes part in, as one."""
    texts = question.name, question.sentence, ". ".join(question.facts)
    total: Vectors = embed([text for text in texts if text] or [""]).sum(axis=0)
    return total / np.float32(np.linalg.norm(total))
