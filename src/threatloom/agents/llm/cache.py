"""Good replies on disk, so that an interrupted run resumes without paying again."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from threatloom.agents.llm.replies import Reply, Shape
from threatloom.errors import ThreatloomError
from threatloom.storage import cache_root, write_atomically

log = logging.getLogger(__name__)


class ReplyCache:
    """One file a question. They quote reports, so only their owner can open the folder."""

    def __init__(self) -> None:
        self._folder = cache_root() / "llm-replies"
        self._warned = False

    def _path(self, question: Any) -> Path:
        name = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
        return self._folder / name[:2] / f"{name}.json"

    def get(self, question: Any, shape: type[Shape]) -> Reply[Shape] | None:
        try:
            value, logprobs = json.loads(self._path(question).read_bytes())
            return Reply(shape.model_validate(value), {tuple(p): part for p, part in logprobs})
        except (OSError, ValueError, TypeError):
            return None

    def put(self, question: Any, reply: Reply[Shape]) -> None:
        entry = json.dumps([reply.value.model_dump(), list(reply.logprobs.items())])
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_atomically(self._path(question), entry)
        except (OSError, ThreatloomError):
            if not self._warned:
                log.warning("%s: cannot write, so this run cannot be resumed.", self._folder)
            self._warned = True
