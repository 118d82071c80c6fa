"""How the extractor chooses its facts, set on the validation split; see the model card."""

from dataclasses import dataclass

from threatloom.agents.embedded.labels import Style


@dataclass(frozen=True)
class Tuning:
    style: Style
    eagerness: float  # for mentions
    weakest_link: float  # a pair below this is not even a candidate
    weakest_fact: float  # a candidate below this may only serve as a bridge


BRIEF = Tuning(Style(news=1), eagerness=1.5, weakest_link=0.15, weakest_fact=0.25)
FULL = Tuning(Style(platform=1), eagerness=3.0, weakest_link=0.05, weakest_fact=0.08)
LONGEST_BRIEF = 2000  # characters; nearly all of CTINexus's news items are shorter


def tuning_for(text: str) -> Tuning:
    """A news item is read for its main facts. In a full report that would drop the details."""
    return BRIEF if len(text) <= LONGEST_BRIEF else FULL
