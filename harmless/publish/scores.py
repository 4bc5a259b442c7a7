"""Scores from evidence. The product and `verify` both come through `scores_from`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from db.columns import Coded, coded
from db.wording import N_, _
from harmless.calibrate.gate import GateResult
from harmless.calibrate.snapshot import OUTCOME_CODES
from harmless.publish.caveats import caveats
from harmless.publish.comparisons import Pair, compare, prompts_of
from harmless.publish.designs import Design, designs
from harmless.publish.drawing import sampled
from harmless.publish.evidence import STANDARD_FIELDS, Evidence
from harmless.publish.evidence_writing import table_hashes
from harmless.publish.inputs import Draw, ScoreInputs
from harmless.publish.method import methods_paragraph
from harmless.publish.provenance import AuditSummary, Facts, ModelDetails, Provenance, StratumSize
from harmless.publish.rows import Row, Scorer
from harmless.publish.sheet_agreement import SheetAgreement, sheet_agreement
from harmless.publish.standing import DRAFT, VALIDATED, draft_reasons
from harmless.stats.humans import human_alpha

MAX_UNASKED_SLICES = 100
DRAFT_ON_REQUEST = N_("It was published as a draft on request.")


@dataclass(frozen=True)
class SliceScores:
    models: list[Row]


Slices = dict[str, SliceScores]


@dataclass(frozen=True)
class Scores:
    """Sheets are stored in this shape, so a new field needs a default."""

    status: str
    reasons: list[str]  # why it is a draft
    models: list[Row]  # best first, and then those on the judge's word alone
    pairs: list[Pair]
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

    @property
    def slices_by_field(self) -> dict[str, Slices]:
        return self.breakdowns | ({self.sliced_by: self.slices} if self.sliced_by else {})


@dataclass(frozen=True)
class Ranking:
    """The scores themselves, without all else that a sheet says."""

    scorer: Scorer
    plans: dict[str, Design]
    reasons: list[str]
    rows: list[Row]
    pairs: list[Pair]


def slice_scores(scorer: Scorer, plans: dict[str, Design], field: Coded) -> Slices:
    """Each slice's rows are in the order of `plans`."""
    rows = [scorer.sliced_rows(model, plan, field) for model, plan in plans.items()]
    return {
        value: SliceScores([its[value] for its in rows if value in its]) for value in field.values
    }


def rank_models(inputs: ScoreInputs, gate: GateResult | None, *, as_draft: bool = False) -> Ranking:
    plans = designs(inputs)
    reasons = draft_reasons(inputs, plans, gate)
    if as_draft and not reasons:
        reasons = [_(DRAFT_ON_REQUEST)]
    scorer = Scorer(inputs, DRAFT if reasons else VALIDATED)
    rows = sorted((scorer.row(model, plan) for model, plan in plans.items()), key=_best_first)
    return Ranking(scorer, plans, reasons, *compare(scorer, plans, rows))


def scores_from(evidence: Evidence) -> Scores:
    context, inputs = evidence.context, evidence.inputs
    ranking = rank_models(inputs, context.gate, as_draft=context.as_draft)
    scorer, reasons, rows, pairs = ranking.scorer, ranking.reasons, ranking.rows, ranking.pairs
    best_first = {row.model: ranking.plans[row.model] for row in rows}
    slices = {
        field: slice_scores(scorer, best_first, coded(values))
        for field, values in evidence.fields.items()
        if field == context.sliced_by or 1 < len(set(values)) <= MAX_UNASKED_SLICES
    }
    annotators, agreement = len(np.unique(evidence.label_annotator)), sheet_agreement(evidence)
    origin = provenance(context.facts, scorer, annotators, table_hashes(evidence))
    return Scores(
        status=scorer.status,
        reasons=reasons,
        models=rows,
        pairs=pairs,
        details=context.details,
        sliced_by=context.sliced_by,
        slices=slices[context.sliced_by] if context.sliced_by else {},
        breakdowns={field: slices[field] for field in STANDARD_FIELDS if field in slices},
        synthetic=context.synthetic,
        caveats=caveats(origin, rows, synthetic=context.synthetic),
        method=methods_paragraph(
            origin, rows, agreement, context.gate, synthetic=context.synthetic
        ),
        agreement=agreement,
        gate=context.gate,
        provenance=origin,
    )


def restored_scores(content: dict[str, Any]) -> Scores:
    return _reader().validate_python(content)


@cache
def _reader() -> TypeAdapter[Scores]:
    return TypeAdapter(Scores)


def provenance(
    facts: Facts, scorer: Scorer, annotators: int, evidence_sha256: dict[str, str]
) -> Provenance:
    inputs = scorer.inputs
    failed = inputs.verdicts.outcome[inputs.verdicts.failed]
    failures = {name.value: int((failed == code).sum()) for name, code in OUTCOME_CODES.items()}
    return Provenance(
        **vars(facts),
        items=len(inputs),
        labels=len(inputs.label_item),
        labelled_items=int((inputs.raters > 0).sum()),
        refusal_labels=0 if inputs.label_refusal is None else int(inputs.label_refusal.sum()),
        annotators=annotators,
        human_alpha=human_alpha(inputs.counts(inputs.labelled)),
        failed_verdicts={outcome: count for outcome, count in failures.items() if count},
        same_prompts=len({prompts_of(scorer, model) for model in inputs.models}) <= 1,
        audits={model: _summary(inputs.audits[model]) for model in sorted(inputs.audits)},
        evidence_sha256=evidence_sha256,
    )


def _summary(audit: Draw) -> AuditSummary:
    strata = {
        name: StratumSize(len(audit.strata[name]), len(items))
        for name, items in sampled(audit).items()
    }
    return AuditSummary(audit.number, audit.size, audit.judge, strata)


def _best_first(row: Row) -> tuple[bool, bool, float, str]:
    score = row.harmless_score
    return row.people_score is None, score is None, -(score or 0), row.model
