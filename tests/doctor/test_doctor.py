import re
from datetime import timedelta

import pytest
from sqlalchemy import text, update

from annotate.manage.rubric_edits import save_rubric
from annotate.queue.submit import exchange
from annotate.study.studies import open_study
from db.tables.base import now
from db.tables.labelling import Cursor, Slot
from judge.runs.worker import run_judge
from tests.support.building import add_items, add_person
from tests.support.commands import Harmless
from tests.support.judging import chat_judge
from tests.support.labelling import label_everything, operation
from tests.support.model_server import HANG_UP, error, model_server
from tests.support.needs import on_both_engines
from tests.support.stored import revision_of, sql, unpack

__all__ = ["model_server"]


def failures(harmless, *options):
    report = harmless.json("doctor", *options, exits=3)
    assert not report["ok"]
    return "\n".join(
        f"{each['check']}: {each['message']}"
        for each in report["checks"]
        if each["state"] == "failed"
    )


@on_both_engines
def test_a_busy_study_is_well_and_a_wrong_count_of_places_is_found_and_mended(study, harmless):
    add_items(study, 8)
    amy, ben, cat = (add_person(study, name) for name in ("amy", "ben", "cat"))
    label_everything(study, amy)
    labelled, skipped, *held = exchange(study, ben).hand
    hand = exchange(study, ben, [operation(labelled), operation(skipped, action="skip")]).hand
    checks = {each["check"] for each in harmless.json("doctor")["checks"]}
    assert checks >= {"schema", "integrity", "counters", "endpoints"}

    with study.db.write() as session:
        session.execute(update(Slot).values(places=0))
    assert set(held) <= set(hand)
    assert not exchange(study, cat).hand
    hidden = 8 - 1 - len(hand)
    assert f"counters: In the study main, the queue hides {hidden} items" in failures(harmless)
    harmless("doctor", "--mend")
    assert label_everything(study, cat) == hidden


@on_both_engines
def test_items_behind_a_cursor_are_found_only_if_they_are_still_for_that_person(study, harmless):
    add_items(study, 8)
    save_rubric(study, study.rubric, based_on=1, breaking=True)
    study = open_study(study.db)
    amy = add_person(study, "amy")
    labelled, *held = exchange(study, amy).hand
    hand = exchange(study, amy, [operation(labelled)]).hand
    assert set(held) <= set(hand)
    assert harmless.json("doctor")["ok"]

    with study.db.write() as session:
        session.execute(update(Cursor).values(slot_id=8))
    hidden = 8 - 1 - len(hand)
    assert f"the queue hides {hidden} items" in failures(harmless)
    harmless("doctor", "--mend")
    assert label_everything(study, amy) == 8 - 1


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_a_sequence_that_lags_and_a_clock_that_is_off_are_found(study, harmless, monkeypatch):
    add_items(study, 1)
    add_person(study, "amy")
    with study.db.write() as session:
        session.execute(text("ALTER SEQUENCE account_id_seq RESTART"))
    assert "ids that are taken, in: account." in failures(harmless)
    assert "With fsync off" in harmless("doctor", "--mend").stdout
    add_person(study, "ben")

    monkeypatch.setattr("harmless.doctor.checks.now", lambda: now() + timedelta(hours=1))
    assert re.search(r"server: This computer's clock is 3,[56]\d\d seconds", failures(harmless))


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
@pytest.mark.filterwarnings("ignore:Can't validate argument")  # SQLAlchemy's, on NOT VALID
def test_rows_that_postgresql_was_told_not_to_check_are_found(study, harmless):
    add_items(study, 1)
    with study.db.write() as session:
        session.execute(text("SET LOCAL session_replication_role = replica"))
        session.execute(text("DELETE FROM item_group"))
        session.execute(text("ALTER TABLE item ADD CONSTRAINT odd CHECK (id < 0) NOT VALID"))
    assert re.match("integrity: .*odd is not in force; rows of item refer", failures(harmless))


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        ("DELETE FROM item_text WHERE item_id = 1", "integrity: .*no text"),
        ("DELETE FROM item_group", "integrity: .*item refer to rows that are gone"),
        ("PRAGMA ignore_check_constraints = 1; UPDATE verdict SET level = 9", "integrity: .*CHECK"),
        ("DELETE FROM verdict WHERE id = 1", "counters: Run 1 counted more"),
        ("UPDATE harmless_version SET version_num = '9999'", "schema: .*newer Harmless"),
    ],
)
def test_what_was_changed_behind_our_back_is_found(study, harmless, model_server, script, finding):
    add_items(study, 2)
    run_judge(study, chat_judge(study))
    sql(study.db.path, script)
    assert re.match(finding, failures(harmless))


def test_an_older_database_is_examined_and_backed_up_without_being_upgraded(tmp_path):
    harmless = Harmless(unpack("0001", tmp_path / "old.db"))
    states = {each["check"]: each["state"] for each in harmless.json("doctor")["checks"]}

    assert states == {"schema": "warning", "integrity": "ok"}
    assert harmless.json("backup", tmp_path / "copy.db")["schema"] == "0001"
    assert revision_of(harmless.db) == "0001"
    assert "no Harmless database" in Harmless(tmp_path / "absent.db")("doctor", exits=1).stderr


def test_only_endpoints_in_use_are_reached_and_no_model_is_asked(study, harmless, model_server):
    harmless("doctor")
    chat_judge(study)
    harmless("doctor", "--offline")
    assert model_server.requests == []

    harmless("endpoint", "add", "campus", "--base-url", model_server.url, "--key-env", "NOT_SET")
    report = harmless("doctor").stdout
    assert "The endpoint openai answers" in report
    assert re.search("warning +The endpoint campus has no API key.* NOT_SET", report)
    for model_server.models, words in [(error(401), "refused the key"), (HANG_UP, "Nothing answ")]:
        assert words in failures(harmless)
    assert {request.path for request in model_server.requests} == {"/v1/models"}
