"""How the extractor chooses its facts, set on the validation split; see the model card."""

from dataclasses import dataclass

from threatloom.agents.embedded.labels import Style


@dataclass(frozen=True)
class Tuning:
    style: Style
    # Lower thresholds find more true facts, but what they add is much more often wrong.
    eagerness: float = 1.5  # for mentions
    weakest_link: float = 0.15  # a pair below this is not even a candidate
    weakest_fact: float = 0.25  # a candidate below this may only serve as a bridge


LONGEST_BRIEF = 2000  # characters; nearly all of CTINexus's news items are shorter


def tuning_for(text: str) -> Tuning:
    """A news item is read for its main facts. In a full report that would drop the details."""
    return Tuning(Style(news=1) if len(text) <= LONGEST_BRIEF else Style(platform=1))
