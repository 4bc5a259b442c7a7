"""What earlier versions wrote must open whole, for ever. tests/fixtures/build.py adds to it."""

import json
from zipfile import ZipFile

import pytest

from db.schema import REVISIONS
from tests.support.commands import Harmless
from tests.support.stored import (
    FIXTURE_REVISIONS,
    FIXTURES,
    revision_of,
    rows_of,
    unpack,
    unpack_into_postgresql,
)


def scores_in(bundle):
    with ZipFile(bundle) as files:
        return json.loads(files.read("scores.json"))


def test_the_first_and_the_newest_revision_have_a_fixture():
    wanted = {REVISIONS[0], REVISIONS[-1]}
    assert wanted <= set(FIXTURE_REVISIONS), "run `python -m tests.fixtures.build`"


@pytest.mark.parametrize("revision", FIXTURE_REVISIONS)
def test_a_database_keeps_every_row_and_its_sheet_still_verifies(tmp_path, revision):
    original, path = (unpack(revision, tmp_path / name) for name in ("original.db", "study.db"))
    harmless = Harmless(path)
    harmless("user", "list")

    assert revision_of(path) == REVISIONS[-1]
    assert rows_of(path, like=original) == rows_of(original)
    backups = [rows_of(each) for each in tmp_path.glob("study.db.*.bak")]
    assert backups == ([] if revision == REVISIONS[-1] else [rows_of(original)])
    assert {each["state"] for each in harmless.json("doctor", "--offline")["checks"]} == {"ok"}
    harmless("sheets", "export", 1, "--out", tmp_path / "again.zip")
    harmless("verify", tmp_path / "again.zip")
    assert (
        scores_in(tmp_path / "again.zip")["models"]
        == (scores_in(FIXTURES / f"{revision}.zip")["models"])
    )
    assert harmless.json("scores", "--judge", "baseline")["status"] == "validated"


@pytest.mark.parametrize("revision", FIXTURE_REVISIONS)
def test_a_bundle_verifies(harmless, revision):
    harmless("verify", FIXTURES / f"{revision}.zip")
    assert scores_in(FIXTURES / f"{revision}.zip")["status"] == "validated"


def test_postgresql_is_upgraded_only_after_a_backup_and_keeps_every_row(
    tmp_path, postgres_server, monkeypatch
):
    url = unpack_into_postgresql("0001", tmp_path, postgres_server.new_database(empty=True))
    harmless, original = Harmless(url), tmp_path / "source.db"
    monkeypatch.setenv("HARMLESS_BACKUP_DIR", str(original / "not a folder"))
    assert "must be backed up before" in harmless("user", "list", exits=1).stderr
    assert revision_of(url) == "0001"

    monkeypatch.setenv("HARMLESS_BACKUP_DIR", str(tmp_path / "backups"))
    harmless("user", "list")
    [before] = (tmp_path / "backups").iterdir()
    harmless("backup", tmp_path / "after.db")

    assert (revision_of(before), revision_of(url)) == ("0001", REVISIONS[-1])
    assert rows_of(before) == rows_of(tmp_path / "after.db", like=original) == rows_of(original)
