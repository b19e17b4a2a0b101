"""Meeting the report and the app as their readers do, in Chromium."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
HOSTILE = """"'><img src=x onerror=alert(1)><script>alert(1)<\\script>{{7+7}}&amp;"""
PATIENCE_MS = 120_000  # only a failing test waits this long


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def watched(browser, address, **options):
    """A page that must load nothing from outside `address`, and raise no error or dialog, while it is open."""
    trouble = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        for event in ("console", "pageerror"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or trouble.append(request.url))
        page.goto(address)
        yield page
    assert not trouble


def served(app, path):
    """The page that the app answers with, asked without a server."""
    sent = []

    async def send(message):
        sent.append(message)

    asked = {
        "type": "http",
        "method": "GET",
        "path": path,
        "query_string": b"",
        "headers": [(b"host", b"localhost")],
    }
    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread
        pool.submit(asyncio.run, app(asked, None, send)).result()
    assert sent[0]["status"] == 200, sent
    return sent[1]["body"].decode()


def drawn(page):
    """Wait for the charts on and near the screen."""
    page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))).then(() => drawing)"
    )


def assert_fits(page, smallest_text=11):
    """Nothing runs off the screen or hides in a box that scrolls, and the charts' text is of a size to read."""
    drawn(page)
    faults = page.evaluate(
        """(smallest) => {
            const shown = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
            const size = (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
            return [
                ...shown("html, .table, .plot, td").filter((box) => box.scrollWidth > box.clientWidth + 1),
                ...shown(".plot text").filter((text) => size(text) < smallest - 0.01),
                ...shown(".plot").filter((plot) => plot.getBoundingClientRect().top < innerHeight
                                                   && plot.getBoundingClientRect().bottom > 0 && !plot.firstChild),
            ].map((one) => one.outerHTML.slice(0, 200));
        }""",
        smallest_text,
    )
    assert not faults, page.url


def assert_accessible(page):
    """By the rules of WCAG 2.1 AA that a program can check. One of them is a contrast of 4.5 to 1."""
    options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
    found = Axe().run(page, {"exclude": [".plot svg", "tbody tr:nth-child(n+9)"]}, options)
    assert not found.violations_count, found.generate_report()
