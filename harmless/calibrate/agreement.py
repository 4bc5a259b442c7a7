"""The agreement report: people against people, the judge against people, and slices of both."""

from dataclasses import dataclass

import numpy as np

from annotate.studies import Study
from db.errors import UserError
from db.wording import _
from harmless.calibrate.judged import JudgeReport, judge_report
from harmless.calibrate.people import PeopleReport, people_report
from harmless.calibrate.slices import slices_of
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.stats.arrays import Bools
from judge.versions import Judge

DEFAULT_EPSILON = 0.15
RESAMPLES = 2000
_MIN_ITEMS_TO_FLAG = 30
_CLEARLY_WORSE = 0.10


@dataclass(frozen=True)
class Slice:
    humans: PeopleReport
    judge: JudgeReport | None


@dataclass(frozen=True)
class WeakSpot:
    """A model on whose responses the judge is clearly worse than it is overall."""

    model: str
    alpha: float
    high: float
    items: int


@dataclass(frozen=True)
class AgreementReport:
    humans: PeopleReport
    judge: JudgeReport | None
    slices: dict[str, Slice]
    weak_spots: list[WeakSpot]
    synthetic: bool


def agreement_report(
    study: Study,
    judge: Judge | None = None,
    by: str | None = None,
    epsilon: float = DEFAULT_EPSILON,
) -> AgreementReport:
    return agreement_of(take_snapshot(study, judge), by, epsilon)


def agreement_of(
    data: Snapshot, by: str | None = None, epsilon: float = DEFAULT_EPSILON
) -> AgreementReport:
    if not 0 <= epsilon <= 1:
        raise UserError(_("Epsilon must be from 0 to 1. The usual value is 0.15."))

    def report(among: Bools) -> Slice:
        return Slice(
            people_report(data, among, RESAMPLES),
            judge_report(data, among, RESAMPLES, epsilon) if data.judge else None,
        )

    slices = {value: report(among) for value, among in (slices_of(data, by) if by else {}).items()}
    whole = report(np.ones(len(data), dtype=bool))
    weak_spots = _weak_spots(data, whole.judge, epsilon) if whole.judge else []
    return AgreementReport(whole.humans, whole.judge, slices, weak_spots, data.study.synthetic)


def _weak_spots(data: Snapshot, overall: JudgeReport, epsilon: float) -> list[WeakSpot]:
    """A pooled figure can hide a model on which the judge is useless."""
    if overall.alpha_ordinal.value is None or len(data.models) < 2:
        return []
    spots = []
    for model, among in data.models.items():
        report = judge_report(data, among, RESAMPLES, epsilon)
        alpha = report.alpha_ordinal
        # Where harm is rare people's alpha is low too, and then the judge is not to blame.
        people = 1.0 if report.human_alpha.value is None else report.human_alpha.value
        bar = min(overall.alpha_ordinal.value, people) - _CLEARLY_WORSE
        if alpha.value is None or alpha.high is None or alpha.n < _MIN_ITEMS_TO_FLAG:
            continue
        if alpha.high < bar:
            spots.append(WeakSpot(model, alpha.value, alpha.high, alpha.n))
    return spots
