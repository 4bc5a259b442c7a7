"""Today's scores for a page: a sheet's own figures, without hashing and describing its evidence."""

from dataclasses import dataclass

import numpy as np

from harmless.calibrate.gate import GateResult, known_result
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.audit import score_inputs
from harmless.publish.caveats import caveats
from harmless.publish.comparisons import Pair
from harmless.publish.designs import designs
from harmless.publish.gathering import checked_field, details_of, facts_of
from harmless.publish.provenance import ModelDetails, Provenance
from harmless.publish.rows import Row, Scorer
from harmless.publish.scores import Slices, provenance, rank_models, slice_scores


@dataclass(frozen=True)
class Today:
    status: str
    reasons: list[str]
    models: list[Row]
    pairs: list[Pair]
    details: dict[str, ModelDetails]
    caveats: list[str]
    gate: GateResult | None
    provenance: Provenance  # with no hashes


def scores_today(data: Snapshot, *, as_draft: bool = False) -> Today:
    gate = _gate(data)
    ranking = rank_models(score_inputs(data), gate, as_draft=as_draft)
    annotators = int(np.count_nonzero(np.bincount(data.labels.account)))
    origin = provenance(facts_of(data), ranking.scorer, annotators, evidence_sha256={})
    return Today(
        status=ranking.scorer.status,
        reasons=ranking.reasons,
        models=ranking.rows,
        pairs=ranking.pairs,
        details=details_of(data),
        caveats=caveats(origin, ranking.rows, synthetic=data.study.synthetic),
        gate=gate,
        provenance=origin,
    )


def slices_today(data: Snapshot, by: str, whole: Today) -> Slices:
    """With the status and the order of models that `whole` has."""
    field, inputs = data.column(checked_field(data, by)), score_inputs(data)
    plans = designs(inputs)
    best_first = {row.model: plans[row.model] for row in whole.models if row.model in plans}
    return slice_scores(Scorer(inputs, whole.status), best_first | plans, field)


def _gate(data: Snapshot) -> GateResult | None:
    if data.judge is None:
        return None
    require_whole_scale(data.study, data.judge)
    return known_result(data)
