"""A server on the `study` fixture's database, and browsers to visit it with."""

import secrets
import shutil

import pytest

from annotate.study.config import StudyConfig
from annotate.study.studies import ensure_study
from db.opening import open_database
from tests.support.browser import PUBLIC_URL, Server, Tab, chromium


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright holds the thread's event loop, which other tests need.
    with chromium() as launched:
        yield launched


@pytest.fixture
def server(study):
    with Server(study.db.path) as running:
        yield running


@pytest.fixture
def new_tab(browser, server):
    """Opens one more person's browser. The test fails if any of them asks another host."""
    yield from _tabs(browser, server)


@pytest.fixture
def owner(new_tab, server):
    """A `Tab` that is signed in as the owner and shows Home."""
    tab = new_tab()
    tab.sign_in(server.owner_link)
    return tab


@pytest.fixture(scope="module")
def lasting_server(tmp_path_factory, empty_database_file):
    """Starting a server takes seconds, so tests that never stop theirs can share this one.

    Each file has its own. Some draws hash row ids, such as the places of gold items, and the ids
    must not depend on which files a worker happened to run before.
    """
    path = shutil.copy(empty_database_file, tmp_path_factory.mktemp("served") / "harmless.db")
    with Server(path, env={"HARMLESS_PUBLIC_URL": PUBLIC_URL}) as running:
        yield running


@pytest.fixture
def new_study(lasting_server):
    """Makes a study on the lasting server, from study.toml's settings."""
    database = open_database(lasting_server.env["HARMLESS_DB"])

    def make(synthetic=False, **settings):
        config = StudyConfig.model_validate({"seed": 7, **settings})
        return ensure_study(
            database, f"study {secrets.randbelow(10**9)}", config, synthetic=synthetic
        )

    yield make
    database.close()


@pytest.fixture
def visit(browser, lasting_server):
    """Like `new_tab`, on the lasting server."""
    yield from _tabs(browser, lasting_server)


def _tabs(browser, server):
    tabs = []

    def open_tab(**options):
        tabs.append(Tab(browser, server, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.close()
    assert [url for tab in tabs for url in tab.outside_requests] == []
