"""Fuzz the readers and the indicator finder: no input may crash or stall them.

    python benchmarks/fuzz.py [--seconds N] [--seed N] [FILE ...]

First each troublesome fragment is repeated to 50,000 characters, to find patterns that backtrack.
Then samples of each format, and any FILEs, are mutated at random. Failing inputs are saved.
"""

import argparse
import io
import random
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import docx

from threatloom.errors import ThreatloomError
from threatloom.export import render_all
from threatloom.indicators import add_indicators
from threatloom.read import read_file
from threatloom.read.chunks import chunks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from read.pdfs import column, make_pdf

STALL_SECONDS = 5  # of CPU time
REPEATED = 50_000
HASH = "0123456789abcdef" * 2
FRAGMENTS = [
    *(
        "a",
        "a.",
        "a-",
        "1.",
        "1",
        "a[.]",
        "[",
        "(",
        " ",
        "\n",
        "a\n",
        "a-\n",
        "a@",
        ":",
        "a:",
        "\\",
    ),
    *("C:\\", "a\\", "C:\\a b", "/tmp", "http://", "hxxp://a.com/", "a.com ", "a.com\n", "a.com,"),
    *(
        "1.2.3.4 ",
        "version 1.",
        "legitimate a.com ",
        HASH,
        HASH + "\n",
        "ab ",
        "| ",
        "a.exe | ",
        "\f",
    ),
    *(
        "TLP:",
        "TLP:RED ",
        ". ",
        "A. ",
        " dot ",
        "*",
        "<b>",
        "<table><tr><td>",
        "> ",
        "\ufffd",
        "a$",
    ),
    *(
        "\u200b",
        "§",
        "İ",
        "٣",
        "\0",
        '"',
        "© ",
        "IOCs\n",
        "MD5: ",
        "=?utf-8?b?",
        "%",
        "_",
        "a.com/)",
    ),
]
REPORT = f"""TLP:AMBER
Heron returns
4 March 2031
The group sent a legitimate-looking letter from ops[at]heron[.]net and it then fet-
ched hxxps://heron[.]net/a.php?x=1 to C:\\Users\\Public\\a b.exe (MD5: {HASH}).
IOCs
Value | Malware family
203.0.113[.]7-20 | MUDLARK
2001:db8::7/64 | AS64500 CVE-2031-10001 HKCU\\Software\\Heron /tmp/.x
"""


def samples() -> list[tuple[str, bytes]]:
    lines = REPORT.splitlines()
    document, saved = docx.Document(), io.BytesIO()
    document.add_table(2, 2).cell(0, 0).text = lines[-2]
    document.add_paragraph(REPORT)
    document.save(saved)
    page = f"<html><title>Heron</title><p>{REPORT}</p><pre>{REPORT}</pre><table><tr><td>a<td>b"
    mail = (
        'From: A <a@newt.org>\nSubject: Heron\nContent-Type: multipart/mixed; boundary="x"\n\n--x\n'
        f"Content-Type: text/plain; charset=utf-8; format=flowed\n\n{REPORT}\n--x\n"
        f'Content-Type: text/html; name="a.html"\n\n{page}\n--x--'
    )
    texts = {".txt": REPORT, ".md": f"# A\n\n{REPORT}\n```\na\n```", ".html": page, ".eml": mail}
    pdf = make_pdf(column(lines), column(lines[:4]) + column(lines[4:], 420))
    encoded = [(suffix, text.encode()) for suffix, text in texts.items()]
    return [*encoded, (".pdf", pdf), (".docx", saved.getvalue())]


def mutated(data: bytes, chance: random.Random) -> bytes:
    content = bytearray(data)
    for _ in range(chance.randint(1, 8)):
        at, size = chance.randrange(len(content) + 1), chance.choice([0, 1, 1, 4, 40])
        source = chance.randrange(len(content) + 1)
        choices = chance.choice(FRAGMENTS).encode(), chance.randbytes(1), content[source:][:60], b""
        content[at : at + size] = chance.choice(choices)
    return bytes(content)


def mutated_package(data: bytes, chance: random.Random) -> bytes:
    """Changes to the archive alone would only fail its checksums."""
    archive, saved = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    chosen = chance.choice(["word/document.xml", chance.choice(archive.namelist())])
    with zipfile.ZipFile(saved, "w") as copy:
        for name in archive.namelist():
            part = archive.read(name)
            copy.writestr(name, mutated(part, chance) if name == chosen else part)
    return saved.getvalue()


def scattered_page(chance: random.Random) -> bytes:
    texts = [*REPORT.splitlines(), *FRAGMENTS]
    spots = [(chance.randrange(0, 600, 30), chance.randrange(500, 700, 7)) for _ in range(40)]
    return make_pdf(*([(x, y, chance.choice(texts)) for x, y in spots] for _ in range(3)))


def inputs(
    seeds: list[tuple[str, bytes]], seconds: float, seed: int
) -> Iterator[tuple[str, bytes]]:
    for fragment in FRAGMENTS:
        for suffix in (".txt", ".md"):
            yield suffix, (fragment * (REPEATED // len(fragment)) + " a[.]com").encode()
    chance, end = random.Random(seed), time.process_time() + seconds
    while time.process_time() < end:
        suffix, data = chance.choice(seeds)
        if suffix == ".docx" and chance.random() < 0.7:
            yield suffix, mutated_package(data, chance)
        elif suffix == ".pdf" and chance.random() < 0.5:
            yield suffix, scattered_page(chance)
        else:
            yield suffix, mutated(data, chance)


def outcome(path: Path) -> str:
    signal.setitimer(signal.ITIMER_PROF, STALL_SECONDS)
    try:
        graph = add_indicators(read_file(path))
        chunks(graph.report.text, 500, 100)
        render_all([graph], "json").encode()
        spans = [span for entity in graph.entities for span in entity.mentions]
        assert all(0 <= span.start < span.end <= len(graph.report.text) for span in spans)
    except ThreatloomError:
        return "refused"
    except (Exception, KeyboardInterrupt) as error:
        traceback.print_exc(-3)
        return "stalled" if isinstance(error, KeyboardInterrupt) else "crashed"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="more samples to mutate")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time for mutations")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, signal.default_int_handler)  # which no parser's handler swallows
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    seeds = samples() + [(path.suffix, path.read_bytes()) for path in options.files]
    folder, counts = Path(tempfile.mkdtemp(prefix="threatloom-fuzz-")), Counter[str]()
    for number, (suffix, data) in enumerate(inputs(seeds, options.seconds, options.seed)):
        path = folder / f"{number}{suffix}"
        path.write_bytes(data)
        counts[result := outcome(path)] += 1
        if result in ("crashed", "stalled"):
            print(f"{result}: {path}", flush=True)
        else:
            path.unlink()
    print(", ".join(f"{number:,} {result}" for result, number in counts.most_common()))
    return int(counts["crashed"] + counts["stalled"] > 0)


if __name__ == "__main__":
    sys.exit(main())
