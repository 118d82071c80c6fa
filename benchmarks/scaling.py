"""Ten times the text must take at most twelve times as long, in under 2 GB.

    python benchmarks/scaling.py [--rules-only] [--characters N] [REPORT ...]

The text is the reports', repeated if they are too short, or else invented. Times are CPU seconds,
after a short run has loaded the models. The exit status is 1 if a bound is missed.
"""

import argparse
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle

from threatloom.graph import Graph
from threatloom.indicators import add_indicators
from threatloom.read import find_sources, read_text
from threatloom.read.chunks import chunks

MOST_RATIO, MOST_MEGABYTES = 12, 2048


def invented_sections() -> Iterator[str]:
    """Names and values keep changing, so that the graph grows with the text."""
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choice("bdglmnrstv") + chance.choice("aeiou") for _ in range(3))

    for number in count():
        actor, malware, domain = f"{word().title()} Heron", word().upper(), f"{word()}[.]net"
        sector = chance.choice(["banks", "hospitals", "shipping firms", "ministries"])
        yield (
            f"In March {2000 + number % 30}, {actor} sent phishing emails to {sector} in Norway. "
            f"The emails delivered {malware}, a backdoor that exploits CVE-2031-{10000 + number}. "
            f"The malware steals browser passwords and sends them to {domain}. The group may also "
            f"have used Mimikatz, although no sample of it was recovered from the victims.\n\n"
            f"{malware} indicators\n{domain} | C2\n203.0.113[.]{number % 250} | C2\n"
            f"{word()}.dll | {chance.getrandbits(128):032x} | {chance.getrandbits(256):064x}\n\n"
        )


def text_of(reports: list[str], characters: int) -> str:
    texts = [source.read().report.text + "\n\n" for source in find_sources(reports)]
    sections, parts, length = cycle(texts) if texts else invented_sections(), [], 0
    while length < characters:
        parts.append(next(sections))
        length += len(parts[-1])
    return "".join(parts)[:characters]


def rules(graph: Graph) -> Graph:
    chunks(graph.report.text, 1200, 200)
    return add_indicators(graph)


def seconds(run: Callable[[Graph], Graph], text: str) -> float:
    start = time.process_time()
    graph = run(read_text(text))
    taken = time.process_time() - start
    found = f"{len(graph.entities):,} entities, {len(graph.facts):,} facts"
    print(f"{len(text):>10,} characters {taken:8.2f} s  {found}")
    return taken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reports", nargs="*", help="files or folders to take the text from")
    parser.add_argument("--rules-only", action="store_true", help="reading and indicators only")
    parser.add_argument("--characters", type=int, help="of the shorter text")
    options = parser.parse_args()
    size = options.characters or (200_000 if options.rules_only else 20_000)
    run: Callable[[Graph], Graph] = rules
    if not options.rules_only:
        from threatloom.pipeline import Pipeline
        from threatloom.settings import Settings

        run = Pipeline.from_settings(Settings()).run
    text = text_of(options.reports, 11 * size + 2_000)
    run(read_text(text[-2_000:]))
    # The two texts do not overlap, so that no cache favours the longer one.
    short, long = seconds(run, text[:size]), seconds(run, text[size : 11 * size])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    print(f"ratio {long / short:.1f} (at most {MOST_RATIO}); peak {megabytes:.0f} MB")
    return int(long / short > MOST_RATIO or megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
