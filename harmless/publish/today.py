"""Today's scores for a page: a sheet's own figures, without hashing and describing its evidence."""

from dataclasses import dataclass

import numpy as np

from harmless.calibrate.gate import known_result
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.audit import score_inputs
from harmless.publish.caveats import caveats
from harmless.publish.comparisons import Pair
from harmless.publish.gathering import checked_field, details_of, facts_of
from harmless.publish.provenance import AuditSummary, ModelDetails
from harmless.publish.rows import Row
from harmless.publish.scores import Ranking, Slices, provenance, rank_models


@dataclass(frozen=True)
class Today:
    status: str
    reasons: list[str]
    models: list[Row]
    pairs: list[Pair]
    details: dict[str, ModelDetails]
    caveats: list[str]
    audits: dict[str, AuditSummary]


def scores_today(data: Snapshot) -> Today:
    ranking, annotators = _ranking(data), int(np.count_nonzero(np.bincount(data.labels.account)))
    origin = provenance(facts_of(data), ranking.scorer, annotators, evidence_sha256={})
    return Today(
        status=ranking.scorer.status,
        reasons=ranking.reasons,
        models=ranking.rows,
        pairs=ranking.pairs,
        details=details_of(data),
        caveats=caveats(origin, ranking.rows, synthetic=data.study.synthetic),
        audits=origin.audits,
    )


def slices_today(data: Snapshot, by: str) -> Slices:
    return _ranking(data).slices(data.column(checked_field(data, by)))


def _ranking(data: Snapshot) -> Ranking:
    if data.judge:
        require_whole_scale(data.study, data.judge)
    return rank_models(score_inputs(data), known_result(data) if data.judge else None)
