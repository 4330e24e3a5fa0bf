"""Define the shared browser, and the fixtures that start a review."""

import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.browser import VIEWPORT, find_chromium, launch_chromium, wait_until_checked
from frpcurate.api.review.session import ReviewSession
from frpcurate.review_app.server import ReviewServer

TIMEOUT_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """Return a headless Chromium. Without one the tests skip, except in CI, where they fail."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, launch_chromium(playwright) as chromium:
        yield chromium


@pytest.fixture
def start_server(tmp_path, monkeypatch):
    """Return a function that serves a review in `tmp_path`. Its checks run in a thread, for speed."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(ReviewServer(ReviewSession(*args, **kwargs)))


@pytest.fixture
def open_page(browser, start_server):
    """Return a function that opens a URL. The test fails if a script fails or the CSP blocks something."""
    errors = []

    def open_url(url):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto(url)
        wait_until_checked(page)
        return page

    with browser.new_context(viewport=VIEWPORT) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield open_url
    assert not errors
