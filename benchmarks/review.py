"""Time `frpcurate review` in Chromium: decisions while the checks rerun, and scrolling of a long sheet."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.browser import VIEWPORT, launch_chromium, wait_until_checked
from benchmarks.measure import FRPCURATE_COMMAND, SHARED_DIRECTORY

DECISION_SOURCE = SHARED_DIRECTORY / "real/frp-flexure/njfu.xlsx"
SCROLL_SOURCE = SHARED_DIRECTORY / "real/cfst/merged-with-duplicates.csv"
DECISION_COUNT = 60
# The pause between decisions, in which the rerun starts.
DECISION_INTERVAL_MS = 100
FRAME_COUNT = 300
# Pixels per frame: a mouse wheel, a flick on a trackpad, and a drag of the scroll bar.
SCROLL_SPEEDS = (40, 200, 1_000)

# Resolves with the time from the next key press to the frame that shows the decision as saved.
_WATCH_DECISION_SCRIPT = """() => {
  window.decisionTime = new Promise((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const message = document.getElementById("message");
      const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
      });
      observer.observe(message, { childList: true });
    }, { once: true, capture: true });
  });
  return document.getElementById("page").dataset.checking === "true";
}"""
_SCROLL_SCRIPT = """async ([speed, frameCount]) => {
  const grid = document.getElementById("grid");
  const frames = [];
  let previousTime = await new Promise(requestAnimationFrame);
  for (let index = 0; index < frameCount; index += 1) {
    grid.scrollTop = (grid.scrollTop + speed) % (grid.scrollHeight - grid.clientHeight);
    const time = await new Promise(requestAnimationFrame);
    frames.push([time - previousTime, grid.querySelector(".loading") ? 1 : 0]);
    previousTime = time;
  }
  return frames;
}"""


@contextmanager
def open_review(browser: Browser, source: Path, screen: str) -> Iterator[Page]:
    """Run `frpcurate review` on `source` in a temporary directory, and yield the page of `screen`."""
    command = [*FRPCURATE_COMMAND, "review", source, "--no-browser"]
    with (
        TemporaryDirectory() as directory,
        subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            with browser.new_page(viewport=VIEWPORT) as page:
                page.goto(re.search(r"http://\S+", process.stdout.readline())[0] + screen)
                wait_until_checked(page)
                yield page
        finally:
            process.terminate()


def format_times(milliseconds: Sequence[float]) -> str:
    """Format the median, the 95th percentile and the maximum of `milliseconds`."""
    return "median {:.0f} ms, 95th percentile {:.0f} ms, maximum {:.0f} ms".format(
        *np.percentile(milliseconds, [50, 95, 100])
    )


def measure_decisions(page: Page) -> None:
    """Settle findings by key on `page`, and print the time until each one shows as saved."""
    times = []
    rerun_count = 0
    while len(times) < DECISION_COUNT and page.locator("#item[data-status=open]").count():
        key = "a" if page.is_enabled("#decide-accept") and len(times) % 3 else "x"
        rerun_count += page.evaluate(_WATCH_DECISION_SCRIPT)
        page.keyboard.press(key)
        times.append(page.evaluate("window.decisionTime"))
        page.wait_for_timeout(DECISION_INTERVAL_MS)
    print(f"{DECISION_SOURCE.name}: {len(times)} decisions, {rerun_count} of them during a rerun")
    print(f"  key press to the next finding on screen: {format_times(times)}")


def measure_scrolling(page: Page) -> None:
    """Scroll the grid on `page` at each of `SCROLL_SPEEDS`, and print the frame times."""
    page.wait_for_selector("#cell-A2:not(.loading)")
    print(f"{SCROLL_SOURCE.name}: {int(page.get_attribute('#grid', 'aria-rowcount')):,} rows in the sheet")
    for speed in SCROLL_SPEEDS:
        times, has_unloaded_cells = np.transpose(page.evaluate(_SCROLL_SCRIPT, [speed, FRAME_COUNT]))
        print(
            f"  {speed:,} px a frame: {format_times(times)}; "
            f"{has_unloaded_cells.mean():.0%} of frames wait for cells"
        )


def main() -> None:
    """Run both measurements."""
    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        with open_review(browser, DECISION_SOURCE, "findings") as page:
            measure_decisions(page)
        with open_review(browser, SCROLL_SOURCE, "reading") as page:
            measure_scrolling(page)


if __name__ == "__main__":
    main()
