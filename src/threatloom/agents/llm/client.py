"""Questions to a model: validated, retried within bounds, cached and counted."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from threatloom.agents.llm.cache import ReplyCache
from threatloom.agents.llm.endpoint import Endpoint
from threatloom.agents.llm.faults import BadReply, Resend, TooLong, Unavailable
from threatloom.agents.llm.meter import Meter
from threatloom.agents.llm.prompt import Prompt
from threatloom.agents.llm.replies import Completion, Reply, Shape, parse
from threatloom.agents.llm.server import Json, Server
from threatloom.errors import AgentError
from threatloom.graph import Report

Item = TypeVar("Item")
Result = TypeVar("Result")

BAD_REPLIES = 3  # to one question, before it is given up
OUTAGES = 5  # likewise; the waits between them double from FIRST_WAIT
FIRST_WAIT = 1.0  # seconds
LONGEST_WAIT = 120.0  # a longer Retry-After fails the question instead of stalling the run
_FAILED_CALLS = 24  # for one chunk and its parts; its good calls then keep it within 30
_RETRY_TEMPERATURE = 0.4  # at 0, the same reply would come again
_REASONING_TOKENS = 8192  # added to the output cap once a model is seen to need them
# Tokenizers cut at least this finely, so a count of these is a floor for a count of tokens.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\w\s]+")
_SMALLEST_WINDOW = 128  # a lower count of prompt tokens is no truncation, but a server's quirk


@dataclass
class Allowance:
    """The failed calls left to one chunk, over all the questions about it and its parts."""

    calls: int = _FAILED_CALLS


def concurrently(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Results in order. After an exception or Ctrl-C, no further item is started."""
    faults: list[Exception] = []

    def guarded(item: Item) -> Result:
        if faults:
            raise faults[0]
        try:
            return work(item)
        except Exception as fault:
            faults.append(fault)
            raise

    with ThreadPool(workers) as pool:  # unlike an executor's, its threads do not delay an exit
        yield from pool.imap(guarded, items)


def _was_truncated(request: Json, prompt_tokens: int) -> bool:
    """Ollama cuts a long prompt to its window, or to half of it, and only the count shows it."""
    pieces = sum(len(_PIECE.findall(message["content"])) for message in request["messages"])
    if _SMALLEST_WINDOW <= prompt_tokens < 0.8 * pieces:
        return True
    return prompt_tokens >= 2048 and prompt_tokens - 2 ** (prompt_tokens.bit_length() - 1) <= 4


class Client:
    """One role's line to its model. Threads may share it."""

    def __init__(
        self, role: str, endpoint: Endpoint, key: str | None, meter: Meter, send_restricted: bool
    ) -> None:
        self.role, self.endpoint, self.meter = role, endpoint, meter
        self._server, self._send_restricted = Server(endpoint, key), send_restricted
        self._cache = ReplyCache() if endpoint.cache else None
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._reasoning = 0
        self._resume_at = 0.0  # the server's Retry-After holds for every thread
        self._down_until = 0.0
        self._given_up = 0  # questions in a row that the server was unavailable for

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return concurrently(work, items, self.endpoint.concurrency)

    def ask(
        self, prompt: Prompt[Shape], report: Report | None, allowance: Allowance | None = None
    ) -> Reply[Shape]:
        """A valid reply, or an `AgentError`. `report` is where the prompt's words come from."""
        if report and not self._send_restricted:
            self.endpoint.check_marking(report)
        served, endpoint = self._server.served(), self.endpoint
        asked = prompt.messages(), prompt.schema()
        question = [endpoint.url, served.selection, served.identity, repr(endpoint.extra), *asked]
        if self._cache and (held := self._cache.get(question, prompt.shape)):
            self.meter.add(self.role, cached=1)
            return held
        with self._slots:
            reply = self._insist(prompt, allowance or Allowance())
        if self._cache:
            self._cache.put(question, reply)
        return reply

    def _insist(self, prompt: Prompt[Shape], allowance: Allowance) -> Reply[Shape]:
        problem, bad_replies, outages = "", 0, 0
        while allowance.calls > 0:
            self._wait_for_server()
            try:
                return self._call(prompt, problem)
            except AgentError as fault:
                allowance.calls -= 1
                self.meter.add(self.role, failed=1)
                if isinstance(fault, BadReply) and (bad_replies := bad_replies + 1) < BAD_REPLIES:
                    problem = str(fault)
                elif isinstance(fault, Unavailable):
                    self._back_off(fault, outages := outages + 1)
                elif not isinstance(fault, Resend):
                    raise
                if not allowance.calls:
                    raise
        raise AgentError("too many calls for this part have failed")

    def _wait_for_server(self) -> None:
        while (wait := self._resume_at - time.monotonic()) > 0:
            if wait > LONGEST_WAIT:
                raise Unavailable(f"the server asked for a pause of over {LONGEST_WAIT:.0f} s")
            time.sleep(wait)
        if time.monotonic() < self._down_until:
            raise Unavailable("the server has stopped answering")

    def _back_off(self, fault: Unavailable, outages: int) -> None:
        if fault.retry_after is not None:
            self._resume_at = max(self._resume_at, time.monotonic() + fault.retry_after)
        if outages >= OUTAGES:
            self._given_up += 1
            if self._given_up >= OUTAGES:  # spare every other question the same waits
                self._down_until = time.monotonic() + LONGEST_WAIT
            raise fault
        if fault.retry_after is None:
            time.sleep(FIRST_WAIT * 2 ** (outages - 1))

    def _request(self, prompt: Prompt[Shape], problem: str) -> Json:
        cap = min(prompt.reply_tokens, self.endpoint.max_tokens) + self._reasoning
        window = self._server.served().window
        schema = {"name": prompt.name, "strict": True, "schema": prompt.schema()}
        return {
            "messages": prompt.messages(problem),
            "temperature": _RETRY_TEMPERATURE if problem else 0,
            "max_tokens": min(cap, window // 2) if window else cap,
            "logprobs": True,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }

    def _call(self, prompt: Prompt[Shape], problem: str) -> Reply[Shape]:
        had_room_to_reason = self._reasoning > 0
        request, started = self._request(prompt, problem), time.monotonic()
        try:
            completion = Completion.read(self._server.complete(request))
        finally:
            self.meter.add(self.role, calls=1, milliseconds=int(1e3 * (time.monotonic() - started)))
        self._given_up = 0
        sent = completion.prompt_tokens
        self.meter.add(self.role, sent=sent, received=completion.completion_tokens)
        if _was_truncated(request, sent):
            raise TooLong(f"the server cut the prompt to {sent} tokens; raise its context length")
        try:
            reply = parse(
                replace(completion, text=self._server.conceal(completion.text)), prompt.shape
            )
        except BadReply:
            if not completion.cut_off:
                raise
            if completion.reasoned and not had_room_to_reason:
                self._reasoning = _REASONING_TOKENS
                raise Resend("the model's reasoning left no room for a reply") from None
            raise TooLong("the reply was cut off") from None
        prompt.check(reply.value)
        return reply
