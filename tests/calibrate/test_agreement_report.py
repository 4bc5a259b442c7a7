import pytest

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
