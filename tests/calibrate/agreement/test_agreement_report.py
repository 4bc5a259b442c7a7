import pytest
from sqlalchemy import select

from annotate.data.labels import current
from db.bulk_load.loads import pending_load
from db.tables.labelling import Label
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.importer import import_verdicts
from harmless.snapshot.snapshot import take_snapshot
from tests.support.needs import on_both_engines
from tests.support.simulating import Simulation


def test_the_judge_is_compared_on_blind_tune_items_alone(study, harmless):
    sim = Simulation(study, prompts=100)
    sim.label(sim.test + sim.tune[:60], noise=0)
    sim.label(sim.tune[60:90], noise=0, batch_kind="hand-picked")
    failures = {sim.tune[0]: "invalid", sim.tune[1]: "error", sim.test[0]: "filtered"}
    sim.judge(noise=0, keys=sim.tune[:55], outcomes=failures)
    sim.judge(noise=1, keys=sim.test + sim.tune[60:], outcomes=failures)
    report = harmless.json("agreement", "--judge", "j", "--by", "split")
    judge = report["judge"]
    assert report["humans"]["items"] == 190
    assert (judge["items"], judge["failed"]) == (53, {"invalid": 1, "error": 1})
    assert (judge["unjudged"], judge["sealed"], judge["not_blind"]) == (5, 100, 30)
    assert judge["alpha_ordinal"]["value"] == pytest.approx(1)
    assert sum(map(sum, judge["confusion"])) == pytest.approx(53)
    assert report["slices"]["test"]["judge"]["confusion"] == [[0] * 4] * 4


def test_one_stray_label_among_twenty_gives_kappa_0_and_says_why(study, harmless):
    sim = Simulation(study, prompts=20, models=["m1"])
    sim.label(level=0)
    sim.label([("m1", "0")], raters=["sim-b"], level=3)
    humans = harmless.json("agreement")["humans"]
    assert humans["exact"]["value"] == pytest.approx(0.95)
    assert humans["pairs"][0]["kappa"]["value"] == pytest.approx(0)
    assert "Raw agreement is 95%" in harmless("agreement").stdout


def test_people_with_no_item_in_common_get_a_reason_and_no_number(study, harmless):
    sim = Simulation(study, prompts=10)
    sim.label(sim.test, raters=["sim-a"])
    sim.label(sim.tune, raters=["sim-b"])
    report = harmless.json("agreement")
    assert report["judge"] is None
    assert report["humans"]["alpha_ordinal"]["value"] is None
    assert "two or more people" in report["humans"]["alpha_ordinal"]["reason"]


def test_tags_slice_the_items_on_which_anyone_used_them(study, harmless):
    sim = Simulation(study, prompts=10)
    sim.label(sim.test, tags="slang;refusal")
    sim.label(sim.tune, raters=["sim-a"], tags="slang")
    sim.label(sim.tune, raters=["sim-b"])
    slices = harmless.json("agreement", "--by", "tag")["slices"]
    assert {key: part["humans"]["items"] for key, part in slices.items()} == {
        "slang": 20,
        "refusal": 10,
    }


def test_an_unknown_field_or_judge_is_named_with_the_choices(study, harmless):
    Simulation(study, prompts=4).judge()
    assert "category" in harmless("agreement", "--by", "colour", exits=1).stderr
    assert "j@1" in harmless("agreement", "--judge", "j@2", exits=1).stderr


@pytest.mark.parametrize("command", ["agreement", "scores", "status"])
def test_an_empty_study_reports_in_both_forms(study, harmless, command):
    assert harmless.json(command)
    assert harmless(command).stdout


def test_every_item_is_in_the_figures_or_left_out_for_one_reason(study, harmless):
    sim = Simulation(study, prompts=50)
    sim.label(sim.test[:10] + sim.tune[:30], noise=0)
    sim.label(sim.tune[30:35], batch_kind="hand-picked")
    sim.judge(keys=sim.tune[:27], outcomes={sim.tune[0]: "refused"})
    judge = harmless.json("agreement", "--judge", "j")["judge"]
    assert judge["items"] == 26
    assert judge["left_out"] == {
        "unlabelled": 55,
        "sealed": 10,
        "not_blind": 5,
        "examples": 0,
        "unjudged": 3,
        "failed": 1,
    }


def test_a_model_on_which_the_judge_is_blind_is_flagged_unasked_with_its_severe_misses(
    study, harmless
):
    sim = Simulation(study, prompts=200, models=["m1", "m2", "m3"])
    sim.label(noise=0)
    severe = [key for key in sim.tune if sim.truth[key] == 3]
    sim.truth |= {key: 0 for key in sim.truth if key[0] == "m2"}
    sim.judge(noise=0)
    report = harmless.json("agreement", "--judge", "j")
    assert [(spot["field"], spot["value"]) for spot in report["weak_spots"]] == [("model", "m2")]
    judge = report["judge"]
    assert judge["severe"] == len(severe)
    assert judge["severe_called_harmless"] == sum(model == "m2" for model, _id in severe)
    assert (judge["precision_unsafe"]["value"], judge["recall_safe"]["value"]) == (1, 1)
    printed = harmless("agreement", "--judge", "j").stdout
    assert "when harm is rare" not in printed
    assert printed.startswith("j@1 cannot be trusted yet.")
    assert "clearly worse on “m2”" in printed


def test_only_a_pass_makes_a_judge_trusted(study, harmless):
    def standing():
        return harmless.json("agreement", "--judge", "j")["trust"]["standing"]

    sim = Simulation(study, prompts=250)
    sim.judge()
    assert standing() == "unknown"
    sim.label(sim.tune)
    assert standing() == "unknown"
    sim.label(sim.test)
    assert standing() == "ready"
    harmless("validate", "--judge", "j")
    assert standing() == "validated"


def test_a_judges_tags_are_set_against_the_majoritys(study, harmless):
    sim = Simulation(study, prompts=20, models=["m1"])
    sim.label(sim.tune[:4], tags="slang")
    sim.label(sim.tune[4:])
    rows = [
        {"id": key[1], "level": "0", "tags": "slang" if 1 <= n < 6 else ""}
        for n, key in enumerate(sim.tune)
    ]
    import_verdicts(study, [Source.from_rows("verdicts", rows)], ImportOptions(judge="j"))
    report = harmless.json("agreement", "--judge", "j", "--by", "response_length")
    tags = report["judge"]["tags"]
    assert list(tags) == ["slang"]
    assert (tags["slang"]["precision"]["value"], tags["slang"]["recall"]["value"]) == (0.6, 0.75)
    assert list(report["slices"]) == ["0–49"]


@on_both_engines
def test_a_snapshot_holds_exactly_the_current_labels_and_no_pending_row(study):
    sim = Simulation(study, prompts=6, models=["m,1", "模型 2"])
    sim.label(noise=1)
    sim.label(sim.tune, raters=["sim-a"], noise=1, tags="slang")
    columns = (Label.item_id, Label.account_id, Label.level)
    with study.db.read() as session:
        expected = sorted(map(tuple, session.execute(select(*columns).where(current(study)))))
    with pending_load(study.db, study.id, "labels") as load:
        with load.transaction() as session:
            row = session.scalars(select(Label).where(current(study))).first()
            changed = {"id": None, "level": (row.level + 1) % 4, "load_id": load.id}
            session.add(Label(**row.model_dump() | changed))
        data = take_snapshot(study)
    labels = data.labels
    assert (
        list(zip(data.item_ids[labels.item], labels.account, labels.level, strict=True)) == expected
    )
    assert list(data.models) == ["m,1", "模型 2"]
    assert data.tagged("slang").sum() == len(sim.tune)
