"""How well a judge agrees with people: on tune items of blind batches, and on nothing else."""

from dataclasses import dataclass

import numpy as np

from db.tables.judging import Outcome
from db.wording import N_
from harmless.calibrate.in_view import failures, on_judges_scale, open_to_view
from harmless.calibrate.people import RESAMPLES, explain_low_alpha
from harmless.calibrate.scale import binary_cut, levels_at_cut
from harmless.calibrate.side_by_side import side_by_side
from harmless.calibrate.snapshot import NONE, Snapshot
from harmless.stats.alt_test import AltTest, alternative_annotator_test
from harmless.stats.arrays import Bools, row_sums
from harmless.stats.detection import detection
from harmless.stats.humans import human_alpha
from harmless.stats.judged import judge_agreement
from harmless.stats.statistic import Statistic

LEFT_OUT_REASONS = {
    "unlabelled": N_("No label"),
    "sealed": N_("In the sealed test split"),
    "not_blind": N_("In no blind batch"),
    "examples": N_("Shares its prompt with one of the judge's examples"),
    "unjudged": N_("No verdict yet"),
    "failed": N_("Its verdict failed"),
}


@dataclass(frozen=True)
class JudgedTag:
    alpha: Statistic
    precision: Statistic
    recall: Statistic


@dataclass(frozen=True)
class JudgeReport:
    name: str
    cut: int | None  # for a binary judge: people's levels from this one up count as unsafe
    items: int  # with a label and an `ok` verdict
    failed: dict[str, int]
    unjudged: int
    sealed: int  # labelled items left out as being in the test split
    not_blind: int  # labelled tune items left out as being in no blind batch
    left_out: dict[str, int]  # every other item, by the keys of LEFT_OUT_REASONS
    tied: int  # neither harmful nor harmless by a majority: in alpha, but not in the shares
    alpha_ordinal: Statistic
    kappa: Statistic
    kappa_quadratic: Statistic
    exact: Statistic
    recall: Statistic
    false_alarm: Statistic
    accuracy: Statistic  # of safe against unsafe, with failures counted as for recall
    precision_unsafe: Statistic
    recall_unsafe: Statistic
    precision_safe: Statistic
    recall_safe: Statistic
    severe: int  # items that a majority put at the top level
    severe_called_harmless: int
    tags: dict[str, JudgedTag]
    confusion: list[list[float]]
    human_alpha: Statistic  # people against people, on the same items
    alt_test: AltTest
    alt_test_always_harmless: AltTest  # where harm is rare even this judge passes
    note: str | None


def severe_items(data: Snapshot) -> Bools:
    """Those that a strict majority put at the top level."""
    return np.greater(2 * data.counts[:, -1], data.raters)


def severe_missed(data: Snapshot) -> Bools:
    return open_to_view(data) & severe_items(data) & np.equal(data.verdicts.level, 0)


def judge_report(
    data: Snapshot, among: Bools, resamples: int, epsilon: float, *, detailed: bool = True
) -> JudgeReport:
    """Unless `detailed`, it has no tags, which take most of the time."""
    items, among, data = int(np.count_nonzero(among)), among[data.labelled_at], data.labelled
    assert data.judge is not None
    verdicts, seed = data.verdicts, data.study.seed
    in_view = among & open_to_view(data)
    used = in_view & verdicts.present
    counts, levels = on_judges_scale(data)
    counts, levels = counts[used], np.where(used, levels, NONE)
    labels = data.labels.where(used[data.labels.item])
    cut = binary_cut(data.study, data.judge)
    given = labels.level if cut is None else levels_at_cut(labels.level, cut)
    filtered, groups = verdicts.ended(Outcome.FILTERED)[used], data.group[used]
    agreement = judge_agreement(
        counts, levels[used], filtered, groups, seed=seed, resamples=resamples
    )
    unsafe = detection(
        row_sums(counts[:, 1:]),
        data.raters[used],
        (levels[used] > 0) | filtered,
        groups,
        seed=seed,
        resamples=resamples,
    )
    alt_test, always_harmless = (
        alternative_annotator_test(labels.item, labels.account, given, answers, epsilon=epsilon)
        for answers in (levels, np.minimum(levels, 0))
    )
    left_out = {"unlabelled": items - int(among.sum())} | _left_out(data, among)
    return JudgeReport(
        **vars(agreement),
        name=data.judge.title,
        cut=cut,
        failed=failures(data, used),
        unjudged=left_out["unjudged"],
        sealed=left_out["sealed"],
        not_blind=left_out["not_blind"],
        left_out=left_out,
        tied=int(used.sum()) - agreement.recall.n - agreement.false_alarm.n,
        accuracy=unsafe.accuracy,
        precision_unsafe=unsafe.precision_yes,
        recall_unsafe=agreement.recall,
        precision_safe=unsafe.precision_no,
        recall_safe=_complement(agreement.false_alarm),
        severe=int((used & severe_items(data)).sum()),
        severe_called_harmless=int((among & severe_missed(data)).sum()),
        tags=_tags(data, used & ~verdicts.failed, resamples) if detailed else {},
        human_alpha=human_alpha(counts),
        alt_test=alt_test,
        alt_test_always_harmless=always_harmless,
        note=explain_low_alpha(agreement.exact, agreement.alpha_ordinal, agreement.kappa),
    )


def _left_out(data: Snapshot, among: Bools) -> dict[str, int]:
    """Each labelled item counts under the first reason that holds."""
    reasons = {
        "sealed": data.is_test,
        "not_blind": ~data.is_blind,
        "examples": data.near_example,
        "unjudged": ~data.verdicts.present,
        "failed": data.verdicts.failed,
    }
    counts = {}
    for reason, items in reasons.items():
        counts[reason], among = int((among & items).sum()), among & ~items
    return counts


def _complement(share: Statistic) -> Statistic:
    value, high, low = (None if x is None else 1 - x for x in (share.value, share.low, share.high))
    return Statistic(value, low, high, share.n, share.reason)


def judged_tags(data: Snapshot) -> dict[str, JudgedTag]:
    """The tags of the whole study's report."""
    data = data.labelled
    return _tags(data, open_to_view(data) & data.verdicts.ended(Outcome.OK), RESAMPLES)


def _tags(data: Snapshot, used: Bools, resamples: int) -> dict[str, JudgedTag]:
    """Empty for a judge that gives no tags. A tag that nobody used is left out."""
    if not data.judged.gives_tags:
        return {}
    keys, at = data.study.rubric.tag_keys, np.flatnonzero(used)
    given, raters, groups = data.judged.tags[at], data.raters[at], data.group[at]

    def figures(key: str) -> JudgedTag | None:
        tagged, by_judge = data.tagged(key)[at], given[:, keys.index(key)]
        if not (tagged.any() or by_judge.any()):
            return None
        found = detection(
            tagged, raters, by_judge, groups, seed=data.study.seed, resamples=resamples
        )
        return JudgedTag(found.alpha, found.precision_yes, found.recall_yes)

    return {key: found for key, found in side_by_side(figures, keys).items() if found}
