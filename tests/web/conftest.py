"""A server on the `study` fixture's database, and browsers to visit it with."""

import pytest

from tests.support.browser import Server, Tab, chromium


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
    tabs = []

    def open_tab(**options):
        tabs.append(Tab(browser, server, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.close()
    assert [url for tab in tabs for url in tab.outside_requests] == []


@pytest.fixture
def owner(new_tab, server):
    """A `Tab` that is signed in as the owner and shows Home."""
    tab = new_tab()
    tab.sign_in(server.owner_link)
    return tab
