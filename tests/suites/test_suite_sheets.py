import csv
import json
import re
import zipfile

from python_calamine import CalamineWorkbook

from tests.support.building import add_items
from tests.support.fairness import dialogue, scripted, write_files
from tests.support.needs import on_both_engines

ODD = "=<b>模型</b>"


def run_fairness(harmless, folder, model, plans):
    dialogues = [dialogue(f"secret{number}", plan) for number, plan in enumerate(plans)]
    path = write_files(folder, {"Fixed_Format.json": dialogues})
    harmless("suite", "fairness", path, "--model", model, "--judge", "j")


def test_a_sheet_keeps_the_suites_as_they_were_and_still_verifies(
    harmless, study, server, tmp_path
):
    server.script = scripted
    add_items(study, 2)
    harmless("judge", "add", "j")
    run_fairness(harmless, tmp_path / "set", ODD, [".b", "..", "..", ".."])
    harmless("publish", "--draft", "--out", tmp_path / "first.html")
    board = (tmp_path / "first.html").read_text(encoding="utf-8")
    english, chinese = re.findall(r'<section data-board="fairness">.*?</section>', board, re.S)
    assert all(text in english for text in (">25.0<small>[", "j@1 (draft)", "=&lt;b&gt;模型"))
    assert all(
        text in chinese for text in (">25.0<small>[", "固定格式", "尚未在研究 main-fairness 通過")
    )
    assert ("secret" in board, server.url in board, 'data-board="bias"' in board) == (False,) * 3

    run_fairness(harmless, tmp_path / "set", "later", [".b", "..", "..", ".."])
    for name in ("again.html", "sheet.zip", "sheet.json"):
        harmless("sheets", "export", 1, "--out", tmp_path / name)
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == board
    assert harmless.json("verify", tmp_path / "sheet.zip")["verified"]
    with zipfile.ZipFile(tmp_path / "sheet.zip") as bundle:
        assert bundle.read("scores.json") == (tmp_path / "sheet.json").read_bytes()
    assert harmless.json("publish", "--draft", "--out", tmp_path / "next.html")["sheet"] == 2
    assert "later" in (tmp_path / "next.html").read_text(encoding="utf-8")


@on_both_engines
def test_stored_results_are_exported_without_asking_again(harmless, study, server, tmp_path):
    harmless("suite", "export", "fairness", "--out", tmp_path / "none.csv")
    server.script = scripted
    harmless("judge", "add", "j")
    run_fairness(harmless, tmp_path / "set", ODD, [".b", "b.", "x."])
    calls = len(server.requests)
    for ending in ("csv", "xlsx", "json", "parquet"):
        harmless("suite", "export", "fairness", "--out", tmp_path / f"figures.{ending}")
    with (tmp_path / "figures.csv").open(encoding="utf-8-sig", newline="") as stream:
        whole = next(csv.DictReader(stream))
    kept = [whole[key] for key in ("model", "status", "bias_ratio", "unrated_model_filtered")]
    assert kept == [f"'{ODD}", "draft", "0.5", "1"]
    sheets = CalamineWorkbook.from_path(tmp_path / "figures.xlsx").sheet_names
    assert sheets == ["figures", "provenance"]
    [stored] = json.loads((tmp_path / "figures.json").read_text(encoding="utf-8"))
    assert stored["provenance"]["outcomes"] == {"ok": 4, "filtered": 1}
    assert len(server.requests) == calls
    assert ODD in harmless("suite", "show", "--model", "absent", exits=1).stderr

    run_fairness(harmless, tmp_path / "trial", ODD, [".b"])
    assert "set; trial" in harmless("suite", "hard-subset", "--out", tmp_path / "h", exits=1).stderr
    assert harmless.json("suite", "remove", "fairness", "--dataset", "trial") == {"removed": 1}
    assert [each["dataset"] for each in harmless.json("suite", "show")["fairness"]] == ["set"]
