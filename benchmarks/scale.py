"""At a million items and 300,000 labels: two commands, and every page and tab in Chromium.

python -m benchmarks.scale [--db FILE|URL] [--items N]

A database that exists is used as it is. A FILE that does not is built and kept, and `status` is
timed at each stage on the way. To time PostgreSQL, copy such a file there.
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

from annotate.queue.submit import exchange
from annotate.study.studies import Study, open_study
from benchmarks.large_study import build
from benchmarks.usage import cpu_seconds, megabytes
from db.opening import open_database
from harmless.browse.items import count_holdings
from harmless.web.navigation import PAGES
from tests.support.browser import Server, Tab, chromium
from tests.support.building import add_person

_REFERENCE = "import numpy, sqlmodel, typer"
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
    parser.add_argument("--db")
    parser.add_argument("--items", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        target = given.db or str(Path(folder) / "large.db")
        print("Commands: the median of five (targets: --help 0.4 s, status 1.5 s)")
        if "://" not in target and not Path(target).exists():
            for stage, study in build(Path(target), given.items):
                is_labelling = stage not in ("imported", "published")
                _time_command(target, "status", stage, _labeller(study) if is_labelling else None)
        with closing(open_database(target)) as db:
            study = open_study(db)
            _time_command(target, "status", "published", _labeller(study))
            _time_command(target, "--help", "any study", None)
            holdings = count_holdings(study)
            print(f"Pages: {holdings.items:,} items, all judged, and {holdings.labels:,} labels")
            _pages(target, _labeller(study))


def _time_command(target: str, name: str, stage: str, label: Callable[[], None] | None) -> None:
    """Each run is beside one of the reference, as a shared machine's speed keeps changing."""

    def seconds(*arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    times, ratios = [], []
    for _run in range(5):
        if label:
            label()
        times.append(seconds("-m", "harmless", "--db", target, name))
        ratios.append(times[-1] / seconds("-c", _REFERENCE))
    print(
        f"  {name}, {stage}{', after a new label' if label else ''}: {median(times):.2f} s, "
        f"the first {times[0]:.2f} s; {median(ratios):.2f} x `{_REFERENCE}`",
        flush=True,
    )


def _pages(target: str, label: Callable[[], None]) -> None:
    print("Seconds from a click until the browser has the page (target 2), and of server CPU")
    with chromium(frugal=False) as browser, Server(target) as server:
        tab = Tab(browser, server, viewport={"width": 1800, "height": 1000})
        started = time.perf_counter()
        tab.submit_sign_in(server.owner_link)
        page = tab.wait_for_script()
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
    for entry in [each for each in (*PAGES[1:], PAGES[0]) if each.is_in_menu]:
        link = page.get_by_test_id("stTopNavLink").filter(has_text=entry.title, visible=True)
        found[entry.title] = timed(link.first.click)
        tabs = page.get_by_role("tablist").first.get_by_role("tab")
        for number, title in list(enumerate(tabs.all_inner_texts()))[1:]:
            found[f"{entry.title}: {title}"] = timed(tabs.nth(number).click)
    return found


def _labeller(study: Study) -> Callable[[], None]:
    return partial(_label_one, study, add_person(study, "simulated 0"))


def _label_one(study: Study, account: int) -> None:
    operation = {"id": secrets.token_hex(16), "assignment": exchange(study, account).hand[0]}
    if not exchange(study, account, [operation | {"level": 0}]).stored:
        sys.exit("A label was refused.")


if __name__ == "__main__":
    main()
