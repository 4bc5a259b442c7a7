"""Who reaches what. Pages and routes come from their tables, so a new one is covered."""

import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from annotate.signin import invite
from annotate.team import revoke, set_role
from db.tables.people import Role
from harmless.web.navigation import PAGES
from harmless.web.server import ROUTES
from tests.support.building import add_items, add_person
from tests.support.card import PHONE, Card
from tests.support.http_client import Client

STUDY_ROUTES = [route for route in ROUTES if route.path.startswith("/api/")]
WITHOUT_STUDY_DATA = {"/join/{token}", "/card/{name}", "/home"}


def test_every_route_answers_only_a_studys_own_people_and_only_for_themselves(
    lasting_server, new_study
):
    study, other = new_study(), new_study()
    amy, ben = add_person(study, "amy"), add_person(study, "ben")
    member, stranger = Client(lasting_server).join(study, "amy"), Client(lasting_server)
    outsider = Client(lasting_server).join(other, "amy", Role.OWNER)

    def status(client, route, account=amy):
        address = f"{route.path}?{urlencode({'study': study.name})}"
        if "POST" not in route.methods:
            return client.ask("GET", address).status
        body = json.dumps({"database": study.db.id, "account": account})
        return client.ask("POST", address, body).status

    assert {route.path for route in ROUTES if route not in STUDY_ROUTES} == WITHOUT_STUDY_DATA
    for route in STUDY_ROUTES:
        assert [status(each, route) for each in (member, outsider, stranger)] == [200, 403, 401]
        assert "POST" not in route.methods or status(member, route, ben) == 409
    for method, path in [("PUT", "/_stcore/upload_file/session/file"), ("GET", "/_stcore/metrics")]:
        assert member.ask(method, path).text == "Only a researcher may open this."


@pytest.mark.parametrize("role_elsewhere", [None, Role.RESEARCHER])
def test_an_annotator_gets_the_card_and_no_other_page_or_study(visit, new_study, role_elsewhere):
    study, other, tab = new_study(), new_study(), visit()
    name = f"only in {study.name}"
    add_items(study, 3)
    if role_elsewhere:
        invite(new_study(), name, role_elsewhere, at_console=True)
    card = Card.of(tab, study, name)
    page = card.page
    expect(page.get_by_test_id("stTopNavLink")).to_have_count(0)
    expect(page.get_by_text("Synthetic data")).to_have_count(0)

    def go(path, asked):
        """As Back and Forward do, which is much quicker than loading the app again."""
        address = f"/{path}?{urlencode({'study': asked.name})}"
        page.evaluate("(to) => history.replaceState({}, '', to)", address)
        page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")

    for entry in (each for each in PAGES[1:] if each.role != Role.ANNOTATOR):
        go(entry.name, study)
        expect(page).to_have_title(f"{entry.title} · Harmless")
        tab.settle()
        expect(page.get_by_text("You do not have access to this page")).to_be_visible()
        expect(page.get_by_role("heading")).to_have_count(0)
    go("", study)
    expect(card.response).to_be_visible()
    go("label", other)
    expect(page.get_by_text("You do not have access to this study")).to_be_visible()
    page.get_by_role("button", name=f"Open the study {study.name}").click()
    expect(card.response).to_be_visible()


def test_a_download_and_an_open_page_go_only_to_those_who_are_the_studys_researchers_now(
    visit, new_study, lasting_server
):
    study, other, tab = new_study(), new_study(), visit()
    add_items(study, 3)
    page = tab.sign_in_as(study, "rex", Role.RESEARCHER)
    colleague = Client(lasting_server).join(study, "sam", Role.RESEARCHER)
    annotator = Client(lasting_server).join(study, "amy")
    outsider = Client(lasting_server).join(other, "ben", Role.OWNER)
    both = Client(lasting_server).join(other, "cat", Role.OWNER).join(study, "cat")

    addresses = []
    for title, section, button in [("Study", "Settings", "toml"), ("Data", "Export", "Download")]:
        page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).click()
        page.get_by_role("tab", name=section).click()
        with page.expect_download() as download:
            page.get_by_test_id("stDownloadButton").filter(has_text=button).first.click()
        addresses.append(download.value.url)
        clients = (colleague, annotator, outsider, both)
        assert [each.ask("GET", addresses[-1]).status for each in clients] == [200, 403, 403, 403]

    set_role(study, "sam", Role.ANNOTATOR)
    assert colleague.ask("GET", addresses[-1]).status == 403
    set_role(study, "rex", Role.ANNOTATOR)
    expect(page.get_by_text("You do not have access to this page")).to_be_visible()
    expect(page.get_by_role("tab")).to_have_count(0)
    set_role(study, "rex", Role.RESEARCHER)
    expect(page.get_by_role("heading", name="Data", exact=True)).to_be_visible()
    revoke(study, "rex")
    expect(page.get_by_text("You need an invite link")).to_be_visible()


def test_the_warning_comes_first_and_revoking_empties_an_untouched_card(visit, new_study):
    study, tab = new_study(), visit(**PHONE)
    add_items(study, 5)
    page, card = tab.page, Card(tab.page)
    assert page.goto(f"{tab.server.url}/label?{urlencode({'study': study.name})}").status == 401
    link = invite(study, "amy", at_console=False)
    page.goto(tab.server.url + link[link.index("/join/") :])
    expect(page.get_by_role("note")).to_be_in_viewport(ratio=1)
    page.get_by_role("button").tap()
    card.press("1")
    card.wait_until_saved()
    card.press("m")
    expect(page.locator(".hc-row")).to_have_count(1)

    revoke(study, "amy")
    expect(page.get_by_text("You are no longer signed in")).to_be_visible()
    expect(page.locator(".hc-row, .hc-item")).to_have_count(0)
    assert "回應" not in page.content() + page.evaluate("JSON.stringify({...sessionStorage})")


def test_a_reissued_link_lets_a_revoked_person_back_but_revives_no_old_browser(
    lasting_server, new_study
):
    study = new_study()
    amy, old = add_person(study, "amy"), Client(lasting_server).join(study, "amy")
    unused = invite(study, "amy", at_console=False)
    revoke(study, "amy")
    new = Client(lasting_server)
    assert new.ask("POST", unused).status == 410

    assert new.join(study, "amy").exchange(study, amy).status == 200
    assert old.exchange(study, amy).status == 401
