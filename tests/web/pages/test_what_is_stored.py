"""Pages report what is stored, also when it changes after the click."""

from playwright.sync_api import expect

from db.tables.people import Role
from db.tables.runs import RunRow
from harmless.files.imports.undo import list_imports, undo_import
from judge.runs.runs import RunOptions, start_run
from tests.support.building import add_items
from tests.support.judging import wait_for_heartbeat, wait_until
from tests.support.pages import judge_at, model, open_page
from tests.support.simulating import Simulation

__all__ = ["model", "open_page"]

ITEMS = "id,prompt,response\n1,Hello,Hi\n"


def press_import(page):
    """A tab has the same label."""
    del page.tabs["Import"]
    return page.use("Import")


def test_imported_goes_with_an_undo(open_page, new_study):
    page = press_import(open_page(new_study(), "data").upload("items.csv", ITEMS))
    assert "Imported: 1 added" in page.text
    assert "Imported" not in page.use("Retire and undo").use("Undo it").text


def test_a_check_is_made_again_after_someone_else_undoes_an_import(open_page, new_study):
    study = new_study()
    press_import(open_page(study, "data").upload("items.csv", ITEMS))
    page = open_page(study, "data", tab="import").upload("items.csv", ITEMS)
    assert "would give: 0 added, 1 unchanged" in page.text
    undo_import(study, list_imports(study)[0].number)
    assert "would give: 1 added, 0 unchanged" in page.use("Import").text


def test_problems_are_in_a_table_that_wraps(open_page, new_study):
    page = open_page(new_study(), "data").upload("items.csv", f"{ITEMS}1,Hello,<b>Other</b>\n")
    assert [row["Line"] for row in page.rows if "Problem" in row] == ["3"]


def test_failures_are_in_a_table_that_wraps(open_page, new_study):
    sim, causes = Simulation(new_study(), prompts=3), ("filtered", "refused", "truncated")
    sim.judge(outcomes=dict(zip(sim.truth, causes, strict=False)))
    page = open_page(sim.study, "judge")
    assert [row["Failures"] for row in page.rows] == ["filtered 1, refused 1, truncated 1"]
    assert not page.of_kind("dataframe")


def test_figures_follow_the_calls_that_finish_after_a_pause(visit, new_study, model):
    study, tab = new_study(), visit()
    add_items(study, 20)
    model.hold()
    start_run(study, judge_at(study, model), RunOptions(concurrency=2), queued=True)
    tab.sign_in_as(study, "lead", Role.OWNER)
    wait_until(lambda: len(model.calls) == 2)
    page = tab.open("judge", study=study.name)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("already started are finishing")).to_be_visible()
    wait_for_heartbeat(study, RunRow)
    model.release()
    expect(page.get_by_text("2 of 20")).to_be_visible()
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("18")
    expect(page.get_by_text("already started are finishing")).to_have_count(0)
