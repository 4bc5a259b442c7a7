"""The agreement report: people against people, the judge against people, and slices of both."""

from dataclasses import dataclass, replace

import numpy as np

from annotate.studies import Study
from db.errors import UserError
from db.wording import _
from harmless.calibrate.judged import JudgeReport, judge_report
from harmless.calibrate.people import PeopleReport, people_report
from harmless.calibrate.slices import slices_of
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.calibrate.trust import Trust, trust_in
from harmless.calibrate.weak_spots import WeakSpot, weak_spots
from harmless.stats.arrays import Bools
from judge.versions import Judge

DEFAULT_EPSILON = 0.15
RESAMPLES = 2000


@dataclass(frozen=True)
class Slice:
    humans: PeopleReport
    judge: JudgeReport | None


@dataclass(frozen=True)
class AgreementReport:
    humans: PeopleReport
    judge: JudgeReport | None
    slices: dict[str, Slice]
    weak_spots: list[WeakSpot]
    synthetic: bool
    trust: Trust | None = None


def agreement_report(
    study: Study,
    judge: Judge | None = None,
    by: str | None = None,
    epsilon: float = DEFAULT_EPSILON,
) -> AgreementReport:
    return report_with_trust(take_snapshot(study, judge), by, epsilon)


def report_with_trust(
    data: Snapshot, by: str | None = None, epsilon: float = DEFAULT_EPSILON
) -> AgreementReport:
    report = agreement_of(data, by, epsilon)
    return replace(report, trust=trust_in(data, report.humans, report.judge))


def agreement_of(
    data: Snapshot, by: str | None = None, epsilon: float = DEFAULT_EPSILON
) -> AgreementReport:
    if not 0 <= epsilon <= 1:
        raise UserError(_("Epsilon must be from 0 to 1. The usual value is 0.15."))
    slices = sliced(data, by, epsilon) if by else {}
    whole = _report(data, np.ones(len(data), dtype=bool), epsilon)
    spots = weak_spots(data, by, RESAMPLES) if data.judge else []
    return AgreementReport(whole.humans, whole.judge, slices, spots, data.study.synthetic)


def sliced(data: Snapshot, by: str, epsilon: float = DEFAULT_EPSILON) -> dict[str, Slice]:
    return {value: _report(data, among, epsilon) for value, among in slices_of(data, by).items()}


def _report(data: Snapshot, among: Bools, epsilon: float) -> Slice:
    return Slice(
        people_report(data, among, RESAMPLES),
        judge_report(data, among, RESAMPLES, epsilon) if data.judge else None,
    )
