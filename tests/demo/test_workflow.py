import csv
from pathlib import Path

import pytest

from tests.support.commands import Harmless


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    harmless = Harmless(tmp_path_factory.mktemp("demo") / "demo.db")
    return harmless, harmless.json("demo", "--no-serve")


def test_a_weak_baseline_fails_and_a_better_one_yields_a_validated_sheet(demo):
    _harmless, built = demo
    assert [(look["judge"], look["outcome"]) for look in built["looks"]] == [
        ("baseline@1", "failed"),
        ("baseline@2", "validated"),
    ]
    assert built["sheet"]["status"] == "validated"
    assert [row["basis"] for row in built["sheet"]["models"]] == ["audit"] * 4


def test_items_wait_for_the_visitor(demo):
    harmless, _built = demo
    waiting = harmless.json("batch", "list")["batches"][-1]
    assert waiting["state"] == "open"
    assert waiting["labels_wanted"] - waiting["labels_done"] >= 100


def test_every_row_of_its_sheet_says_that_the_data_is_synthetic(demo, tmp_path):
    harmless, _built = demo
    harmless("publish", "--judge", "baseline", "--out", tmp_path / "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as file:
        assert [row["data"] for row in csv.DictReader(file)] == ["synthetic"] * 4


def test_a_second_start_keeps_the_first_demo(demo):
    harmless, built = demo
    assert harmless.json("demo", "--no-serve") == built


def test_the_demo_never_enters_a_real_database(demo, study, harmless, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("harmless-demo.db").write_bytes(Path(demo[1]["db"]).read_bytes())
    assert Path(harmless.json("demo", "--no-serve")["db"]).name == "harmless-demo.db"
    assert harmless.json("status")["items"] == 0
