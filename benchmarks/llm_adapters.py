"""Score SmolLM2-135M before and after tuning, beside the embedded team, and take CPU time.

    python benchmarks/llm_adapters.py KEY ADAPTERS LLAMA

KEY comes from llm_graphs.py, ADAPTERS holds a ROLE.gguf for each role, and LLAMA is the folder
that scripts/test-llm filled. Linux only: the server's time is read from /proc.
"""

import argparse
import logging
import os
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from threatloom.agents.llm.team_file import ROLES
from threatloom.evaluate import mean_figures, read_key, score_triples, triples_of
from threatloom.pipeline import Pipeline
from threatloom.read import read_text
from threatloom.settings import Settings

# A low output cap, because the untuned model loops until it meets one.
SHARED = 'model = "smol"\ncache = false\nconcurrency = 1\nchunk_size = 350\nmax_tokens = 400\n'
TEAMS = {
    "embedded": None,
    "tuned": SHARED + "".join(f'[{role}]\nadapter = "{role}"\n' for role in ROLES),
    "untuned": SHARED,
    "verifier-untuned": f'team = "embedded"\n[verifier]\n{SHARED}',
    "verifier-tuned": f'team = "embedded"\n[verifier]\n{SHARED}adapter = "verifier"\n',
}


def cpu_seconds(server: subprocess.Popen) -> float:
    ticks = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
    return time.process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(
    name: str, settings: Settings, key: Path, server: subprocess.Popen, extract_only: bool
) -> None:
    pipeline, reports = Pipeline.from_settings(settings), read_key(key)
    Pipeline.from_settings(Settings()).run(read_text("APT28 used Mimikatz."))  # loads the models
    started, drafts, finals, partial = cpu_seconds(server), [], [], 0
    for report in reports:
        draft = pipeline.run(read_text(report.text, report.name), last="extract")
        final = draft if extract_only else pipeline.run(draft, "type")
        drafts.append(draft)
        finals.append(final)
        partial += bool(final.incomplete)
        logging.info("%s", [final.statement(fact) for fact in final.facts] + [*final.incomplete])
    seconds = (cpu_seconds(server) - started) / len(reports)
    print(f"{name}: {seconds:.1f} CPU s a report; {partial} of {len(reports)} incomplete")
    stages = {"extract": drafts} if extract_only else {"extract": drafts, "conform": finals}
    for stage, graphs in stages.items():
        pairs = zip(reports, graphs, strict=True)
        mean = mean_figures([score_triples(r.triples, triples_of(graph)) for r, graph in pairs])
        figures = (f"{figure}={mean[figure]:.0f}" for figure in ("P", "R", "F1", "strictF1"))
        print(f"  after {stage}:", *figures, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("key", "adapters", "llama"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--teams", nargs="+", choices=TEAMS, default=list(TEAMS))
    parser.add_argument("--extract-only", action="store_true", help="skip the later stages")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("httpx").setLevel(logging.WARNING)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [args.llama / "llama/bin/llama-server", "-m", args.llama / "smol.gguf"]
    command += f"--host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1".split()
    if any("adapter" in (TEAMS[name] or "") for name in args.teams):
        command += ["--lora", ",".join(str(args.adapters / f"{role}.gguf") for role in ROLES)]
    server = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                    break
            time.sleep(0.2)
        for name in args.teams:
            with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
                print(TEAMS[name] or "", file=file, flush=True)
                served = Settings(llm=f"http://127.0.0.1:{port}/v1", team=Path(file.name))
                settings = served if TEAMS[name] else Settings()
                measure(name, settings, args.key, server, args.extract_only)
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
