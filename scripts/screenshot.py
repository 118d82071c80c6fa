"""Remake docs/viewer.png from a fresh extraction of the example. Needs Playwright and Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import threatloom
from threatloom.export import render_all

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    html = render_all([threatloom.extract(ROOT / "examples" / "report.md")], "html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 940})
        page.set_content(html)
        page.locator("#table tr", has_text="Mimikatz").filter(has_text="Heron").first.click()
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs" / "viewer.png")


if __name__ == "__main__":
    main()
