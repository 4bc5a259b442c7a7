"""How well a judge agrees with people: on open items of blind batches, or of the audit."""

from dataclasses import dataclass

import numpy as np

from db.i18n import N_
from db.tables.evidence import EvidenceKind
from db.tables.judging import Outcome
from harmless.calibrate.agreement.humans import RESAMPLES, explain_low_alpha
from harmless.snapshot.binary_scale import binary_cut, levels_at_cut
from harmless.snapshot.open_items import (
    failures,
    on_judges_scale,
    open_to_view,
    rated_items,
    tuning_evidence,
)
from harmless.snapshot.parallel import side_by_side
from harmless.snapshot.snapshot import NONE, Snapshot
from harmless.snapshot.weighted_items import drawn_sample, in_gate_audits
from harmless.stats.agreement.alt_test import AltTest, alternative_annotator_test
from harmless.stats.agreement.detection import detection
from harmless.stats.agreement.humans import human_alpha
from harmless.stats.arrays import Bools
from harmless.stats.statistic import Statistic

LEFT_OUT_REASONS = {
    "unlabelled": N_("No label"),
    "sealed": N_("Sealed, for validating judges"),
    "not_blind": N_("Not in a random sample"),
    "not_audit": N_("Not drawn for the audit"),
    "examples": N_("Shares its prompt with one of the judge's examples"),
    "unjudged": N_("No verdict yet"),
    "failed": N_("Its verdict failed"),
}
NO_WEIGHTED_ALT_TEST = N_("This test needs a plain random sample, and the audit is not one.")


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
    sealed: int  # labelled items left out as being sealed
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
    evidence: EvidenceKind  # for the audit, every figure but a count of items has weights


def severe_items(data: Snapshot) -> Bools:
    """Those that a strict majority put at the top level."""
    return np.greater(2 * data.counts[:, -1], data.raters)


def severe_missed(data: Snapshot) -> Bools:
    return open_to_view(data) & severe_items(data) & np.equal(data.verdicts.level, 0)


def judge_report(
    data: Snapshot, among: Bools, epsilon: float, *, detailed: bool = True
) -> JudgeReport:
    """Unless `detailed`, it has no tags, which take most of the time."""
    items, among, data = int(np.count_nonzero(among)), among[data.labelled_at], data.labelled
    assert data.judge is not None
    verdicts, seed = data.verdicts, data.study.seed
    usable, evidence = open_to_view(data) & verdicts.present, tuning_evidence(data)
    used, rated = among & usable, rated_items(data, usable).where(among[usable])
    agreement = rated.agreement(seed=seed, resamples=RESAMPLES)
    unsafe = rated.unsafe(seed=seed, resamples=RESAMPLES)
    cut = binary_cut(data.study, data.judge)
    if evidence == EvidenceKind.AUDIT:
        alt_test = always_harmless = AltTest(None, None, epsilon, 0, [], NO_WEIGHTED_ALT_TEST)
        sample, levels = drawn_sample(data, usable), data.counts.shape[1]
        people = sample.human_agreement(
            levels, seed=seed, resamples=0, among=among[usable]
        ).alpha_ordinal
    else:
        alt_test, always_harmless = _alt_tests(data, used, cut, epsilon)
        people = human_alpha(rated.deciding)
    left_out = {"unlabelled": items - int(among.sum())} | _left_out(data, among)
    return JudgeReport(
        **vars(agreement),
        name=data.judge.title,
        cut=cut,
        failed=failures(verdicts, used),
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
        tags=_tags(data, among) if detailed else {},
        human_alpha=people,
        alt_test=alt_test,
        alt_test_always_harmless=always_harmless,
        note=explain_low_alpha(agreement.exact, agreement.alpha_ordinal, agreement.kappa),
        evidence=evidence,
    )


def _alt_tests(data: Snapshot, used: Bools, cut: int | None, epsilon: float) -> list[AltTest]:
    """Of the judge, and of one that calls everything harmless."""
    labels = data.labels.where(used[data.labels.item])
    given = labels.level if cut is None else levels_at_cut(labels.level, cut)
    levels = np.where(used, on_judges_scale(data, data.counts)[1], NONE)
    return [
        alternative_annotator_test(labels.item, labels.account, given, answers, epsilon=epsilon)
        for answers in (levels, np.minimum(levels, 0))
    ]


def _left_out(data: Snapshot, among: Bools) -> dict[str, int]:
    """Each labelled item counts under the first reason that holds."""
    by_audit = tuning_evidence(data) == EvidenceKind.AUDIT
    reasons = {
        "sealed": data.is_sealed,
        "not_blind": ~data.is_blind & (not by_audit),
        **({"not_audit": ~in_gate_audits(data)} if by_audit else {}),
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
    return _tags(data, np.ones(len(data), bool))


def _tags(data: Snapshot, among: Bools) -> dict[str, JudgedTag]:
    """Empty for a judge that gives no tags. A tag that nobody used is left out."""
    if not data.judged.gives_tags:
        return {}
    usable = open_to_view(data) & data.verdicts.ended(Outcome.OK)
    keys, at = data.study.rubric.tag_keys, np.flatnonzero(usable & among)
    given, raters, groups = data.verdict_tags[at], data.raters[at], data.group[at]
    weights = rated_items(data, usable).where(among[usable]).weights

    def figures(key: str) -> JudgedTag | None:
        tagged, by_judge = data.tagged(key)[at], given[:, keys.index(key)]
        if not (tagged.any() or by_judge.any()):
            return None
        found = detection(
            tagged,
            raters,
            by_judge,
            groups,
            seed=data.study.seed,
            resamples=RESAMPLES,
            weights=weights,
        )
        return JudgedTag(found.alpha, found.precision_yes, found.recall_yes)

    return {key: found for key, found in side_by_side(figures, keys).items() if found}
