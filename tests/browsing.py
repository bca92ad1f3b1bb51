"""Reading a report as a browser does."""

import contextlib
import html
import re
import shutil

import pytest

from phenotrail import report

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_UNDRAWN = """[...document.querySelectorAll('.panel')]
    .filter((panel) => !panel.querySelector('canvas, svg .role-mark > *')).length"""


def markup(page):
    """Without the scripts that draw it, which are not made from the records. Their data stay."""
    return re.sub(r'<script type="module">.*?</script>', "", page, flags=re.S)


def words(connection, protection=None):
    page = markup(report.study_page(connection, "t2d", protection))
    page = re.sub(r"<(script|style|pre).*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())


@contextlib.contextmanager
def opened(path, width=1100):
    """The page, fully drawn. Any complaint in the console, or any request, fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": width, "height": 800})
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        assert page.evaluate(_UNDRAWN) == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        yield page
        browser.close()
    assert complaints == []
    assert requests == [path.as_uri()]
