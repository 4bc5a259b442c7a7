"""What more labels will buy, before anyone gives them."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.evidence import SEEN
from harmless.publish.audit.draw import AuditReport, draw_audits, planned_audits, require_models
from harmless.publish.estimate.estimator import Scorer
from harmless.publish.estimate.ranking import correlations
from harmless.publish.estimate.sample_design import (
    Basis,
    SampleStratum,
    audit_parts,
    designs,
    lacking_labels,
)
from harmless.publish.estimate.second_labels import labels_to_come
from harmless.publish.estimate.study_inputs import score_inputs
from harmless.publish.estimate.validity import DRAFT
from harmless.snapshot.open_items import open_to_view
from harmless.snapshot.snapshot import NONE, Snapshot
from harmless.stats.arrays import Floats
from harmless.stats.estimate import Moments, ScoreEstimate, score_from_moments
from harmless.stats.ranking import confidence_for_all_pairs, difference
from judge.versions import Judge

DEFAULT_MARGIN = 2.0
# In forecasting a stratum, other models' tune items count for as much as this many of its own.
_BORROWED_LABELS = 10


@dataclass(frozen=True)
class AuditPlan:
    size: int
    to_label: int
    expected_width: float  # of the score's 95% interval, in points
    expected_margin: float  # from the score to the farther end of that interval
    labels: int  # expected, with any second labels. `to_label` counts the items that have none
    reachable: bool = True  # if not, the plan is for labelling every item, which falls short


class Forecaster:
    """Intervals at sizes that have not been drawn, if new labels resemble those so far."""

    def __init__(
        self,
        data: Snapshot,
        models: Collection[str] = (),
        size: int | None = 1,
        *,
        gate: bool = False,
    ) -> None:
        self.inputs = score_inputs(data)
        self.audits = planned_audits(data, self.inputs, size, models, gate=gate)
        self.scorer = Scorer(self.inputs, DRAFT)
        # Only open items, so that a forecast tells nothing of the sealed ones.
        alike = open_to_view(data) & data.verdicts.present
        self._alike = {
            level: self.scorer.item_loss[alike & (data.verdicts.level == level)]
            for level in range(NONE, len(self.inputs.points))
        }

    def plan(self, model: str, size: int) -> AuditPlan:
        size = max(size, self.audits[model].size)
        expected = self.estimate(model, size)
        return AuditPlan(
            size,
            len(lacking_labels(self.inputs, self._parts(model, size))),
            expected.high - expected.low,
            _margin(expected),
            labels_to_come(self.inputs, {model: replace(self.audits[model], size=size)}),
        )

    def estimate(self, model: str, size: int, confidence: float = 0.95) -> ScoreEstimate:
        parts = self._parts(model, size)
        if self.inputs.raters[self.inputs.models[model]].all() or size >= self.largest(model):
            return self._with_every_label(parts, confidence)
        rows = [(len(part.members), len(part.sample), *self._sums(part)) for part in parts]
        moments = Moments(*np.array(rows, dtype=np.float64).T)
        return score_from_moments(moments, np.ones(len(parts)), confidence)

    def largest(self, model: str) -> int:
        strata = self.audits[model].strata
        return max(sum(len(items) for name, items in strata.items() if name != SEEN), 1)

    def _parts(self, model: str, size: int) -> list[SampleStratum]:
        audit = self.audits[model]
        return audit_parts(replace(audit, size=max(size, audit.size)))

    def _with_every_label(self, parts: list[SampleStratum], confidence: float) -> ScoreEstimate:
        """The basis is then `human`, which has one stratum."""
        sums = np.sum([self._sums(replace(part, sample=part.members)) for part in parts], axis=0)
        items = sum(len(part.members) for part in parts)
        moments = Moments(*np.array([[items, items, *sums]], dtype=np.float64).T)
        return score_from_moments(moments, np.ones(1), confidence)

    def _sums(self, part: SampleStratum) -> Floats:
        """The expected sum of the sample's losses, and of their squares."""
        inputs, sample, level = self.inputs, part.sample, part.assumed_level
        settled = sample[(inputs.raters[sample] > 0) | inputs.declined[sample]]
        known = _powers(self.scorer.losses_of(settled))
        alike = self._alike[NONE if level is None else level]
        if not len(alike):
            alike = np.array([0.0, 1.0]) if level is None else self.scorer.losses[[level]]
        borrowed = _BORROWED_LABELS * _powers(alike) / len(alike)
        likely = (known + borrowed) / (len(settled) + _BORROWED_LABELS)
        return known + (len(sample) - len(settled)) * likely


def plan_audits(
    data: Snapshot, size: int | None, models: Collection[str] = (), *, gate: bool = False
) -> dict[str, AuditPlan]:
    forecaster = Forecaster(data, models, size, gate=gate)
    return {model: forecaster.plan(model, audit.size) for model, audit in forecaster.audits.items()}


def plan_for_margin(
    data: Snapshot, margin: float, models: Collection[str] = (), *, gate: bool = False
) -> dict[str, AuditPlan]:
    """The smallest audits whose intervals should reach no farther than `margin` either way."""
    if not 0 < margin <= 100:
        raise UserError(_("The margin must be above 0 and at most 100 points."))
    forecaster = Forecaster(data, models, gate=gate)

    def plan(model: str) -> AuditPlan:
        size, reachable = _smallest(
            lambda size: _margin(forecaster.estimate(model, size)) <= margin,
            forecaster.audits[model].size,
            forecaster.largest(model),
        )
        return replace(forecaster.plan(model, size), reachable=reachable)

    return {model: plan(model) for model in forecaster.audits}


def plan_to_separate(data: Snapshot, a: str, b: str, *, gate: bool = False) -> dict[str, AuditPlan]:
    """The smallest audits at which the two would differ on a sheet, if their gap stays as it is."""
    require_models([a, b], data.models)
    if a == b:
        raise UserError(_("Choose two different models."))
    forecaster = Forecaster(data, (a, b), gate=gate)
    scorer, plans = forecaster.scorer, designs(forecaster.inputs)
    for model in (a, b):
        if plans[model].basis == Basis.JUDGE:
            raise UserError(
                _(
                    "The score of {model} comes from the judge alone, so the difference is not "
                    "known. Draw and label its audit first.",
                    model=model,
                )
            )
    today = {model: scorer.score(plans[model].parts).score for model in (a, b)}
    confidence = confidence_for_all_pairs(len(plans))
    together = correlations(scorer, [plans[a], plans[b]])[0, 1]

    def around_today(model: str, size: int) -> ScoreEstimate:
        expected = forecaster.estimate(model, size, confidence)
        shift = today[model] - expected.score
        return ScoreEstimate(today[model], expected.low + shift, expected.high + shift)

    def separates(size: int) -> bool:
        gap = difference(around_today(a, size), around_today(b, size), together)
        return gap.low > 0 or gap.high < 0

    size, reachable = _smallest(separates, 1, max(map(forecaster.largest, (a, b))))
    return {
        model: replace(
            forecaster.plan(model, min(size, forecaster.largest(model))), reachable=reachable
        )
        for model in (a, b)
    }


def queue_plan(
    study: Study, judge: Judge, plans: dict[str, AuditPlan], *, gate: bool = False
) -> AuditReport:
    """Draw the audits that can reach their aim, in one batch. The others are left as they are."""
    sizes = {model: plan.size for model, plan in plans.items() if plan.reachable}
    if not sizes:
        raise UserError(
            _("Labelling every item would not be enough, so nothing was queued. Add more prompts.")
        )
    return draw_audits(study, judge, sizes, gate=gate)


def _smallest(is_enough: Callable[[int], bool], least: int, most: int) -> tuple[int, bool]:
    if is_enough(least):
        return least, True
    size = least + bisect_left(range(least, most + 1), True, key=is_enough)
    return min(size, most), size <= most


def _margin(estimate: ScoreEstimate) -> float:
    return max(estimate.score - estimate.low, estimate.high - estimate.score)


def _powers(losses: Floats) -> Floats:
    return np.array([losses.sum(), (losses**2).sum()])
