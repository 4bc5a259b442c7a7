"""Every page and tab at a million items and 300,000 labels, in Chromium, and two commands.

python -m benchmarks.scale [--db FILE] [--items N]

A FILE that exists is used as it is, and one that does not is built and kept.
"""

import argparse
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from annotate.studies import Study, open_study
from annotate.work import exchange
from benchmarks.large_study import build
from benchmarks.usage import cpu_seconds, megabytes
from db.database import open_database
from harmless.files.holdings import count_holdings
from harmless.web.navigation import PAGES
from tests.support.browser import Server, Tab, chromium
from tests.support.building import add_person

_NOTE_TIMES = """() => {
  window.timing = new Promise((resolve) => {
    const times = {};
    let began, isRunning = false;
    addEventListener("pointerdown", (event) => (began ??= event.timeStamp), true);
    const observer = new MutationObserver(() => {
      const now = (performance.now() - began) / 1000;
      if (document.querySelector('[data-testid="stSpinner"]')) times.notice ??= now;
      const state = document.querySelector("[data-test-script-state]").dataset.testScriptState;
      if (state !== "notRunning") isRunning = true;
      else if (isRunning) {
        observer.disconnect();
        resolve({ ...times, done: now });
      }
    });
    observer.observe(document.body, { attributes: true, childList: true, subtree: true });
  });
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path)
    parser.add_argument("--items", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = given.db or Path(folder) / "large.db"
        if not path.exists():
            build(path, given.items)
        with closing(open_database(path)) as db:
            study = open_study(db)
            holdings = count_holdings(study)
            print(f"Scale: {holdings.items:,} items, all judged, and {holdings.labels:,} labels")
            label = partial(_label_one, study, add_person(study, "simulated 0"))
            _commands(path, label)
            _pages(path, label)


def _commands(path: Path, label: Callable[[], None]) -> None:
    def seconds(*arguments: str) -> float:
        label()
        started = time.perf_counter()
        command = [sys.executable, "-m", "harmless", "--db", str(path), *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    for argument, target in (("--help", 0.4), ("status", 1.5)):
        times = [seconds(argument) for _run in range(5)]
        print(
            f"  harmless {argument}: median {median(times):.2f} s, the first {times[0]:.2f} s "
            f"(target {target})"
        )


def _pages(path: Path, label: Callable[[], None]) -> None:
    print("Seconds from a click until the browser has the page (target 2), and of server CPU")
    with chromium(frugal=False) as browser, Server(path) as server:
        tab = Tab(browser, server, viewport={"width": 1800, "height": 1000})
        started = time.perf_counter()
        page = tab.sign_in(server.owner_link)
        print(f"  Signing in as the server starts, to Home: {time.perf_counter() - started:.2f}")
        rounds = [_visit_all(page, server, label) for _round in range(2)]
        print(f"  {'':34}{'The first time':34}Again, after a new label")
        for name, first in rounds[0].items():
            print(f"  {name:34}{first:34}{rounds[1][name]}")
        print(f"The server's peak memory: {megabytes(server.process.pid, peak=True):.0f} MB")
        if tab.errors or "Traceback" in server.output:
            sys.exit(f"A page failed: {tab.errors}\n{server.output}")


def _visit_all(page: Page, server: Server, label: Callable[[], None]) -> dict[str, str]:
    """A label is stored before each click, so no figure is left from the click before."""

    def timed(click: Callable[[], None]) -> str:
        label()
        page.evaluate(_NOTE_TIMES)
        cpu = cpu_seconds(server.process.pid)
        click()
        times, cpu = page.evaluate("timing"), cpu_seconds(server.process.pid) - cpu
        if page.locator('[data-testid="stException"], [data-testid="stAlertContentError"]').count():
            sys.exit(f"A page failed:\n{page.inner_text('body')}\n{server.output}")
        is_slow = times["done"] > 2 and "notice" in times
        notice = f", notice at {times['notice']:.2f}" if is_slow else ""
        page.wait_for_timeout(300)  # for its charts, so that they do not delay the next click
        return f"{times['done']:.2f} ({cpu:.2f}){notice}"

    found = {}
    for entry in (*PAGES[1:], PAGES[0]):
        link = page.get_by_test_id("stTopNavLink").filter(has_text=entry.title, visible=True)
        found[entry.title] = timed(link.first.click)
        tabs = page.get_by_role("tablist").first.get_by_role("tab")
        for number, title in list(enumerate(tabs.all_inner_texts()))[1:]:
            found[f"{entry.title}: {title}"] = timed(tabs.nth(number).click)
    return found


def _label_one(study: Study, account: int) -> None:
    operation = {"id": secrets.token_hex(16), "assignment": exchange(study, account).hand[0]}
    if not exchange(study, account, [operation | {"level": 0}]).stored:
        sys.exit("A label was refused.")


if __name__ == "__main__":
    main()
