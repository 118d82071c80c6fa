"""Flag rates, and the cost of conformance, on saved graphs or a whole report.

    python benchmarks/conformance.py GRAPH.json... --ontology uco --case-validate case_validate
    python benchmarks/conformance.py --report REPORT --ontology uco

Times are CPU seconds with warm caches. It exits with 1 if a target is missed.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from threatloom.agents.teams import load_team
from threatloom.export import render_all
from threatloom.graph import Graph
from threatloom.graph_json import load_graph
from threatloom.ontology import Discoverer, load_ontology
from threatloom.settings import Settings
from threatloom.stages.conform import conform
from threatloom.stages.typing import assign_types

MOST_FLAGGED = 0.01
MOST_SLOWDOWN = 1.5  # against stix


def passes_case_validate(command: str, turtle: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "graph.ttl")).write_text(turtle, encoding="utf-8")
        result = subprocess.run([command, path], capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout[:2000], result.stderr[-2000:], file=sys.stderr)
    return not result.returncode


def measure_graphs(paths: list[Path], ontology: str, case_validate: str | None) -> bool:
    settings = Settings(ontology)
    discoverer = Discoverer(load_ontology(ontology), load_team(settings).typer, settings)
    total, reasons, valid = Counter(), Counter(), True
    for number, path in enumerate(paths):
        typed = assign_types(load_graph(path), discoverer)
        if not number:  # fill the cache and load the libraries
            conform(Graph(typed.report, typed.entities[:20]), discoverer)
        start = time.process_time()
        graph = conform(typed, discoverer)
        seconds, items = time.process_time() - start, (*graph.entities, *graph.facts)
        counts = Counter(
            characters=len(graph.report.text),
            items=len(items),
            repaired=sum(i.typing.route.startswith("repair") for i in items if i.typing),
            flagged=sum(bool(item.flags) for item in items),
        )
        total.update(counts, seconds=seconds)
        reasons.update(flag for item in items for flag in item.flags)
        line = ", ".join(f"{count} {name}" for name, count in counts.items())
        if case_validate:
            passed = passes_case_validate(case_validate, render_all([graph], "turtle"))
            line += f", case_validate {'passes' if passed else 'FAILS'}"
            valid &= passed
        print(f"{path.name}: {line}, {seconds:.2f} s", flush=True)
    share = total["flagged"] / max(total["items"], 1)
    print(
        f"{ontology}: {total['items']} items, {total['repaired']} repaired, {total['flagged']} "
        f"flagged ({share:.2%}); {1000 * total['seconds'] / total['characters']:.4f} s "
        "per 1,000 characters"
    )
    for reason, count in reasons.most_common(10):
        print(f"  {count} {reason}")
    return valid and share <= MOST_FLAGGED


def whole_run(report: Path, ontology: str) -> float:
    command = [sys.executable, "-m", "threatloom", "extract", report, "--ontology", ontology]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_report(report: Path, ontology: str, runs: int) -> bool:
    """The two ontologies take turns, and the median leaves out a run that fills the cache."""
    rounds = [(whole_run(report, "stix"), whole_run(report, ontology)) for _ in range(runs)]
    base, other = map(statistics.median, zip(*rounds, strict=True))
    print(f"{report.name}: stix {base:.1f} s, {ontology} {other:.1f} s, {other / base:.2f} times")
    return other <= MOST_SLOWDOWN * base


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path)
    parser.add_argument("--ontology", default="uco")
    parser.add_argument("--case-validate", metavar="COMMAND", help="NIST's, from case-utils")
    parser.add_argument("--report", type=Path, help="time `extract` on it, against stix")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    met = not given.graphs or measure_graphs(given.graphs, given.ontology, given.case_validate)
    if given.report:
        met &= measure_report(given.report, given.ontology, given.runs)
    sys.exit(not met)


if __name__ == "__main__":
    main()
