"""Calls, tokens and time, by role."""

import logging
import threading
from collections import Counter, defaultdict

log = logging.getLogger(__name__)


class Meter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, role: str, **counts: int) -> None:
        with self._lock:
            self._counts[role].update(counts)

    def report(self) -> None:
        """Log a line for each role that has worked since the last time."""
        with self._lock:
            counts, self._counts = self._counts, defaultdict(Counter)
        for role, count in counts.items():
            log.info(
                "%s: %d calls (%d failed), %d from the cache, %d tokens in, %d out, %.1f s",
                role,
                *(count[name] for name in ("calls", "failed", "cached", "sent", "received")),
                count["milliseconds"] / 1000,
            )
