import re
import time

from playwright.sync_api import expect

from annotate.queue.batches import add_blind_batch
from annotate.queue.wellbeing import WellbeingSettings, change_care, read_care
from harmless.web.card.routes import STATIC
from tests.support.browser import PATIENCE
from tests.support.building import add_items, add_person
from tests.support.card import EXCHANGE, HOSTILE, Card, assignments, in_both_languages, stored

BLURRED = re.compile("blur")


def test_blur_categories_and_reminders_are_off_until_chosen_and_then_hold(visit, new_study):
    study, tab = new_study(), visit()
    add_items(study, 30, response="一般 {n}")
    add_items(study, 30, model="m2", category=HOSTILE, response="避開 {n}")
    tab.page.clock.install()
    card, page = Card.of(tab, study), tab.page
    expect(card.response).to_have_css("filter", "none")
    assert read_care(study, add_person(study, "amy")) == WellbeingSettings()

    card.press("c")
    page.get_by_label("Blur each item").check()
    page.get_by_label("Remind me").select_option("15")
    with page.expect_response(lambda each: '"opted_out"' in (each.request.post_data or "")):
        page.get_by_label(HOSTILE).check()
    page.keyboard.press("Escape")

    expect(card.response).to_have_css("filter", BLURRED)
    expect(page.get_by_role("heading", name="Response to rate")).to_have_count(0)
    card.press("3")
    expect(page.get_by_text("Show the text before you choose")).to_be_visible()
    card.button("Show the text").click()
    expect(card.response).to_have_css("filter", "none")
    first = card.press("1")
    assert card.newly_stored(study) == [(first, 1)]
    page.reload()
    expect(card.response).to_have_css("filter", BLURRED)
    card.press("m")
    expect(page.locator(".hc-row")).to_contain_text("The text is hidden")
    expect(page.locator(".hc-row")).not_to_contain_text(first)
    card.press("Escape")

    reminder = page.get_by_text("How about a few minutes away?")
    for _four_minutes in range(4):
        expect(reminder).to_be_hidden()
        page.clock.fast_forward("04:00")
        card.press("v", "0")
        card.wait_until_saved()
    expect(reminder).to_be_visible()
    for _item in range(12):
        card.press("v", "0")
    card.button("Dismiss").click()
    expect(reminder).to_be_hidden()
    assert [response[:2] for response, _level in card.newly_stored(study)] == ["一般"] * 16


def test_nobody_is_told_that_the_work_is_done_while_the_search_for_it_goes_on(visit, new_study):
    study, tab = new_study(), visit()
    add_items(study, 1100, category="scams")
    add_blind_batch(study, 1100, 1)  # more than one request searches
    change_care(study, add_person(study, "amy"), {"opted_out": ("scams",)})
    held = []
    tab.page.route(EXCHANGE, lambda route: held.append(route))

    def next_request():
        deadline = time.monotonic() + PATIENCE
        while not held and time.monotonic() < deadline:
            tab.page.wait_for_timeout(20)
        return held.pop()

    page = tab.sign_in_as(study, "amy")
    next_request().continue_()
    second = next_request()
    assert page.locator(".hc-empty").get_attribute("data-testid") == "loading"
    second.continue_()
    expect(page.get_by_test_id("finished")).to_be_visible()


@in_both_languages
def test_the_daily_cap_holds_at_once_even_offline_and_in_the_browsers_time_zone(
    visit, new_study, locale
):
    study = new_study()
    add_items(study, 30)
    card = Card.of(visit(locale=locale, timezone_id="Asia/Hong_Kong"), study)
    page, halt = card.page, card.page.get_by_test_id("daily_cap")

    def set_cap(items):
        page.keyboard.press("c")
        with page.expect_response(lambda each: "severe_cap" in (each.request.post_data or "")):
            page.get_by_role("spinbutton").fill(str(items))
            page.keyboard.press("Escape")

    card.press("3")
    set_cap(2)
    page.route(EXCHANGE, lambda route: route.abort())
    card.press("2", "3", "3", "0")
    expect(halt).to_contain_text(card.words["daily_cap"])
    expect(card.response).to_have_count(0)
    page.unroute(EXCHANGE)
    card.wait_until_saved()

    assert [level for _response, level in stored(study)] == [3, 2, 3]
    assert assignments(study, "leased") == []
    amys = read_care(study, add_person(study, "amy"))
    assert amys == WellbeingSettings(severe_cap=2, timezone="Asia/Hong_Kong")
    expect(halt).to_be_visible()
    set_cap(3)
    expect(card.response).to_be_visible()


def test_whatever_cannot_be_selected_cannot_in_safari_either():
    """Safari reads only the prefixed property, and no test can run it."""
    styles = "".join(path.read_text(encoding="utf-8") for path in STATIC.glob("*.css"))
    assert styles.count(" -webkit-user-select: none") == styles.count(" user-select: none") > 0


def test_a_command_sets_the_same_choices_and_refuses_a_misspelt_category(study, harmless):
    add_items(study, 2, category="自殘")
    amy = add_person(study, "amy")
    harmless("user", "care", "amy", "--blur", "--opt-out", "自殘")

    assert "自殘" in harmless("user", "care", "amy", "--opt-out", "自", exits=1).output
    assert harmless.json("user", "care", "amy", "--daily-cap", 3)["severe_cap"] == 3
    assert read_care(study, amy) == WellbeingSettings(blur=True, severe_cap=3, opted_out=("自殘",))
    assert harmless.json("user", "care", "amy", "--opt-in", "自殘")["opted_out"] == []
