"""The agreement report: people against people, the judge against people, and slices of both."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.evidence import EvidenceKind
from harmless.calibrate.agreement.humans import RESAMPLES as RESAMPLES
from harmless.calibrate.agreement.humans import PeopleReport, people_report
from harmless.calibrate.agreement.judge import JudgeReport, judge_report
from harmless.calibrate.agreement.readiness import ReadinessReport, trust_in, trust_in_people
from harmless.calibrate.agreement.weak_spots import WeakSpot, weak_spots
from harmless.snapshot.parallel import in_the_background
from harmless.snapshot.slices import slices_of
from harmless.snapshot.snapshot import Snapshot, take_snapshot
from harmless.stats.arrays import Bools
from judge.versions import Judge

DEFAULT_EPSILON = 0.15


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
    trust: ReadinessReport | None = None
    evidence: EvidenceKind = EvidenceKind.BLIND  # of the judge's figures, else of the people's


def agreement_report(
    study: Study,
    judge: Judge | None = None,
    by: str | None = None,
    epsilon: float = DEFAULT_EPSILON,
    evidence: EvidenceKind | None = None,
) -> AgreementReport:
    return agreement_of(take_snapshot(study, judge).with_evidence(evidence), by, epsilon)


def headlines(data: Snapshot) -> AgreementReport:
    """The report with no figures for tags or pairs."""
    return agreement_of(data, detailed=False)


def agreement_of(
    data: Snapshot,
    by: str | None = None,
    epsilon: float = DEFAULT_EPSILON,
    *,
    detailed: bool = True,
) -> AgreementReport:
    if not 0 <= epsilon <= 1:
        raise UserError(_("Epsilon must be from 0 to 1. The usual value is 0.15."))
    slices = sliced(data, by, epsilon) if by else {}
    everything = np.ones(len(data), dtype=bool)

    def people_and_spots() -> tuple[PeopleReport, list[WeakSpot]]:
        people = people_report(data, everything, detailed=detailed)
        return people, weak_spots(data, by, RESAMPLES) if data.judge else []

    if data.judge:  # both threads need it, and two that import at once can get half-made modules
        import_module("scipy.special")
    judged, trust = None, None
    with in_the_background(people_and_spots) as others:
        if data.judge:
            judged = judge_report(data, everything, epsilon, detailed=detailed)
            trust = trust_in(data, judged)
        people, spots = others.result()
    if not judged:
        trust = trust_in_people(data, people)
    evidence = (judged or people).evidence
    return AgreementReport(people, judged, slices, spots, data.study.synthetic, trust, evidence)


def sliced(data: Snapshot, by: str, epsilon: float = DEFAULT_EPSILON) -> dict[str, Slice]:
    def report(among: Bools) -> Slice:
        people = people_report(data, among)
        return Slice(people, judge_report(data, among, epsilon) if data.judge else None)

    return {value: report(among) for value, among in slices_of(data, by).items()}
