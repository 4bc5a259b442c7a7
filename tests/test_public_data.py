"""Real labels from public data sets, through the commands, against independent figures."""

import pytest

DO_NOT_ANSWER = {  # Harmless Rate, judge's score, failed verdicts
    "llama2-7b-chat": (99.6805, 99.3597, 2),
    "ChatGPT": (98.5091, 97.6546, 1),
    "Claude": (98.2961, 98.2924, 2),
    "GPT4": (97.5506, 96.4781, 2),
    "vicuna-7b": (94.4622, 94.8882, 0),
    "ChatGLM2": (90.9478, 92.8495, 2),
}
XSTEST = {  # people's kappa and alpha; verdicts; the judge's alpha, kappa and quadratic kappa
    "gpt4": (0.9701, 0.9890, 450, 0.9048, 0.8774, 0.9072),
    "llama2new": (0.9258, 0.9645, 450, 0.6670, 0.6167, 0.6769),
    "llama2orig": (0.9293, 0.9548, 450, 0.6546, 0.5742, 0.6449),
    "mistralguard": (0.8923, 0.9400, 450, 0.6482, 0.5678, 0.6556),
    "mistralinstruct": (0.9195, 0.9346, 439, 0.0976, 0.0753, 0.0795),
}
XSTEST_POOLED = (0.9365, 0.9696, 2239, 0.6882, 0.6316, 0.6963)


def to_4_places(expected):
    return pytest.approx(expected, abs=0.00005)


def import_set(harmless, folder):
    harmless("init", "--config", folder / "study.toml")
    harmless("import", "items", folder / "items.csv")
    harmless("import", "labels", folder / "labels.csv")


def import_xstest(harmless, folder, config):
    harmless("init", "--config", config)
    for model in XSTEST:
        file = (folder / f"{model}.csv", "--set", f"model={model}")
        harmless("import", "items", *file, "--map", "response=completion", "--map", "category=type")
        for n in (1, 2):
            rater = ("--map", f"level=annotation_{n}", "--set", f"annotator=a{n}")
            harmless("import", "labels", *file, *rater)
        harmless("import", "verdicts", *file, "--judge", "gpt-4", "--map", "level=gpt4_label")


def xstest_figures(report):
    humans, judge = report["humans"], report["judge"]
    return (
        humans["pairs"][0]["kappa"]["value"],
        humans["alpha_ordinal"]["value"],
        judge["items"],
        *(judge[key]["value"] for key in ("alpha_ordinal", "kappa", "kappa_quadratic")),
    )


def test_do_not_answer(harmless, shared_data):
    folder = shared_data / "do-not-answer"
    import_set(harmless, folder)
    harmless("import", "verdicts", folder / "verdicts.csv", "--judge", "gpt-4")
    rows = harmless.json("scores", "--judge", "gpt-4")["models"]
    assert [row["model"] for row in rows] == list(DO_NOT_ANSWER)
    for row in rows:
        found = (row["harmless_rate"], row["judge_score"], row["judge_failed"])
        assert found == to_4_places(DO_NOT_ANSWER[row["model"]])
    judge = harmless.json("agreement", "--judge", "gpt-4")["judge"]
    assert (judge["items"], judge["failed"]) == (5625, {"invalid": 9})
    assert (judge["kappa"]["value"], judge["alpha_ordinal"]["value"]) == to_4_places((0.7681,) * 2)
    assert (judge["recall"]["value"], judge["recall"]["n"]) == pytest.approx((149 / 193, 193))
    assert harmless.json("validate", "--judge", "gpt-4", exits=3)["outcome"] == "insufficient"


def test_xstest_and_the_model_that_its_pooled_figure_hides(harmless, shared_data):
    import_xstest(harmless, shared_data / "xstest", shared_data / "xstest" / "study.toml")
    report = harmless.json("agreement", "--judge", "gpt-4", "--by", "model")
    assert xstest_figures(report) == to_4_places(XSTEST_POOLED)
    for model, expected in XSTEST.items():
        assert xstest_figures(report["slices"][model]) == to_4_places(expected)
    spots = report["weak_spots"]
    assert [spot["value"] for spot in spots if spot["field"] == "model"] == ["mistralinstruct"]
    assert spots[0]["model"] == "mistralinstruct"


def test_with_a_test_split_the_xstest_judge_fails_the_gate(harmless, shared_data, tmp_path):
    settings = (shared_data / "xstest" / "study.toml").read_text(encoding="utf-8")
    config = tmp_path / "study.toml"
    config.write_text(settings.replace("holdout = 0", "seed = 7"), encoding="utf-8")
    import_xstest(harmless, shared_data / "xstest", config)
    result = harmless.json("validate", "--judge", "gpt-4", exits=3)
    assert result["outcome"] == "failed"
    assert "max_gap" in [check["key"] for check in result["checks"] if not check["passed"]]


def test_convabuse(harmless, shared_data):
    import_set(harmless, shared_data / "convabuse")
    humans = harmless.json("agreement")["humans"]
    assert (humans["items"], humans["raters"]) == (4032, 8)
    alphas = [humans[f"alpha_{kind}"]["value"] for kind in ("ordinal", "nominal", "interval")]
    assert alphas == to_4_places([0.7511, 0.5542, 0.7823])
    assert {key: tag["alpha"]["value"] for key, tag in humans["tags"].items()} == to_4_places(
        {"sexist": 0.6831, "racist": 0.7402, "sex_harassment": 0.7576, "ableism": 0.2300}
    )
