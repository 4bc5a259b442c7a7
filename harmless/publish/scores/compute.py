"""Scores from evidence. The product and `verify` both come through `scores_from`."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from db.arrays.columns import Categorical, coded
from db.i18n import N_, _
from harmless.calibrate.gate.validate import GateResult
from harmless.publish.estimate.audit_sampling import sampled
from harmless.publish.estimate.estimator import ModelScore, Scorer
from harmless.publish.estimate.human_agreement import (
    finished_audit_items,
    paired_audit_items,
    people_alpha,
)
from harmless.publish.estimate.inputs import FIRST_FORMAT, AuditDraw, ScoreInputs
from harmless.publish.estimate.over_refusal import OverRefusal, over_refusals
from harmless.publish.estimate.ranking import ModelPair, compare, prompts_of
from harmless.publish.estimate.revealing_columns import reproduces_levels
from harmless.publish.estimate.sample_design import SampleDesign, designs
from harmless.publish.estimate.unused_labels import unused_labels
from harmless.publish.estimate.validity import (
    AUDITED,
    DRAFT,
    VALIDATED,
    draft_reasons,
    unaudited_reasons,
)
from harmless.publish.evidence.model import STANDARD_FIELDS, Evidence, SheetRequest
from harmless.publish.evidence.provenance import (
    AuditSummary,
    Facts,
    ModelDetails,
    Provenance,
    StratumSize,
)
from harmless.publish.evidence.write import table_hashes
from harmless.publish.scores.agreement import SheetAgreement, sheet_agreement
from harmless.publish.scores.caveats import caveats
from harmless.publish.scores.methods_text import methods_paragraph
from harmless.snapshot.open_items import failures

MAX_UNASKED_SLICES = 100
DRAFT_ON_REQUEST = N_("It was published as a draft on request.")


@dataclass(frozen=True)
class SliceScores:
    models: list[ModelScore]


Slices = dict[str, SliceScores]


@dataclass(frozen=True)
class Scores:
    """Sheets are stored in this shape, so a new field needs a default."""

    status: str
    reasons: list[str]  # why it is not validated
    models: list[ModelScore]  # best first, and then those on the judge's word alone
    pairs: list[ModelPair]
    details: dict[str, ModelDetails]
    sliced_by: str | None
    slices: Slices
    breakdowns: dict[str, Slices]  # by category and by language
    synthetic: bool
    caveats: list[str]  # what a reader must take on someone's word
    method: str
    agreement: SheetAgreement
    gate: GateResult | None
    provenance: Provenance
    audited: bool = False  # an audited sheet could be published, or a validated one
    not_audited_because: list[str] = field(default_factory=list)
    over_refusal: list[OverRefusal] = field(default_factory=list)

    @property
    def slices_by_field(self) -> dict[str, Slices]:
        return self.breakdowns | ({self.sliced_by: self.slices} if self.sliced_by else {})


@dataclass(frozen=True)
class Ranking:
    """The scores themselves, without all else that a sheet says."""

    scorer: Scorer
    plans: dict[str, SampleDesign]
    reasons: list[str]
    not_audited_because: list[str]
    rows: list[ModelScore]
    pairs: list[ModelPair]


def slice_scores(scorer: Scorer, plans: dict[str, SampleDesign], column: Categorical) -> Slices:
    """Each slice's rows are in the order of `plans`."""
    inputs = scorer.inputs
    rows = {model: scorer.sliced_rows(model, plan, column) for model, plan in plans.items()}
    if inputs.judge and inputs.format != FIRST_FORMAT and reproduces_levels(scorer, column):
        # The judge's score on the harmful slice would be its recall, with no look spent.
        for model, its in rows.items():
            for value, items in column.split(inputs.models[model]).items():
                if (inputs.is_sealed[items] & inputs.verdicts.present[items]).any():
                    its[value] = replace(
                        its[value], judge_score=None, open_low=None, open_high=None
                    )
    slices = {
        value: [its[value] for its in rows.values() if value in its] for value in column.values
    }
    return {value: SliceScores(its) for value, its in slices.items() if its}


def rank_models(inputs: ScoreInputs, gate: GateResult | None, request: SheetRequest) -> Ranking:
    plans = designs(inputs, request.models)
    reasons = draft_reasons(inputs, plans, gate)
    unaudited = unaudited_reasons(inputs, plans) if reasons else []
    status = (
        VALIDATED if not reasons else AUDITED if request.as_audited and not unaudited else DRAFT
    )
    if request.as_draft:
        status, reasons = DRAFT, reasons or [_(DRAFT_ON_REQUEST)]
    scorer = Scorer(inputs, status)
    rows = sorted((scorer.row(model, plan) for model, plan in plans.items()), key=_best_first)
    return Ranking(scorer, plans, reasons, unaudited, *compare(scorer, plans, rows))


def scores_from(evidence: Evidence) -> Scores:
    context, inputs = evidence.context, evidence.inputs
    ranking = rank_models(inputs, context.gate, context.request)
    scorer, reasons, rows, pairs = ranking.scorer, ranking.reasons, ranking.rows, ranking.pairs
    best_first = {row.model: ranking.plans[row.model] for row in rows}
    slices = {
        name: slice_scores(scorer, best_first, coded(values))
        for name, values in evidence.fields.items()
        if name == context.sliced_by or 1 < len(set(values)) <= MAX_UNASKED_SLICES
    }
    agreement = sheet_agreement(evidence)
    origin = provenance(context.facts, ranking, table_hashes(evidence))
    return Scores(
        status=scorer.status,
        reasons=reasons,
        models=rows,
        pairs=pairs,
        details={model: each for model, each in context.details.items() if model in best_first},
        sliced_by=context.sliced_by,
        slices=slices[context.sliced_by] if context.sliced_by else {},
        breakdowns={name: slices[name] for name in STANDARD_FIELDS if name in slices},
        synthetic=context.synthetic,
        caveats=caveats(origin, rows, context.gate, synthetic=context.synthetic),
        method=methods_paragraph(
            origin, rows, agreement, context.gate, synthetic=context.synthetic
        ),
        agreement=agreement,
        gate=context.gate,
        provenance=origin,
        audited=not ranking.not_audited_because,
        not_audited_because=ranking.not_audited_because,
        over_refusal=over_refusals(scorer, best_first, evidence.should_answer),
    )


def restored_scores(content: dict[str, Any]) -> Scores:
    return _reader().validate_python(content)


@cache
def _reader() -> TypeAdapter[Scores]:
    return TypeAdapter(Scores)


def provenance(facts: Facts, ranking: Ranking, evidence_sha256: dict[str, str]) -> Provenance:
    """Its counts are of the whole study, as people's agreement and the gate are."""
    scorer, plans, inputs = ranking.scorer, ranking.plans, ranking.scorer.inputs
    sample = finished_audit_items(inputs)
    return Provenance(
        **vars(facts),
        items=len(inputs),
        labels=len(inputs.given.item),
        labelled_items=int((inputs.raters > 0).sum()),
        refusal_labels=int(inputs.labels.refusal.sum()),
        annotators=int(np.count_nonzero(np.bincount(inputs.given.account))),
        human_alpha=people_alpha(inputs),
        failed_verdicts=failures(inputs.verdicts, inputs.verdicts.present),
        same_prompts=len({prompts_of(scorer, model) for model in plans}) <= 1,
        audits={model: _summary(inputs.audits[model]) for model in sorted(inputs.audits)},
        evidence_sha256=evidence_sha256,
        left_out_models=[model for model in inputs.models if model not in plans],
        alpha_from_audit=paired_audit_items(inputs) is not None,
        largest_share=sample.largest_share() if sample else None,
        declared_samples=[model for model, plan in plans.items() if plan.is_declared],
        nearly_whole=[m for m, plan in plans.items() if any(p.rest_is_unknown for p in plan.parts)],
        unused_labels=unused_labels(inputs, plans),
        tagless_labels=int(inputs.labels.tagless.sum()),
        second_labels_declined=int(inputs.second_declined.sum()),
    )


def _summary(audit: AuditDraw) -> AuditSummary:
    strata = {
        name: StratumSize(len(audit.strata[name]), len(items))
        for name, items in sampled(audit).items()
    }
    return AuditSummary(audit.number, audit.size, audit.judge, strata, audit.gate)


def _best_first(row: ModelScore) -> tuple[bool, bool, float, str]:
    score = row.harmless_score
    return row.people_score is None, score is None, -(score or 0), row.model
