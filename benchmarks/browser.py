"""Launch the Chromium on PATH with Playwright, for the tests and the benchmark of the review."""

import shutil

from playwright.sync_api import Browser, Page, Playwright

VIEWPORT = {"width": 1280, "height": 800}
# These keep Chromium off the network.
CHROMIUM_ARGUMENTS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
LOAD_TIMEOUT_MS = 120_000


def find_chromium() -> str | None:
    """Return the path of Chromium or Chrome, or None if neither is on PATH."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch_chromium(playwright: Playwright) -> Browser:
    """Return a headless Chromium."""
    return playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_ARGUMENTS)


def wait_until_checked(page: Page) -> None:
    """Wait until `page` has finished its actions, and shows the result of the latest checks."""
    page.wait_for_selector("body:not([aria-busy=true]) #page[data-checking=false]", timeout=LOAD_TIMEOUT_MS)
