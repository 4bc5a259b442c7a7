"""What an audit's size will buy, before anyone labels it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from harmless.calibrate.judged import open_to_view
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.snapshot import NONE, Snapshot
from harmless.publish.audit import planned_audits
from harmless.publish.designs import Part, audit_parts
from harmless.publish.rows import Scorer
from harmless.publish.scores import DRAFT
from harmless.stats.arrays import Floats
from harmless.stats.estimate import Stratum, stratified_score


@dataclass(frozen=True)
class AuditPlan:
    to_label: int
    expected_width: float  # of the score's 95% interval, in points


def plan_audits(data: Snapshot, size: int, models: Collection[str] = ()) -> dict[str, AuditPlan]:
    assert data.judge is not None
    require_whole_scale(data.study, data.judge)
    scorer, plans = Scorer(data, DRAFT), {}
    for model, audit in planned_audits(data, size, models).items():
        parts = audit_parts(data, audit)
        estimate = stratified_score(
            [Stratum(len(part.members), _likely_losses(scorer, part), 1) for part in parts]
        )
        to_label = sum(int((data.raters[part.sample] == 0).sum()) for part in parts)
        plans[model] = AuditPlan(to_label, estimate.high - estimate.low)
    return plans


def _likely_losses(scorer: Scorer, part: Part) -> Floats:
    """Labels so far, and for the rest what people said of tune items with the same verdict."""
    data, level = scorer.data, part.assumed_level
    known = part.sample[data.raters[part.sample] > 0]
    missing = len(part.sample) - len(known)
    alike = open_to_view(data) & data.verdicts.present
    seen = scorer.item_loss[alike & (data.verdicts.level == (NONE if level is None else level))]
    if not len(seen):
        seen = np.array([0.0, 1.0]) if level is None else scorer.losses[[level]]
    evenly = np.quantile(seen, (np.arange(missing) + 0.5) / max(missing, 1), method="inverted_cdf")
    return np.concatenate([scorer.item_loss[known], evenly])
