"""Debian's Chromium, driven by Playwright. Import the fixtures that a test module needs."""

import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.fail("These tests need Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(chromium):
    """A page that fails its test on any script error or breach of its content policy."""
    page, errors = chromium.new_page(viewport={"width": 1500, "height": 900}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
    yield page
    page.context.close()
    assert errors == []


def lit_text(page):
    return "".join(page.locator("#text .lit").all_text_contents())


def lit_edges(page):
    return page.locator(".edge.lit title").all_text_contents()


def click_edge(page, statement):
    """With the mouse, on the line itself."""
    line = page.locator(".edge", has_text=statement).locator(".line")
    x, y = line.evaluate("""line => {
        const point = line.getPointAtLength(line.getTotalLength() / 2);
        const { x, y } = point.matrixTransform(line.getScreenCTM());
        return [x, y];
    }""")
    page.mouse.click(x, y)
