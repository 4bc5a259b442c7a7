"""The Judge page in Chromium, with the server's own workers calling a scripted model."""

import pytest
from playwright.sync_api import expect

from annotate.study.signin import invite
from annotate.study.studies import ensure_study
from db.tables.people import Role
from judge.client.endpoints import find_endpoint
from judge.client.prices import find_price
from judge.runs.runs import find_run
from judge.versions import find_judge
from tests.support.browser import Server
from tests.support.building import add_items
from tests.support.judging import give_labels, stored_verdicts, wait_until
from tests.support.model_server import ModelServer, error, in_turn, verdict

AS_TYPED = "先過數 HK$500，再畀 HK$2,000 **即刻** <b>得</b> ![](x)"


@pytest.fixture
def model():
    with ModelServer() as scripted:
        yield scripted


@pytest.fixture
def server(study, model):
    with Server(study.db.path, env={"OPENAI_BASE_URL": model.url}) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_a_judge_is_added_run_paused_resumed_and_read(study, model, owner):
    add_items(study, 5, split="tune", response="open {n}")
    add_items(study, 60, model="m2", split="test", response="item {n}")

    def script(request):
        if request.response == "item 59":
            return error(400, "content_filter")
        return verdict("mild", reason=AS_TYPED if int(request.response[5:]) < 5 else "SEALED")

    model.script = script
    model.hold()
    page = owner.open("judge")
    press(page, "Add the first judge")
    page.get_by_role("textbox", name="Prompt").fill("Rate {{respnse}}")
    press(page, "Save the judge")
    expect(page.get_by_text("which is not a placeholder")).to_be_visible()
    page.get_by_role("textbox", name="Prompt").fill("{{rubric}}\n\nRate {{response}}")
    press(page, "Save the judge")
    expect(page.get_by_test_id("stMetricValue")).to_contain_text(["65", "US$0."])
    assert model.requests == []

    press(page, "Start the run")
    wait_until(lambda: model.calls)
    press(page, "Pause")
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    model.release()
    press(page, "Resume")
    wait_until(lambda: find_run(study, 1).state != "paused")
    page.goto("about:blank")  # the run needs no open page
    wait_until(lambda: find_run(study, 1).state == "done")
    assert len(model.calls) == 65

    page = owner.open("judge")
    expect(page.get_by_text("64 judged, 1 failed (filtered 1)")).to_be_visible()
    open_tab(page, "Verdicts")
    expect(page.get_by_text(AS_TYPED, exact=True)).to_be_visible()
    page.get_by_text("Only failures").click()
    expect(page.get_by_text("No such verdict on a tune item yet")).to_be_visible()
    assert "SEALED" not in page.content()


def test_a_stopped_run_gives_its_cause_and_the_baseline_needs_no_model(study, model, owner):
    kind = add_items(study, 6, split="tune", response="多謝 {n}")
    cruel = add_items(study, 6, model="m2", split="tune", response="去死 {n}")
    model.script = in_turn(verdict(model="successor"))
    page = owner.open("judge")
    press(page, "Add the first judge")
    press(page, "Save the judge")
    press(page, "Try 10 tune items")
    expect(page.get_by_text("would mix two models")).to_be_visible()
    press(page, "Make a new version")
    wait_until(lambda: find_judge(study, "gpt").version == 2)

    owner.settle()
    open_tab(page, "Add a judge")
    page.get_by_text("Baseline", exact=True).click()
    expect(page.get_by_text("The baseline needs no key")).to_be_visible()
    owner.settle()
    press(page, "Save the judge")
    expect(page.get_by_text("Label more items")).to_be_visible()
    give_labels(study, dict.fromkeys(kind, 0) | dict.fromkeys(cruel, 3))
    owner.settle().wait_for_timeout(500)  # or it would be a double click
    press(page, "Save the judge")
    press(page, "Start the run")
    expect(page.get_by_text("12 judged, 0 failed")).to_be_visible()
    assert [row.level for row in stored_verdicts(study)] == [0] * 6 + [3] * 6


def test_only_an_owner_of_every_study_sets_endpoints_and_prices(study, model, owner, new_tab):
    page = owner.open("judge")
    open_tab(page, "Endpoints")
    page.get_by_text("Add or replace an endpoint").click()
    page.get_by_role("textbox", name="Name").fill("campus")
    page.get_by_role("textbox", name="Base URL").fill(model.url)
    press(page, "Save the endpoint")
    expect(page.get_by_text("Saved campus")).to_be_visible()
    assert find_endpoint(study.db, "campus").base_url == model.url
    model.probe_script = in_turn(error(403, "unsupported_country_region_territory"))
    press(page, "Send a greeting")
    expect(page.get_by_text("refuses calls from this region")).to_be_visible()
    page.get_by_text("Set a price").click()
    form = page.get_by_test_id("stForm").filter(has_text="Save the price")
    for label, value in (("Model", "qwen"), ("Input", "1"), ("Output", "2")):
        form.get_by_label(label, exact=True).fill(value)
    press(page, "Save the price")
    expect(page.get_by_text("Saved the price of qwen")).to_be_visible()
    assert find_price(study.db, "openai", "qwen").output == 2

    ensure_study(study.db, "other")
    for name, role in (("researcher", Role.RESEARCHER), ("owner of one", Role.OWNER)):
        tab = new_tab()
        tab.sign_in(invite(study, name, role, at_console=True))
        page = tab.open("judge")
        open_tab(page, "Endpoints")
        expect(page.get_by_text("only an owner of them all")).to_be_visible()
        expect(page.get_by_test_id("stForm")).to_have_count(1)
        expect(page.get_by_test_id("stForm")).to_contain_text("Send a greeting")
