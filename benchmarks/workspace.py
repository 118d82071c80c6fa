"""How a workspace's queries and memory change as it grows tenfold.

    python benchmarks/workspace.py FOLDER [--reports 10000]

Generated reports of 100 facts each are added to one workspace. It is copied at a tenth of its
size, and both are then asked the same questions in turn. Names follow Zipf's law, so the best-known
entities are in most reports and gain facts in step with the workspace. Times are CPU times.
Exits with 1 if a target is missed.
"""

import argparse
import random
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from threatloom.graph import Entity, Fact, Graph, Report, Span, content_id, entity_id, fact_id
from threatloom.workspace import Workspace

FACTS, ROUNDS, SAMPLES = 100, 3, 60
MOST_SLOWDOWN, MOST_MEMORY_GROWTH = 3, 1.1
# For each kind: how many names exist, how many a report has, and what its facts say.
NAMED = {
    "threat actor": (3_000, 3, "linked-to"),
    "malware": (30_000, 8, "uses"),
    "tool": (3_000, 6, "uses"),
    "organization": (100_000, 8, "targets"),
    "location": (200, 5, "targets"),
    "vulnerability": (20_000, 2, "exploits"),
}
DESCRIPTIONS = 18  # common nouns in a report, which join nothing
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]


def word(number: int) -> str:
    scrambled = number * 7_919 + 1
    return "".join(SYLLABLES[scrambled // 65**place % 65] for place in range(4))


def name_of(kind: str, rank: int) -> str:
    """Names share their second word, as "Bear" and "Panda" are shared."""
    return f"{word(rank * len(NAMED) + list(NAMED).index(kind))} {word(rank % 200)}".title()


@cache
def _zipf(size: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, size + 1)))


def draw(chance: random.Random, size: int, count: int) -> list[int]:
    return chance.choices(range(size), cum_weights=_zipf(size), k=count)


def generate(number: int) -> Graph:
    chance, cast = random.Random(number), {}
    for kind, (size, count, meaning) in NAMED.items():
        cast |= {name_of(kind, rank): (kind, meaning) for rank in draw(chance, size, count)}
    subjects = [name for name, (kind, _) in cast.items() if kind in ("threat actor", "malware")]
    cast |= {
        f"{word(n)} data": ("information", "steals") for n in draw(chance, 5_000, DESCRIPTIONS)
    }
    pairs = [(subject, end) for subject in subjects for end in cast if end != subject]
    lines, facts, start = [], [], 0
    mentions: dict[str, list[Span]] = {}
    ids = {name: entity_id(name) for name in cast}
    for subject, end in chance.sample(pairs, FACTS):
        meaning, filler = cast[end][1], " ".join(map(word, draw(chance, 20_000, 10)))
        line = f"Then {subject} {meaning} {end} {filler}."
        for name in subject, end:
            at = start + line.index(name)
            mentions.setdefault(name, []).append(Span(at, at + len(name)))
        id_, evidence = fact_id(ids[subject], meaning, ids[end]), (Span(start, start + len(line)),)
        facts.append(Fact(id_, ids[subject], meaning, evidence, ids[end], meaning=meaning))
        lines.append(line)
        start += len(line) + 1
    text, date = "\n".join(lines), f"20{chance.randint(10, 29)}-0{chance.randint(1, 9)}-01"
    entities = (
        Entity(ids[n], n, tuple(spans), category=cast[n][0]) for n, spans in mentions.items()
    )
    report = Report(content_id("report", text), f"{number}.txt", text, date=date)
    return Graph(report, tuple(entities), tuple(facts), stage="conform")


def grow(path: Path, numbers: range) -> float:
    """Add reports, and return the process's peak memory so far in MB."""
    spent, facts = 0.0, 0
    with Workspace(path, create=True) as store:
        for graph in map(generate, numbers):
            before = time.process_time()
            facts += store.add(graph).facts
            spent += time.process_time() - before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    size, each = path.stat().st_size / 1e6, 1e3 * spent / len(numbers)
    print(f"{numbers.stop} reports, {facts} more facts: {size:.0f} MB on disk, ", end="")
    print(f"{each:.1f} ms to store a report, {peak:.0f} MB of memory at most", flush=True)
    return peak


def questions(reports: int) -> dict[str, list[Callable[[Workspace], object]]]:
    """About any entities met in the first reports, and about the best known."""
    chance = random.Random(0)
    met = [
        entity.name
        for number in chance.sample(range(reports), min(reports, SAMPLES))
        for entity in generate(number).entities
        if entity.category in NAMED
    ]
    groups = {
        "any": chance.sample(sorted(set(met)), SAMPLES),
        "best known": [name_of(kind, rank) for kind in NAMED for rank in range(3)],
    }
    asked: dict[str, list[Callable[[Workspace], object]]] = {}
    for group, names in groups.items():
        pairs = zip(names, names[7:] + names[:7], strict=True)
        asked[f"search, {group}"] = [partial(Workspace.search, query=name) for name in names]
        asked[f"show, {group}"] = [partial(Workspace.show, entity=name) for name in names]
        asked[f"paths, {group}"] = [partial(Workspace.paths, start=a, end=b) for a, b in pairs]
    pairs = zip(groups["any"], groups["best known"], strict=False)
    asked["paths, one of each"] = [partial(Workspace.paths, start=a, end=b) for a, b in pairs]
    starts = [name.split()[-1][:5] for name in groups["any"]]
    asked["search, start of a shared word"] = [partial(Workspace.search, query=s) for s in starts]
    return dict(sorted(asked.items()))


def milliseconds(store: Workspace, question: Callable[[Workspace], object]) -> float:
    before = time.process_time()
    question(store)
    return 1e3 * (time.process_time() - before)


def compare(small: Path, large: Path, reports: int) -> float:
    """Print the mean and slowest time of each kind of question. Returns the worst slowdown."""
    ratios = []
    with Workspace(small, read_only=True) as tenth, Workspace(large, read_only=True) as whole:
        for label, asked in questions(reports).items():
            times = [
                [min(milliseconds(store, question) for _ in range(ROUNDS)) for question in asked]
                for store in (tenth, whole)
            ]
            before, after = map(statistics.mean, times)
            ratios.append(after / before)
            print(f"{label}: {before:.2f} ms, then {after:.2f} ms ({ratios[-1]:.2f} times)", end="")
            print(f"; slowest {max(times[0]):.0f} ms, then {max(times[1]):.0f} ms", flush=True)
    return max(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with 2 GB free; the workspaces are deleted")
    parser.add_argument("--reports", type=int, default=10_000)
    given = parser.parse_args()
    tenth = given.reports // 10
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        small, large = Path(folder, "tenth.db"), Path(folder, "whole.db")
        memory = grow(large, range(tenth))
        shutil.copy(large, small)
        growth = grow(large, range(tenth, given.reports)) / memory
        slowdown = compare(small, large, tenth)
    sys.exit(slowdown > MOST_SLOWDOWN or growth > MOST_MEMORY_GROWTH)


if __name__ == "__main__":
    main()
