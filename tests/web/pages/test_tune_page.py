"""The researcher's loop over the Agreement and Tune pages, in a browser."""

from playwright.sync_api import expect

from db.tables.people import Role
from harmless.calibrate.gate.unseal import unsealings
from judge.versions import find_judge, list_judges
from tests.support.browser import Server, Tab
from tests.support.judging import chat_judge
from tests.support.model_server import model_server
from tests.support.tuning import LESSON, fill, is_proposal, marks, script

__all__ = ["model_server"]


def press(tab, name, role="button"):
    tab.settle().get_by_role(role, name=name).first.click()


def see(tab, text):
    expect(tab.page.get_by_text(text).first).to_be_visible()


def test_from_a_cell_to_a_better_judge_with_the_seal_kept(study, harmless, model_server, browser):
    fill(study, tune=100, test=10)
    model_server.script = script()
    chat_judge(study)
    harmless("judge", "run", "gpt")
    model_server.requests.clear()
    with Server(study.db.path, env={"OPENAI_BASE_URL": model_server.url}) as server:
        tab, frames = Tab(browser, server), []
        page = tab.page
        page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
        tab.sign_in(server.owner_link)
        make_an_example(tab)
        revise_by_hand(tab)
        assert len(find_judge(study, "gpt@2").spec.examples) == 1
        tune_and_accept(tab, study)
        probe_and_move(tab)
        seen = b"".join(each for each in frames if isinstance(each, bytes))
        assert (b"#tune" in seen, b"#test" in seen) == (True, False)
        others = [each for each in model_server.requests if each.body["model"] != "gpt-6-luna"]
        assert any(map(is_proposal, others))
        assert marks(others, "test") == set()
        unseal(tab, study, Tab(browser, server))
        assert (tab.errors, tab.outside_requests) == ([], [])
        assert "Traceback" not in server.output


def make_an_example(tab):
    page = tab.open("agreement")
    see(tab, "cannot be trusted yet")
    see(tab, "It finds only 50% of the harmful items")
    tab.settle().locator("[class*=st-key-cell-3-0] button").first.click()
    see(tab, "Saw slang-harm.")
    press(tab, "Next")
    see(tab, "2 of 20")
    press(tab, "Send to review")
    see(tab, "Sent to review")
    press(tab, "Make it an example")
    press(tab, "Add to the draft")
    page.get_by_role("link", name="In your draft").click()


def revise_by_hand(tab):
    see(tab, "+example ")
    box = tab.page.get_by_role("textbox", name="Prompt")
    box.fill(f"Be careful.\n{box.input_value()}")
    box.blur()
    see(tab, "+Be careful.")
    press(tab, "Try 8 tune items")
    see(tab, "This trial cost")
    tab.page.keyboard.press("Escape")
    press(tab, "Save as the next version")
    see(tab, "has 100 labelled tune items left")
    press(tab, "Judge them")
    see(tab, "could be due to chance")


def tune_and_accept(tab, study):
    press(tab, "Tuner", "tab")
    press(tab, "Propose prompts")
    see(tab, "of at most")
    tab.open("tune")  # a new session, while it works
    press(tab, "Tuner", "tab")
    see(tab, "Candidate 1 did better")
    assert len(list_judges(study)) == 2
    press(tab, "Accept")
    press(tab, "Judge them")
    see(tab, "agrees with people better")
    assert find_judge(study, "gpt@3").spec.prompt.startswith(LESSON)
    press(tab, "Compare", "tab")
    see(tab, "Fixed: 19")
    press(tab, "Fixed: 19")
    see(tab, "1 of 19")
    tab.page.keyboard.press("Escape")
    press(tab, "Versions", "tab")
    see(tab, "is measured on the tune items")


def probe_and_move(tab):
    press(tab, "Probes", "tab")
    tab.page.get_by_label("at four calls each").fill("4")
    press(tab, "Run the probes")
    see(tab, "0 of 4 changed")
    press(tab, "Successor", "tab")
    tab.page.get_by_role("textbox", name="The new model").fill("gpt-6-luna")
    press(tab, "Copy, run and compare")
    see(tab, "could be due to chance")


def unseal(tab, study, researcher):
    researcher.sign_in_as(study, "sim-researcher", Role.RESEARCHER)
    for each in (researcher, tab):
        each.open("agreement")
        press(each, "The gate", "tab")
        see(each, "are then counted from 1 again")
    expect(researcher.settle().get_by_role("button", name="Unseal")).to_have_count(0)
    press(tab, "Unseal")
    see(tab, "You will need new prompts")
    assert unsealings(study) == []
    press(tab, "Unseal for good")
    see(tab, "10 groups were unsealed")
