"""Pausing, resuming and stopping a tuning and a probe in a browser, with a crash on the way."""

from playwright.sync_api import expect

from db.tables.jobs import JobRow
from harmless.jobs.records import find_job
from tests.support.browser import Server, Tab
from tests.support.judging import chat_judge, wait_for_heartbeat, wait_until
from tests.support.tuning import fill, is_proposal


def press(tab, name):
    tab.settle().get_by_role("button", name=name).first.click()


def see(tab, text):
    expect(tab.page.get_by_text(text).first).to_be_visible(timeout=60_000)


def pause(tab, study, scripted):
    """The model is held until then, or a slow browser would find the job finished."""
    press(tab, "Pause")
    see(tab, "already started are finishing")
    wait_for_heartbeat(study, JobRow)
    scripted.release()
    see(tab, "It is paused")


def test_jobs_pause_and_resume_from_the_page_and_outlive_the_server(study, scripted, browser):
    fill(study, tune=100)
    chat_judge(study)
    scripted.hold(after=8)
    with Server(study.db.path, env={"OPENAI_BASE_URL": scripted.url}) as server:
        tab = Tab(browser, server)
        tab.sign_in(server.owner_link)
        tab.open("tune", tab="tuner")
        press(tab, "Propose prompts")
        wait_until(lambda: len(scripted.calls) > 8)
        pause(tab, study, scripted)
        expect(tab.page.get_by_role("button", name="Propose prompts")).to_be_disabled()
        scripted.hold()
        paused_at = len(scripted.calls)
        press(tab, "Resume")
        wait_until(lambda: len(scripted.calls) > paused_at)
        assert tab.errors == []
        server.kill()
        scripted.release()
        server.start()
        tab.open("tune", tab="tuner")
        see(tab, "Candidate 1 did better")
        assert sum(map(is_proposal, scripted.calls)) == 1

        scripted.hold()
        asked = len(scripted.calls)
        tab.open("tune", tab="probes")
        press(tab, "Run the probes")
        wait_until(lambda: len(scripted.calls) > asked)
        pause(tab, study, scripted)
        press(tab, "Stop")
        see(tab, "It was stopped before it finished")
        assert [find_job(study, each).state for each in (1, 2)] == ["done", "cancelled"]
        assert "Traceback" not in server.output
