import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT, Server, Tab
from tests.support.text_app import TEXTS


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("text") / "harmless.db", env={"PYTHONPATH": str(ROOT)})
    script = "tests/support/text_app.py"
    server.command = ["streamlit", "run", script, f"--server.port={server.port}"]
    with server:
        tab = Tab(browser, server)
        page = tab.sign_in(server.owner_link)
        page.get_by_text("Refused:").wait_for()
        tab.settle()
        yield tab
        tab.close()


def visible(text):
    """Without the word joiners that `plain` adds, and with spaces as a line of prose has them."""
    return " ".join(text.replace("\u2060", "").split())


@pytest.mark.parametrize("n", range(len(TEXTS)))
def test_users_text_is_shown_as_typed(tab, n):
    exact, plain = (tab.page.locator(f".st-key-{kind}-{n}") for kind in ("exact", "plain"))
    elements = plain.get_by_test_id("stElementContainer")

    assert exact.inner_text() == TEXTS[n]
    assert [visible(each) for each in elements.all_inner_texts()] == [visible(TEXTS[n])] * 4
    for part in (exact, plain):
        expect(part.locator("a, img, b, strong, em, code, li, hr, del, .katex")).to_have_count(0)


def test_a_users_error_that_escapes_a_page_is_shown_as_a_message(tab):
    assert visible(tab.page.get_by_text("Refused:").inner_text()) == f"Refused: {TEXTS[0]}"
    expect(tab.page.get_by_test_id("stException")).to_have_count(0)


def test_charts_and_downloads_work_under_the_policy_and_nothing_else_is_fetched(tab):
    bars = tab.page.get_by_test_id("stVegaLiteChart").locator(".mark-rect path")
    expect(bars).to_have_count(2)
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download", exact=True).click()

    assert download.value.path().read_text(encoding="utf-8") == "分數"
    assert download.value.suggested_filename == "分數 (1); 100%.csv"
    assert tab.errors == []
    assert tab.outside_requests == []


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("Refuse", f"Not made: {TEXTS[-1]}"),
        ("Break", "The file could not be made. Reload the page and try again."),
    ],
)
def test_a_download_that_fails_says_why_under_its_button(tab, label, message):
    button = tab.page.get_by_role("button", name=label)
    box = tab.page.get_by_test_id("stElementContainer").filter(has=button)
    for _twice in range(2):
        with tab.page.expect_response("**/download/*"):
            button.press("Enter")
        expect(box.get_by_role("alert")).to_have_text([message])
    assert "KeyError: " not in tab.server.output
    tab.errors.clear()  # the console reports each refusal
