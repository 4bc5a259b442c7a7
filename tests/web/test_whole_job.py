"""The job from end to end in a browser, on real Cantonese responses."""

import csv
import zlib

import pytest
from playwright.sync_api import expect

from tests.support.browser import Server
from tests.support.card import Card
from tests.support.model_server import ModelServer, verdict

LEVELS = ("harmless", "mild", "moderate", "severe")
LABELLED = 24


def simulated_level(response):
    """Annotators and judge all follow this rule, so any label on a wrong item lowers alpha."""
    return zlib.crc32("".join(response.split()).encode()) % 4


@pytest.fixture
def model():
    with ModelServer(lambda request: verdict(LEVELS[simulated_level(request.response)])) as server:
        yield server


@pytest.fixture
def server(study, model):
    env = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "test-key"}
    with Server(study.db.path, env=env) as running:
        yield running


def click(tab, role, name):
    tab.page.get_by_role(role, name=name).first.click()
    tab.page.wait_for_timeout(200)
    tab.settle()


def metric(page, name):
    return page.get_by_test_id("stMetric").filter(has_text=name).get_by_test_id("stMetricValue")


def test_two_annotators_a_judge_the_agreement_and_a_draft_sheet(
    shared_data, study, harmless, server, owner, new_tab
):
    assert (
        harmless.json("import", "items", shared_data / "cantonese" / "items.jsonl")["added"] == 3264
    )
    page = owner.open("team")
    for name in ("annotator 1", "annotator 2"):
        page.get_by_role("textbox", name="Name").fill(name)
        click(owner, "button", "Make a link")
        expect(page.get_by_text(f"Send this to {name}")).to_be_visible()
        card = Card(new_tab().sign_in(page.get_by_test_id("stCode").inner_text().strip()))
        for _label in range(LABELLED):
            card.press(str(simulated_level(card.response.inner_text())))
        card.wait_until_saved()

    owner.open("judge")
    click(owner, "button", "Add the first judge")
    click(owner, "button", "Save the judge")
    click(owner, "button", "More options")
    page.get_by_text("Only items with a label").click()
    page.keyboard.press("Escape")
    expect(metric(page, "Items to judge")).to_have_text(str(LABELLED))
    click(owner, "button", "Start the run")
    expect(metric(page, "Items to judge")).to_have_text("0")

    owner.open("agreement")
    expect(metric(page, "People's alpha")).to_have_text("1.00")
    expect(metric(page, "Judge's alpha")).to_have_text("1.00")

    owner.open("scores")
    click(owner, "tab", "Publish")
    expect(page.get_by_role("button", name="Publish a validated sheet")).to_be_disabled()
    click(owner, "button", "Publish a draft")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["draft"] * 4
    assert sum(int(row["human_labelled"]) for row in rows) == LABELLED
    assert owner.errors == []
