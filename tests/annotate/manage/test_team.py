"""A name in another study, a file or a command gives nobody's browser access."""

import hashlib
from contextlib import closing

import pytest

from annotate.manage.members import list_team, revoke, set_role
from annotate.manage.rubric_edits import save_rubric
from annotate.queue.batches import list_batches
from annotate.queue.wellbeing import change_care, read_care
from annotate.study.signin import (
    accept_invitation,
    console_owner_link,
    identify,
    invite,
    issue_link,
    sign_out,
)
from annotate.study.studies import ensure_study, open_study
from db.errors import UserError
from db.opening import open_database
from db.tables.people import Role
from harmless.suites.child_studies import ensure_suite_study
from tests.files.steps import add_items, add_labels, numbered_items
from tests.support.building import add_person
from tests.support.commands import Harmless
from tests.support.needs import on_both_engines
from tests.support.races import before_first_write
from tests.support.stored import sql, unpack


def accept(db, link, cookie=None):
    return accept_invitation(db, link.rpartition("/")[2], cookie)[1]


def sign_in(study, name, role=None, cookie=None):
    return accept(study.db, invite(study, name, role, at_console=True), cookie)


def roles(db, cookie):
    return {name: person.role for name, person in identify(db, cookie).items()}


def name_in_a_file(study, name):
    add_items(study, *numbered_items(1))
    add_labels(study, {"id": 0, "annotator": name, "level": 0})


def member(study, name):
    return next(each for each in list_team(study) if each.name == name)


@on_both_engines
def test_a_name_in_another_studys_label_file_opens_nothing(db, study):
    amy = sign_in(study, "Amy")
    name_in_a_file(ensure_study(db, "other"), "amy")
    assert roles(db, amy) == {"main": "annotator"}


def test_another_study_opens_only_to_the_browser_that_uses_its_invite(db, study, harmless):
    amy, other = sign_in(study, "Amy"), ensure_study(db, "other")
    link = harmless.json("user", "add", "AMY", "--role", "owner", "--study", "other")["link"]
    assert roles(db, amy) == {"main": "annotator"}
    namesake = accept(db, link)
    assert (roles(db, amy), roles(db, namesake)) == ({"main": "annotator"}, {"other": "owner"})
    assert roles(db, sign_in(other, "amy", cookie=amy)) == {"main": "annotator", "other": "owner"}


def test_the_servers_own_link_opens_every_study(db, study):
    cookie = accept(db, console_owner_link(study))
    ensure_suite_study(ensure_study(db, "other"), "bias")
    assert roles(db, cookie) == dict.fromkeys(("main", "other", "other-bias"), "owner")


@pytest.mark.parametrize("named_by", ["file", "command"])
def test_a_name_in_a_suites_study_opens_nothing_to_the_parents_annotator(db, study, named_by):
    amy, suite = sign_in(study, "amy"), ensure_suite_study(study, "bias")
    if named_by == "file":
        name_in_a_file(suite, "amy")
    else:
        invite(suite, "AMY", Role.OWNER, at_console=True)
    assert roles(db, amy) == roles(db, sign_in(study, "amy")) == {"main": "annotator"}


@on_both_engines
def test_a_namesake_in_the_parent_changes_nothing_for_a_suites_own_member(db, study):
    suite = ensure_suite_study(study, "fairness")
    first, second = sign_in(suite, "ben"), sign_in(study, "ben", Role.OWNER)
    assert (roles(db, first), roles(db, second)) == ({suite.name: "annotator"}, {"main": "owner"})


def test_a_revocation_in_a_suites_study_outlasts_a_change_of_role_and_a_new_link(db, study):
    amy, suite = sign_in(study, "amy"), ensure_suite_study(study, "fairness")
    revoke(suite, "amy")
    set_role(study, "amy", Role.RESEARCHER)
    invite(suite, "amy", at_console=True)
    assert roles(db, amy) == {"main": "researcher"}


def test_a_revocation_in_the_parent_ends_a_sign_in_to_its_suite_for_good(db, study):
    sign_in(study, "amy")
    cookie = sign_in(ensure_suite_study(study, "fairness"), "amy")
    revoke(study, "amy")
    invite(study, "amy", at_console=True)
    assert roles(db, cookie) == {}


def test_an_older_sign_in_keeps_the_studies_that_it_opened_and_gains_none(tmp_path):
    path, token = unpack("0003", tmp_path / "old.db"), hashlib.sha256(b"cookie").hexdigest()
    sql(
        path,
        "INSERT INTO account (id, name, name_key, created_at) "
        "VALUES (99, 'Zoe', 'zoe', '2026-01-01');"
        "INSERT INTO member (study_id, account_id, role, practice_waived, care) "
        "VALUES (1, 99, 'researcher', 0, '{}');"
        f"INSERT INTO sign_in (token_hash, account_id, expires_at) "
        f"VALUES ('{token}', 99, '2999-01-01')",
    )
    with closing(open_database(path)) as db:
        study = open_study(db)
        suite = ensure_suite_study(study, "bias")
        invite(ensure_study(db, "other"), "zoe", Role.OWNER, at_console=True)
        opened = roles(db, "cookie")
        assert (opened["main"], opened[suite.name], "other" in opened) == (
            "researcher",
            "researcher",
            False,
        )
        assert "Zoe can open the study main" in str(Harmless(path).json("doctor", "--offline"))
        revoke(study, "zoe")
        invite(study, "zoe", at_console=True)
        assert roles(db, "cookie") == {}


@pytest.mark.parametrize("name", ["AMY ", "guest", "Owner"])
def test_a_link_for_someone_new_is_refused_under_a_name_that_is_taken(study, name):
    sign_in(study, "amy", Role.RESEARCHER)
    name_in_a_file(study, "guest")
    before = list_team(study)
    with pytest.raises(UserError, match=r"is taken|whoever runs the server"):
        issue_link(study, name, Role.ANNOTATOR, only_if_new=True)
    assert list_team(study) == before


@pytest.mark.parametrize("role", [None, Role.OWNER])
def test_only_the_console_gets_a_link_for_the_servers_owner(study, harmless, role):
    with pytest.raises(UserError, match="whoever runs the server"):
        issue_link(study, " Owner", role)
    assert "/join/" in harmless("user", "add", "owner").stdout


def test_the_command_says_what_it_changed_and_prints_only_the_link(study, harmless):
    assert harmless("user", "add", "amy", "--role", "researcher").stderr == ""
    assert "role is still researcher" in harmless("user", "add", "Amy").stderr
    revoke(study, "amy")
    again = harmless("user", "add", "amy", "--role", "annotator")
    assert "from researcher to annotator. Their access had been revoked" in " ".join(
        again.stderr.split()
    )
    assert again.stdout.startswith("http")
    assert len(again.stdout.split()) == 1
    issued = harmless.json("user", "add", "amy", "--role", "owner")
    assert (issued["previous_role"], issued["role"]) == ("annotator", "owner")


def test_someone_who_is_revoked_and_given_a_new_link_is_invited(study):
    sign_in(study, "amy")
    suite = ensure_suite_study(study, "fairness")
    assert [member(each, "amy").access for each in (study, suite)] == ["joined"] * 2
    revoke(study, "amy")
    invite(study, "amy", at_console=False)
    assert [member(each, "amy").access for each in (study, suite)] == ["invited"] * 2


@pytest.mark.parametrize("how", ["signs out", "lends the browser"])
def test_someone_whose_last_sign_in_has_ended_has_no_access(db, study, how):
    laptop, phone = sign_in(study, "amy"), sign_in(study, "amy")
    sign_out(db, laptop)
    assert member(study, "amy").access == "joined"
    if how == "signs out":
        sign_out(db, phone)
    else:
        sign_in(study, "ben", cookie=phone)
    assert member(study, "amy").access == "none"


def test_people_and_batches_count_the_same_labels_after_a_breaking_rubric(db, study):
    add_items(study, *numbered_items(3))
    add_labels(study, *({"id": n, "annotator": "amy", "level": 0} for n in range(3)))
    save_rubric(study, study.rubric, based_on=1, breaking=True)
    study = open_study(db)
    add_labels(study, {"id": 0, "annotator": "amy", "level": 1})
    assert member(study, "amy").items_labelled == list_batches(study)[0].labels_done == 1
    assert member(study, "amy").items_outdated == 2


def test_two_devices_that_change_different_choices_of_care_lose_neither(study):
    amy = add_person(study, "amy")
    with before_first_write(lambda: change_care(study, amy, {"opted_out": ["self-harm"]})):
        change_care(study, amy, {"blur": True})
    assert (read_care(study, amy).blur, read_care(study, amy).opted_out) == (True, ("self-harm",))
