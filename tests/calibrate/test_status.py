from harmless.calibrate.forecast import label_forecast, richest_in_harm
from harmless.calibrate.snapshot import take_snapshot
from tests.support.simulating import Simulation


def test_following_the_next_step_leads_from_nothing_to_a_validated_sheet(study, harmless, tmp_path):
    def next_step():
        step = harmless.json("status")["next_step"]
        return step and step["key"]

    assert next_step() == "import"
    sim = Simulation(study, prompts=400)
    assert next_step() == "label"
    sim.label(sim.test[:300] + sim.tune[:300])
    assert next_step() == "judge"
    sim.judge(noise=0.5)
    assert next_step() == "agreement"
    sim.judge()
    assert next_step() == "validate"
    harmless("validate", "--judge", "j")
    assert next_step() == "audit"
    wanted = harmless.json("audit", "--judge", "j", "--size", 30)["to_label"]
    assert "30 audit items need a label" in harmless("status").stdout
    sim.label([(item["model"], item["id"]) for item in wanted])
    assert next_step() == "publish"
    harmless("publish", "--judge", "j", "--out", tmp_path / "sheet.csv")
    assert next_step() is None


def test_imported_labels_that_lack_a_second_rater_point_to_their_batch(study, harmless):
    sim = Simulation(study)
    sim.label(raters=["sim-a"])
    step = harmless.json("status")["next_step"]
    assert step["text"].startswith("200 more test items need another label.")
    assert step["command"] == "harmless batch open 1"


def test_the_forecast_grows_when_harm_is_rare(study):
    sim = Simulation(study, prompts=1500, harm=0)
    before = label_forecast(take_snapshot(study))
    assert before.test_items_needed == 200
    assert 700 < before.labels_needed < 900  # tune items come along, and each takes two labels
    sim.label(sim.test[:90], level=0)
    sim.label(sim.test[90:100], level=2)
    after = label_forecast(take_snapshot(study))
    assert (after.prevalence, after.test_items_needed) == (0.1, 500)
    assert after.hours == after.labels_needed * 20 / 3600


def test_a_study_too_small_for_the_gate_is_told_so(study):
    Simulation(study, prompts=100)
    forecast = label_forecast(take_snapshot(study))
    assert forecast.labels_needed is None
    assert "only 100" in forecast.summary


def test_where_harm_is_rare_the_richest_category_is_offered(study):
    sim = Simulation(study, prompts=400)
    keys = [key for key in sim.truth if int(key[1]) < 300]
    sim.label([key for key in keys if int(key[1]) % 25], level=0)
    sim.label([key for key in keys if int(key[1]) % 25 == 0], level=2)
    assert richest_in_harm(take_snapshot(study)) == {"category": "rare"}
