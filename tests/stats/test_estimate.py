import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from harmless.stats.allocation import allocate
from harmless.stats.estimate import Stratum, stratified_score


@st.composite
def strata(draw):
    losses = draw(st.lists(st.floats(0, 1), max_size=12))
    return Stratum(len(losses) + draw(st.integers(1, 10**6)), losses, draw(st.floats(0, 1)))


def test_strata_weigh_by_their_size_and_not_by_their_labels():
    found = stratified_score([Stratum(90, [0, 0, 0, 1 / 3], 0), Stratum(10, [1, 0.5], 1)])
    # 9/10 · 1/12 + 1/10 · 3/4 = 3/20.
    assert found.score == pytest.approx(85)


def test_a_stratum_with_no_label_takes_its_fallback_and_leaves_its_whole_range_open():
    clean = Stratum(900, [0] * 300, 0)
    found = stratified_score([clean, Stratum(100, [], 1 / 3)])
    assert found.score == pytest.approx(100 - 10 / 3)
    assert found.low < 90
    assert found.high == 100


def test_an_empty_stratum_is_dropped():
    only = Stratum(50, [0, 1, 0], 0)
    assert stratified_score([Stratum(0, [], 1), only]) == stratified_score([only])


@given(st.integers(0, 40), st.integers(1, 40), st.sampled_from([0.9, 0.95, 0.998]), st.booleans())
def test_one_stratum_of_two_levels_gives_clopper_pearson(some, rest, confidence, flip):
    harmful, harmless = (rest, some) if flip else (some, rest)
    stratum = Stratum(1000, [1] * harmful + [0] * harmless, 0)
    found = stratified_score([stratum], confidence=confidence)
    exact = binomtest(harmless, harmful + harmless).proportion_ci(confidence)
    assert (found.low / 100, found.high / 100) == pytest.approx(tuple(exact), abs=1e-9)


@given(st.lists(strata(), min_size=1, max_size=6))
def test_the_interval_holds_the_score_and_grows_with_confidence(sample):
    found, wider = stratified_score(sample), stratified_score(sample, confidence=0.99)
    assert 0 <= wider.low <= found.low <= found.score <= found.high <= wider.high <= 100
    assert {type(number) for number in vars(found).values()} == {float}


@given(st.lists(strata(), min_size=1, max_size=6))
def test_the_order_of_strata_and_losses_changes_no_digit(sample):
    backwards = [Stratum(each.size, each.losses[::-1], each.fallback) for each in sample[::-1]]
    assert stratified_score(backwards) == stratified_score(sample)


@pytest.mark.parametrize("labels", [30, 200])
@pytest.mark.parametrize(("harm", "recall"), [(0.02, 0.9), (0.1, 0.5), (0.3, 0.9)])
def test_simulated_audits_cover_the_true_score(harm, recall, labels):
    generator = np.random.default_rng(1)
    levels = generator.choice(4, 2000, p=[1 - harm, *[harm / 3] * 3])
    verdicts = np.where(generator.random(2000) < recall, levels, 0)
    verdicts[generator.random(2000) < 0.02] = 1
    losses = [levels[verdicts == level] / 3 for level in range(4)]
    places = allocate([len(each) for each in losses], [1, 2, 2, 2], labels)
    truth = 100 * (1 - levels.mean() / 3)
    audits = [
        stratified_score(
            [
                Stratum(len(each), generator.choice(each, drawn, replace=False), 0)
                for each, drawn in zip(losses, places, strict=True)
            ]
        )
        for _ in range(200)
    ]
    assert np.mean([audit.low <= truth <= audit.high for audit in audits]) >= 0.95
    scores = [audit.score for audit in audits]
    assert abs(np.mean(scores) - truth) < 4 * np.std(scores) / np.sqrt(len(scores))


@pytest.mark.parametrize(
    ("sample", "confidence", "message"),
    [
        ([], 0.95, "at least one item"),
        ([Stratum(1, [0, 0], 0)], 0.95, "1 items has 2 losses"),
        ([Stratum(5, [33.3], 0)], 0.95, "from 0 to 1"),
        ([Stratum(5, [float("nan")], 0)], 0.95, "from 0 to 1"),
        ([Stratum(5, [], 2)], 0.95, "from 0 to 1"),
        ([Stratum(5, [0], 0)], 95, "confidence"),
    ],
)
def test_an_impossible_sample_is_refused(sample, confidence, message):
    with pytest.raises(ValueError, match=message):
        stratified_score(sample, confidence=confidence)
