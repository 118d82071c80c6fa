"""The chooser of hybrid discovery (ANCHOR IV-C) and of closed-list typing (TACTIC-KG 4.3)."""

from collections.abc import Sequence

from threatloom.agents.llm import tasks
from threatloom.agents.llm.client import Client
from threatloom.agents.llm.faults import TooLong
from threatloom.agents.roles import Choice, Option, Question


class LlmTyper:
    """Several threads may ask at once; `concurrency` says how many are worth starting."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.concurrency = client.endpoint.concurrency

    def choose(self, question: Question, options: Sequence[Option]) -> Choice | None:
        if not options:
            return None
        try:
            reply = self.client.ask(tasks.choice(question, options), question.report)
        except TooLong:  # a whole ontology may still fit by its names alone
            prompt = tasks.choice(question, options, described=False)
            reply = self.client.ask(prompt, question.report)
        names = [name.casefold() for name in tasks.option_names(options)]
        chosen = reply.value.choice.casefold()
        if chosen == tasks.NO_CHOICE:
            return None
        return Choice(names.index(chosen), reply.confidence((), "choice"))
