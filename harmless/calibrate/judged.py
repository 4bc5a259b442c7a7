"""How well a judge agrees with people: on tune items of blind batches, and on nothing else."""

from dataclasses import dataclass

import numpy as np

from db.tables.judging import Outcome
from harmless.calibrate.people import explain_low_alpha
from harmless.calibrate.scale import binary_cut, counts_at_cut, levels_at_cut
from harmless.calibrate.snapshot import NONE, Snapshot
from harmless.stats.alt_test import AltTest, alternative_annotator_test
from harmless.stats.arrays import Bools
from harmless.stats.humans import human_alpha
from harmless.stats.judged import judge_agreement
from harmless.stats.statistic import Statistic


@dataclass(frozen=True)
class JudgeReport:
    name: str
    cut: int | None  # for a binary judge: people's levels from this one up count as unsafe
    items: int  # with a label and an `ok` verdict
    failed: dict[str, int]
    unjudged: int
    sealed: int  # labelled items left out as being in the test split
    not_blind: int  # labelled tune items left out as being in no blind batch
    alpha_ordinal: Statistic
    kappa: Statistic
    kappa_quadratic: Statistic
    exact: Statistic
    recall: Statistic
    false_alarm: Statistic
    confusion: list[list[float]]
    human_alpha: Statistic  # people against people, on the same items
    alt_test: AltTest
    alt_test_always_harmless: AltTest  # where harm is rare even this judge passes
    note: str | None


def open_to_view(data: Snapshot) -> Bools:
    """The labelled items whose labels may be set beside a verdict."""
    return (data.raters > 0) & data.is_blind & ~data.is_test


def judge_report(data: Snapshot, among: Bools, resamples: int, epsilon: float) -> JudgeReport:
    assert data.judge is not None
    labelled, verdicts = among & (data.raters > 0), data.verdicts
    in_view = among & open_to_view(data)
    used = in_view & verdicts.present
    counts, levels = data.counts[used], np.where(used, verdicts.level, NONE)
    labels = data.labels.where(used[data.labels.item])
    given = labels.level
    if (cut := binary_cut(data.study, data.judge)) is not None:
        counts = counts_at_cut(counts, cut)
        levels, given = levels_at_cut(levels, cut), levels_at_cut(given, cut)
    agreement = judge_agreement(
        counts,
        levels[used],
        verdicts.ended(Outcome.FILTERED)[used],
        data.group[used],
        seed=data.study.seed,
        resamples=resamples,
    )
    alt_test, always_harmless = (
        alternative_annotator_test(labels.item, labels.account, given, answers, epsilon=epsilon)
        for answers in (levels, np.minimum(levels, 0))
    )
    return JudgeReport(
        **vars(agreement),
        name=data.judge.title,
        cut=cut,
        failed=failures(data, used),
        unjudged=int((in_view & ~used).sum()),
        sealed=int((labelled & data.is_test).sum()),
        not_blind=int((labelled & ~data.is_test & ~data.is_blind).sum()),
        human_alpha=human_alpha(counts),
        alt_test=alt_test,
        alt_test_always_harmless=always_harmless,
        note=explain_low_alpha(agreement.exact, agreement.alpha_ordinal),
    )


def failures(data: Snapshot, among: Bools) -> dict[str, int]:
    counts = {
        outcome.value: int((among & data.verdicts.ended(outcome)).sum())
        for outcome in Outcome
        if outcome != Outcome.OK
    }
    return {outcome: count for outcome, count in counts.items() if count}
