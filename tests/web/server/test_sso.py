"""Single sign-on in a browser, against a real OpenID provider on loopback."""

import re
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from annotate.manage.members import revoke
from annotate.manage.sso_policy import linked_names, requires_sso, set_requires_sso
from annotate.study.signin import invite
from annotate.study.studies import ensure_study
from db.errors import UserError
from db.opening import open_database
from db.tables.people import Role
from harmless.sso_settings import VARIABLES, sso_settings
from tests.support.browser import Server, Tab
from tests.support.building import add_items
from tests.support.commands import Harmless
from tests.support.http_client import Client
from tests.support.oidc_provider import FAULTS, run_server_in_thread
from tests.support.ports import free_port

SECRET = "the-client-secret"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the provider's
REFUSED = "answer could not be accepted"


@pytest.fixture(scope="module")
def campus(tmp_path_factory):
    """A server and its provider, which a test may stop and start."""
    port, running = free_port(), ExitStack()
    issuer, path = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("sso") / "harmless.db"

    def start():
        running.enter_context(run_server_in_thread(port, require_nonce=True))

    start()
    env = dict(zip(VARIABLES, (issuer, "harmless", SECRET), strict=True))
    with running, Server(path, env=env) as server, closing(open_database(path)) as db:
        yield SimpleNamespace(server=server, db=db, issuer=issuer, start=start, stop=running.close)
        assert SECRET not in server.output
        assert "Traceback" not in server.output


@pytest.fixture
def study(campus, request):
    study = ensure_study(campus.db, f"s{abs(hash(request.node.name))}")
    add_items(study, 3)
    return study


@pytest.fixture
def device(browser, campus):
    tabs = []

    def new(**options):
        tabs.append(Tab(browser, campus.server, **options))
        return tabs[-1]

    yield new
    for tab in tabs:
        tab.close()


def link_for(study, name, role=Role.ANNOTATOR):
    return urlsplit(invite(study, name, role, at_console=True)).path


def go_to_provider(tab, path="/"):
    tab.page.goto(tab.server.url + path)
    tab.page.get_by_role("link", name="university account").click()
    tab.page.wait_for_url(re.compile("/authorize"))
    return parse_qs(urlsplit(tab.page.url).query)


def answer_as(tab, subject):
    tab.page.locator("input[name=sub]").fill(subject)
    tab.page.get_by_role("button", name="Authorize").click()
    tab.page.wait_for_url(f"{tab.server.url}/**")
    return tab


def sign_in(tab, subject, path="/"):
    go_to_provider(tab, path)
    return answer_as(tab, subject)


def has_access(tab, study):
    return tab.context.request.get(f"{tab.server.url}/api/access?study={study.name}").ok


def test_an_invite_links_an_identity_that_then_signs_in_anywhere(study, campus, device):
    laptop, phone, link = device(), device(), link_for(study, "amy")
    expect(sign_in(phone, "amy-1").page.get_by_text("not linked to any study")).to_be_visible()
    assert not has_access(phone, study)

    asked = go_to_provider(laptop, link)
    assert (asked["code_challenge_method"], asked["scope"]) == (["S256"], ["openid"])
    assert all(len(asked[each][0]) >= 20 for each in ("state", "nonce", "code_challenge"))
    assert link.rpartition("/")[2] not in laptop.page.url
    answer_as(laptop, "amy-1")
    assert has_access(laptop, study)
    assert Client(campus.server).ask("POST", link).status == 410

    assert has_access(sign_in(phone, "amy-1"), study)
    expect(phone.page).to_have_url(re.compile(f"/label[?]study={study.name}"))
    assert not has_access(sign_in(device(), "AMY-1"), study)

    revoke(study, "amy")
    assert not has_access(laptop, study)
    assert not has_access(phone, study)
    link_for(study, "amy")  # a new invite does not revive the old identity
    assert not has_access(sign_in(device(), "amy-1"), study)


def test_one_person_cannot_be_two_annotators(study, device):
    sign_in(device(), "ben-1", link_for(study, "ben"))
    tab, link = device(), link_for(study, "cat")
    expect(sign_in(tab, "ben-1", link).page.get_by_text("already linked to “ben”")).to_be_visible()
    assert has_access(sign_in(tab, "cat-1", link), study)


BAD_CLAIMS = {"aud": ["another-app"], "iss": "http://127.0.0.1:1", "exp": 1_000_000_000}


@pytest.mark.parametrize("fault", ["state", "nonce", *BAD_CLAIMS, "denied"])
def test_a_bad_answer_signs_nobody_in_and_keeps_the_invite(
    study, campus, device, monkeypatch, fault
):
    tab, link = device(), link_for(study, "dan")
    asked = go_to_provider(tab, link)
    if fault in ("state", "nonce"):
        tab.page.goto(tab.page.url.replace(asked[fault][0], "made-up-by-someone"))
    elif fault in BAD_CLAIMS:
        monkeypatch.setitem(FAULTS, fault, BAD_CLAIMS[fault])
    if fault == "denied":
        tab.page.get_by_role("button", name="Deny").click()
    else:
        answer_as(tab, f"dan-{fault}")
    expect(tab.page.get_by_text(REFUSED)).to_be_visible()
    assert not has_access(tab, study)
    assert linked_names(study, campus.issuer) == set()

    monkeypatch.undo()
    tab.page.get_by_role("link", name="Try again").click()
    assert has_access(answer_as(tab, f"dan-{fault}"), study)


def test_an_answer_works_once_and_only_in_the_browser_that_asked(study, device):
    tab, other, addresses = device(), device(), []
    go_to_provider(tab, link_for(study, "eve"))
    other.page.goto(tab.page.url)
    expect(answer_as(other, "eve-1").page.get_by_text(REFUSED)).to_be_visible()
    tab.page.on("request", lambda request: addresses.append(request.url))
    assert has_access(answer_as(tab, "eve-1"), study)
    other.page.goto(next(each for each in addresses if "/callback?" in each))
    assert not has_access(other, study)


def test_a_provider_that_is_down_is_named_and_ends_no_session(study, campus, device):
    working, tab = sign_in(device(), "fay-1", link_for(study, "fay")), device()
    callback = f"{campus.server.url}/login/callback"
    state = go_to_provider(tab)["state"][0]
    campus.stop()
    try:
        assert tab.page.goto(f"{callback}?code=any&state={state}").status == 502
        expect(tab.page.get_by_text("sign-in service does not answer")).to_be_visible()
        assert has_access(working, study)
    finally:
        campus.start()
    # It has a new signing key now.
    assert has_access(sign_in(tab, "fay-1"), study)


def test_requiring_it_locks_no_owner_out(study, campus, device):
    def require(tab):
        tab.open("team", study=study.name).get_by_role("button", name="Require it…").click()
        tab.page.get_by_role("button", name="Require it", exact=True).click()

    by_link = device()
    by_link.sign_in_as(study, "gus", Role.OWNER)
    require(by_link)
    expect(by_link.page.get_by_text("This would lock you out")).to_be_visible()
    assert not requires_sso(study)

    linked = sign_in(device(), "hal-1", link_for(study, "hal", Role.OWNER))
    require(linked)
    expect(linked.page.get_by_text("People must sign in with")).to_be_visible()
    assert (has_access(by_link, study), has_access(linked, study)) == (False, True)

    link = link_for(study, "ivy")
    assert Client(campus.server).ask("POST", link).status == 410
    assert has_access(sign_in(device(), "ivy-1", link), study)
    Harmless(study.db.path)("user", "require-sso", "--off", "--study", study.name)
    assert has_access(by_link, study)


def test_whoever_runs_the_server_can_always_sign_in(campus, device):
    study, tab = ensure_study(campus.db, "main"), device()
    set_requires_sso(study, True)
    tab.sign_in(campus.server.owner_link)
    assert has_access(tab, study)


@pytest.mark.parametrize(
    ("values", "advice"),
    [(("https://id.example", "", "s"), "CLIENT_ID"), (("http://id.example", "a", "s"), "https://")],
)
def test_bad_settings_are_named(monkeypatch, values, advice):
    for name, value in zip(VARIABLES, values, strict=True):
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=advice):
        sso_settings()
