"""The agreement report: people against people, the judge against people, and slices of both."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

import numpy as np

from annotate.studies import Study
from db.errors import UserError
from db.wording import _
from harmless.calibrate.judged import JudgeReport, judge_report
from harmless.calibrate.people import PeopleReport, people_report
from harmless.calibrate.slices import slices_of
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.calibrate.trust import Trust, trust_in, trust_in_people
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
    return agreement_of(data, by, epsilon, with_trust=True)


def agreement_of(
    data: Snapshot,
    by: str | None = None,
    epsilon: float = DEFAULT_EPSILON,
    *,
    with_trust: bool = False,
) -> AgreementReport:
    if not 0 <= epsilon <= 1:
        raise UserError(_("Epsilon must be from 0 to 1. The usual value is 0.15."))
    slices = sliced(data, by, epsilon) if by else {}
    everything = np.ones(len(data), dtype=bool)
    # NumPy resamples without the interpreter's lock. The context carries the reader's language.
    with ThreadPoolExecutor(1) as pool:
        people = pool.submit(copy_context().run, people_report, data, everything, RESAMPLES)
        judged = judge_report(data, everything, RESAMPLES, epsilon) if data.judge else None
        spots = weak_spots(data, by, RESAMPLES) if data.judge else []
        trust = trust_in(data, judged) if with_trust and judged else None
    if with_trust and not judged:
        trust = trust_in_people(data, people.result())
    return AgreementReport(people.result(), judged, slices, spots, data.study.synthetic, trust)


def sliced(data: Snapshot, by: str, epsilon: float = DEFAULT_EPSILON) -> dict[str, Slice]:
    return {value: _report(data, among, epsilon) for value, among in slices_of(data, by).items()}


def _report(data: Snapshot, among: Bools, epsilon: float) -> Slice:
    return Slice(
        people_report(data, among, RESAMPLES),
        judge_report(data, among, RESAMPLES, epsilon) if data.judge else None,
    )
