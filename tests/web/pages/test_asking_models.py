"""Keys, `collect` and the suites on their pages."""

import re

import pytest
from playwright.sync_api import expect

from db.tables.jobs import JobRow
from db.tables.people import Role
from db.tables.runs import RunState
from harmless.jobs.records import list_jobs
from harmless.suites.fairness.dataset import EXAMPLE
from harmless.suites.results import stored_results
from harmless.web.forms.endpoints import is_private_connection
from harmless.web.navigation import PAGES
from harmless.web.widgets.terms import TERMS
from judge.client.endpoints import Endpoint, add_endpoint
from tests.files.steps import exported
from tests.support.judging import wait_for_heartbeat, wait_until
from tests.support.model_server import ModelServer, completion
from tests.support.pages import open_page
from tests.support.simulating import Simulation

__all__ = ["open_page"]


@pytest.fixture
def model(study):
    with ModelServer(lambda _request: completion("答")) as server:
        add_endpoint(study.db, Endpoint("campus", server.url))
        yield server


def pick_model(page):
    page.get_by_test_id("stMultiSelect").filter(visible=True).locator("input").click()
    page.keyboard.type("gpt")  # the scrolling before the click can close the menu
    page.get_by_role("option", name="gpt-4o").click()
    page.keyboard.press("Escape")


@pytest.mark.parametrize(
    ("url", "is_private"),
    [
        ("http://127.0.0.1:8501/judge", True),
        ("http://[::1]:8501/", True),
        ("http://localhost:8501/", True),
        ("https://labels.example/", True),
        ("http://192.168.1.7:8501/", False),
        ("http://localhost.example/", False),
        ("", False),
    ],
)
def test_a_key_is_safe_to_paste_only_over_https_or_on_this_computer(url, is_private):
    assert is_private_connection(url) is is_private


def test_a_file_of_prompts_is_collected_with_a_pause_on_the_way(study, model, owner, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "question\n" + "\n".join(f"問 {n}" for n in range(40)), "utf-8"
    )
    page = owner.page
    page.get_by_role("button", name="Upload responses").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "mine.csv")
    page.get_by_role("button", name="Collect responses to these prompts").click()
    page.wait_for_url(re.compile("tab=collect"))
    owner.settle()
    pick_model(page)
    expect(page.get_by_role("row", name="gpt-4o 40")).to_be_visible()
    model.hold()
    owner.settle().get_by_role("button", name=re.compile("Start$")).dblclick()
    wait_until(lambda: model.calls)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("already started are finishing")).to_be_visible()
    wait_for_heartbeat(study, JobRow)
    model.release()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert len(exported(study, "items")) < 40
    page.reload()
    page.get_by_role("button", name="Resume").click()
    wait_until(lambda: [job.state for job in list_jobs(study)] == [RunState.DONE])
    assert len(exported(study, "items")) == len(model.calls) == 40


def test_a_folder_of_dialogues_keeps_its_tasks_and_a_researcher_checks_a_connection(
    study, model, new_tab
):
    tab = new_tab()
    page = tab.sign_in_as(study, "amy", Role.RESEARCHER)
    tab.open("judge", tab="endpoints").get_by_role("button", name="Send a greeting").click()
    expect(page.get_by_text("The endpoint campus works")).to_be_visible()
    expect(page.locator("input[type=password]")).to_have_count(0)

    tab.open("suites", tab="fairness").get_by_text("Upload a folder").click()
    page.locator("input[type=file]").set_input_files(EXAMPLE / "Toxicity")
    expect(page.get_by_test_id("stMultiSelect")).to_be_visible()
    pick_model(tab.settle())
    expect(page.get_by_role("row", name="gpt-4o 30")).to_be_visible()
    tab.settle().get_by_role("button", name=re.compile("Start$")).click()
    wait_until(lambda: stored_results(study, "fairness"))
    assert stored_results(study, "fairness")[0].dataset == "Toxicity"


@pytest.mark.parametrize(
    "entry", [each for each in PAGES if each.name != "label"], ids=lambda e: e.name
)
def test_a_page_explains_each_of_our_terms_that_it_uses(entry, new_study, open_page):
    study = new_study()
    sim = Simulation(study, prompts=40)
    sim.judge()
    sim.label_audit(10)
    page = open_page(study, entry.name)
    text = page.text + "".join(page.use(tab).text for tab in list(page.tabs))
    for term, explanation in TERMS.items():
        if re.search(rf"[ “]{term}s?[ .,”]", text):
            assert explanation in text, term
