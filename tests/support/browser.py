"""A real server process and a real Chromium. The fixtures are in tests/web/conftest.py."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import Error, expect, sync_playwright

from annotate.study.signin import invite
from db.tables.people import Role
from tests.support.needs import missing
from tests.support.ports import free_port

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60  # seconds; only a failing test waits this long
LAPTOP = {"width": 1366, "height": 768}
PUBLIC_URL = "https://labels.example"  # only ever a header's value or a link's text
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    # Playwright's routing could stop other hosts too, but it turns the cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
# A test's page lives too briefly to repay an optimising compiler.
_FRUGAL = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--js-flags=--max-lazy --no-opt --no-maglev",
]

expect.set_options(timeout=PATIENCE * 500)


class Server:
    """`harmless serve` on a loopback port, which stays the same through restarts."""

    def __init__(self, db, study="main", env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"HARMLESS_DB": str(db), "HARMLESS_STUDY": study, **(env or {})}
        self.command = ["harmless", "serve", "--no-browser", "--port", str(self.port)]
        self.python, self.cwd = sys.executable, ROOT
        self.process = None
        self.owner_link = None
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name) / "server.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_error):
        self.kill()
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def start(self):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HARMLESS_", "OPENAI_", "STREAMLIT_"))
        }
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [self.python, "-m", *self.command],
                cwd=self.cwd,
                env=inherited | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + PATIENCE
        while not self.has_started():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"The server did not start:\n{self.output}")
            time.sleep(0.05)
        return self

    def has_started(self):
        link = re.search(r"(https?://\S+/join/[\w-]+)[\s\"]", self.output)
        self.owner_link = link and link[1]
        return bool(link)

    def kill(self):
        """With no chance to tidy up, as in a crash."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        return self.start()


@contextmanager
def chromium(*, frugal=True):
    """A benchmark turns `frugal` off, to time the browser that people have."""
    names = ["chromium-headless-shell"] * frugal + ["chromium", "chromium-browser", "chrome"]
    names.insert(0, os.environ.get("HARMLESS_TEST_CHROMIUM"))
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=path, args=_QUIET + _FRUGAL * frugal
            )
        except Error:
            if path:
                raise
            missing("Chromium: on PATH, in HARMLESS_TEST_CHROMIUM or by `playwright install`")
        yield browser
        browser.close()


class Tab:
    """One person's browser, with its own cookies and storage. `page` is Playwright's."""

    def __init__(self, browser, server, **options):
        self.server = server
        self.errors = []  # from the console, and uncaught
        self.outside_requests = []  # to any other server; none can leave this machine
        self.context = browser.new_context(**{"viewport": LAPTOP, "locale": "en-GB", **options})
        self.context.set_default_timeout(PATIENCE * 500)
        self.context.on("request", self._note_request)
        self.context.on("console", self._note_console)
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.page = self.context.new_page()

    def submit_sign_in(self, link):
        self.page.goto(self.server.url + urlsplit(link).path)
        self.page.get_by_role("button").click()

    def sign_in(self, link):
        self.submit_sign_in(link)
        return self.settle()

    def sign_in_as(self, study, name, role=Role.ANNOTATOR):
        return self.sign_in(invite(study, name, role, at_console=True))

    def open(self, path="", **query):
        self.page.goto(f"{self.server.url}/{path}" + (f"?{urlencode(query)}" if query else ""))
        return self.settle()

    def wait_for_script(self):
        """Wait until the browser has received a page and no script is running."""
        self.page.get_by_test_id("stHeaderLogo").wait_for(state="attached")
        self.page.locator('[data-test-script-state="notRunning"]').wait_for(state="attached")
        return self.page

    def settle(self):
        """Wait until a page has been received and all its elements have loaded."""
        self.wait_for_script()
        # Streamlit fetches each kind of element when it is first used, our style sheets too.
        expect(self.page.get_by_test_id("stSkeleton")).to_have_count(0)
        return self.page

    def close(self):
        self.context.close()

    def _note_request(self, request):
        if not request.url.startswith((f"{self.server.url}/", "blob:", "data:")):
            self.outside_requests.append(request.url)

    def _note_console(self, message):
        # On a page below the root, Streamlit tries that path for its endpoints first.
        is_probe = re.search(r"/\w+/_stcore/(health|host-config)$", message.location["url"])
        if message.type == "error" and not is_probe:
            self.errors.append(f"{message.text} ({message.location['url']})")
