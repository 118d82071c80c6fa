"""Time per stage, start-up time and peak memory, on reports of your choice.

python benchmarks/stages.py REPORT...
"""

import resource
import sys
import time
from collections import Counter

from threatloom.graph import STAGES
from threatloom.pipeline import Pipeline
from threatloom.read import find_sources, read_text
from threatloom.settings import Settings


def main(reports: list[str]) -> None:
    started = time.perf_counter()
    pipeline = Pipeline.from_settings(Settings())
    pipeline.run(read_text("Copper Heron used the GLASSNEWT backdoor."))
    print(f"loading  {time.perf_counter() - started:7.2f} s")
    seconds: Counter[str] = Counter()
    characters = 0
    for source in find_sources(reports):
        started = time.perf_counter()
        graph = source.read()
        seconds["read"] += time.perf_counter() - started
        for stage in STAGES[1:]:
            started = time.perf_counter()
            graph = pipeline.run(graph, stage, stage)
            seconds[stage] += time.perf_counter() - started
        characters += len(graph.report.text)
    for stage, spent in (*seconds.items(), ("all", seconds.total())):
        print(f"{stage:8} {spent:7.2f} s {1e6 * spent / characters:6.0f} ms per 1,000 characters")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{characters:,} characters, peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1:] or ["examples/report.md"])
