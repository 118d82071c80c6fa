"""How much longer a whole report takes under a large ontology than under `stix`, once warm.

    python benchmarks/ontology_speed.py REPORT [--d3fend PATH] [--runs N]

It fails if UCO takes over 1.5 times as long, or D3FEND over twice. The figure is the least CPU time
of the `threatloom extract` command, which other work on the machine disturbs less than the clock.
"""

import argparse
import resource
import subprocess
import sys
import time


def timed(report, ontology):
    """CPU and clock seconds."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command = [sys.executable, "-m", "threatloom", "extract", report, "--ontology", ontology]
    cpu, clock = used(), time.perf_counter()
    if (run := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(run.stderr)
    return used() - cpu, time.perf_counter() - clock


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("report")
    parser.add_argument("--d3fend", help="its file or folder")
    parser.add_argument("--runs", type=int, default=3, help="after one that fills the caches")
    args = parser.parse_args()
    limits = {"stix": 1.0, "uco": 1.5} | ({args.d3fend: 2.0} if args.d3fend else {})
    baseline, slow = None, False
    for ontology, limit in limits.items():
        timed(args.report, ontology)
        cpu, clock = min(timed(args.report, ontology) for _ in range(args.runs))
        baseline = baseline or cpu
        slow |= cpu / baseline > limit
        print(f"{ontology}: {cpu:.2f} s CPU, {clock:.2f} s clock, {cpu / baseline:.2f} times stix")
    return int(slow)


if __name__ == "__main__":
    sys.exit(main())
