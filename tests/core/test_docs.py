import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "update_docs.py"))
    written = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert written == script["command_reference"](), "run scripts/update_docs.py"


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []
