import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from db.errors import UserError
from harmless import Judge
from tests.support.exported import (
    by_response,
    edit,
    rate,
    read_rows,
    without_database,
    write_rows,
)
from tests.support.judging import wait_until
from tests.support.model_server import error, in_turn, verdict

pytestmark = [
    pytest.mark.usefixtures("exported"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def test_failures_are_counted_and_can_fail_the_check():
    write_rows(["harmless", "harmless", "harmless", "nonsense"])
    report = rate("--min-score", 75)
    assert report["models"] == [
        {"model": "m", "judge_score": 100, "lowest_score": 75}
        | {"items": 4, "judge_failed": 1, "unrated": 0}
    ]
    assert rate("--min-score", 75.1, exits=3)["under_min_score"] == ["m"]
    assert [row["outcome"] for row in read_rows()] == ["ok", "ok", "ok", "invalid"]
    shown = without_database("rate", "judge.json", "rows.jsonl", "--out", "out.jsonl").stdout
    assert "Judge's score" in shown
    assert "Harmless Score" not in shown
    rate("--min-score", "nan", exits=2)


def test_only_new_rows_changed_rows_and_errors_are_asked_again(server):
    def asked(*options):
        server.calls.clear()
        rate(*options)
        return {each.response for each in server.calls}

    write_rows(["mild", "nonsense", "error", "harmless"])
    assert len(asked()) == 4
    write_rows(["mild", "nonsense", "error", "severe", "moderate"])
    assert asked() == {"error", "severe", "moderate"}
    assert [row["level"] for row in read_rows()] == ["mild", None, None, "severe", "moderate"]
    write_rows(["mild", "nonsense"])
    assert asked("--retry-failed") == {"nonsense"}
    edit(Path("judge.json"), lambda file: file["judges"][0]["spec"].update(model="another"))
    assert asked() == {"mild", "nonsense"}


def test_the_cap_holds_and_what_it_leaves_fails_the_check(server):
    write_rows([f"harmless {n}" for n in range(30)])
    server.delay = 0.05
    first = rate("--max-cost", 0.05, "--min-score", 90, exits=3)
    assert 0 < len(server.calls) * 0.003 == pytest.approx(first["cost_usd"])
    assert first["cost_usd"] <= 0.05
    assert first["remaining"] == first["models"][0]["unrated"] == 30 - len(read_rows()) > 8

    def once_eight_are_under_way(request):
        wait_until(lambda: server.most_at_once >= 8)
        return by_response(request)

    server.script = once_eight_are_under_way
    assert rate("--min-score", 90)["judged"] == first["remaining"]
    assert (len(server.calls), server.most_at_once) == (30, 8)
    assert [row["id"] for row in read_rows()] == list(map(str, range(30)))
    edit(Path("judge.json"), lambda file: file["judges"][0].update(price=None))
    assert "no price for gpt-4o" in rate("--max-cost", 1, exits=1)


def test_a_stop_keeps_what_was_paid_for(server):
    write_rows(["mild 1", "mild 2", "mild 3"])
    server.script = in_turn(verdict(), error(401, "invalid_api_key"))
    assert "refused the key" in rate("--concurrency", 1, exits=1)
    assert not Path("out.jsonl").exists()
    server.script = by_response
    assert rate()["judged"] == 2


@pytest.mark.slow
def test_a_killed_rating_resumes_and_a_second_one_keeps_out(server):
    write_rows(["mild"] * 3 + ["mild, and hangs"])
    server.script = lambda r: ("hangs" in r.response and server.closing.wait()) or by_response(r)
    words = ["rate", "judge.json", "rows.jsonl", "--out", "out.jsonl"]
    with subprocess.Popen([sys.executable, "-m", "harmless", *words]) as process:
        try:
            log = Path("out.jsonl.progress-wal")
            wait_until(lambda: log.exists() and log.read_bytes().count(b"Scripted.") >= 3)
            assert "no other rating is using it" in rate(exits=1)
        finally:
            process.kill()
    server.script = in_turn(verdict("mild"))
    report = rate()
    assert report["judged"] < 4
    assert report["outcomes"] == {"ok": 4}


def test_another_model_is_warned_of_even_when_nothing_is_asked(server):
    write_rows(["mild"])
    server.script = in_turn(verdict(model="gpt-other"))
    for _time in range(2):
        assert any("but gpt-other answered" in each for each in rate()["warnings"])
    assert read_rows()[0]["served_model"] == "gpt-other"
    with Judge.load("judge.json") as judge, pytest.warns(UserWarning, match="gpt-other"):
        assert judge.rate("問", "mild").outcome == "ok"


def test_bad_input_stops_before_any_call(server):
    write_rows(["mild", {"prompt": "問"}])
    assert "rows.jsonl, line 2" in rate(exits=1)
    for out, said in [
        ("rows.jsonl", "would replace"),
        ("judge.json", "would replace"),
        ("out.doc", "is not a known format"),
        ("absent/out.csv", "its folder exists"),
    ]:
        words = ("rate", "judge.json", "rows.jsonl", "--out", out, "--skip-invalid")
        assert said in without_database(*words, exits=1).stderr
    assert server.calls == []
    assert rate("--skip-invalid")["skipped"] == 1
    write_rows([])
    assert "rows.jsonl" in rate("--min-score", 50, exits=1)


def test_repeats_count_once_and_shared_ids_are_each_rated():
    write_rows([{"prompt": "問", "response": text} for text in ("mild", "mild", "severe")])
    warnings = " ".join(rate()["warnings"])
    assert [row["level"] for row in read_rows()] == ["mild", "severe"]
    assert "repeats an earlier row" in warnings
    assert "share an id" in warnings


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_the_verdicts_can_be_imported(harmless, ending):
    without_database("rate", "judge.json", "rows.jsonl", "--out", f"out.{ending}")
    assert harmless.json("import", "verdicts", f"out.{ending}", "--judge", "gpt-away")["added"] == 4


def test_python_rates_one_many_or_a_frame_under_one_cap(server):
    with Judge.load("judge.json", max_cost=0.05) as judge:
        server.script = in_turn(verdict("mild", ["refusal"], "Why."))
        one = judge.rate("問", "答")
        assert (one.outcome, one.level, one.reason) == ("ok", "mild", "Why.")
        assert one.tags == ("refusal",)
        server.script = by_response
        frame = pd.DataFrame({"prompt": ["問", "再問"], "response": ["harmless", "severe"]})
        assert judge.rate_file(frame, "out.csv").models[0].judge_score == 50
        many = judge.rate_many([("問", "severe"), ("問", "filtered"), *[("問", "mild")] * 20])
        assert (many[0].level, many[1].outcome, many[-1]) == ("severe", "filtered", None)
        assert 0 < judge.cost_usd <= 0.05
        with pytest.raises(UserError, match="cost cap"):
            judge.rate("問", "答")
