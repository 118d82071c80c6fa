"""Paths between two things, the shortest first, over facts in either direction."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice, pairwise

from threatloom.errors import UsageError
from threatloom.workspace.queries import View
from threatloom.workspace.records import Route

MOST_HOPS = 4  # beyond this nearly everything is linked to everything, and the search is slow
Path = tuple[int, ...]


class _Walker:
    def __init__(self, view: View) -> None:
        self._view, self._seen = view, view.visible("s")

    def _size(self, thing: int) -> int:
        return int(next(self._view.rows("SELECT reports FROM things WHERE key = :k", k=thing))[0])

    def _neighbours(self, thing: int, next_to: int | None) -> Iterator[int]:
        """Each once, the most reported link first, read only as far as it is needed."""
        streams = []
        for near, far in ("subject", "object"), ("object", "subject"):
            pair = f"(subject, object) = (s.{far}, :end)", f"(subject, object) = (:end, s.{far})"
            seen = self._view.visible("t")
            linked = " OR ".join(
                f"EXISTS (SELECT 1 FROM statements t WHERE {p} AND {seen})" for p in pair
            )
            streams.append(
                self._view.rows(
                    f"SELECT reports, {far} FROM statements s WHERE {near} = :k AND object > 0"
                    f" AND {self._seen} AND ({linked if next_to else 1}) ORDER BY reports DESC",
                    k=thing,
                    end=next_to,
                )
            )
        given = set()
        for _, neighbour in merge(*streams, key=lambda row: -row[0]):
            if neighbour not in given:
                given.add(neighbour)
                yield neighbour

    def link(self, one: int, other: int) -> int | None:
        """The most reported statement between two things."""
        rows = self._view.rows(
            f"SELECT key FROM statements s WHERE {self._seen} AND"
            " (subject = :a AND object = :b OR subject = :b AND object = :a)"
            " ORDER BY reports DESC, relation LIMIT 1",
            a=one,
            b=other,
        )
        return next((int(key) for (key,) in rows), None)

    def walk(self, head: Path, tail: Path, hops: int) -> Iterator[Path]:
        """Close the gap between two ends in exactly `hops`, growing the less reported end."""
        if hops == 1:
            if self.link(head[-1], tail[0]):
                yield head + tail
            return
        forwards = self._size(head[-1]) <= self._size(tail[0])
        near, far = (head[-1], tail[0]) if forwards else (tail[0], head[-1])
        for step in self._neighbours(near, far if hops == 2 else None):
            if step not in head + tail:
                ends = ((*head, step), tail) if forwards else (head, (step, *tail))
                yield from self.walk(*ends, hops - 1)


def find_routes(
    view: View, start: int, end: int, hops: int, limit: int, sources: int
) -> list[Route]:
    if not 1 <= hops <= MOST_HOPS:
        raise UsageError(f"A path can have from 1 to {MOST_HOPS} hops, not {hops}.")
    if start == end:
        raise UsageError(f"Both ends are {view.thing(start).name}; give two different entities.")
    walker = _Walker(view)
    paths = (path for n in range(1, hops + 1) for path in walker.walk((start,), (end,), n))
    return [
        Route(
            tuple(map(view.thing, path)),
            tuple(view.statement(walker.link(*pair) or 0, sources) for pair in pairwise(path)),
        )
        for path in islice(paths, limit)
    ]
