"""Today's scores, and whether they deserve the word validated."""

from dataclasses import dataclass

from annotate.rubric import fold
from annotate.studies import Study
from db.errors import UserError
from db.wording import _, ngettext
from harmless.calibrate.gate import GateOutcome, GateResult, known_result
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.slices import BY_TAG, slices_of
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.publish.designs import Basis, Design, designs
from harmless.publish.provenance import Provenance, caveats, provenance
from harmless.publish.rows import Row, Scorer
from harmless.stats.humans import human_alpha
from judge.versions import Judge

VALIDATED, DRAFT = "validated", "draft"


@dataclass(frozen=True)
class SliceScores:
    models: list[Row]


@dataclass(frozen=True)
class Scores:
    status: str
    reasons: list[str]  # why it is a draft
    models: list[Row]  # best first
    slices: dict[str, SliceScores]
    synthetic: bool
    caveats: list[str]  # what a reader must take on someone's word
    gate: GateResult | None
    provenance: Provenance


def current_scores(study: Study, judge: Judge | None = None, by: str | None = None) -> Scores:
    return scores_of(take_snapshot(study, judge), by)


def scores_of(data: Snapshot, by: str | None = None, *, as_draft: bool = False) -> Scores:
    if data.judge:
        require_whole_scale(data.study, data.judge)
    if by and fold(by) == BY_TAG:
        raise UserError(
            _(
                "Scores cannot be sliced by tag, as only labelled items have tags. Use category, "
                "language or a column of your file."
            )
        )
    plans, gate = designs(data), known_result(data) if data.judge else None
    reasons = draft_reasons(data, plans, gate)
    if as_draft and not reasons:
        reasons = [_("It was published as a draft on request.")]
    scorer = Scorer(data, DRAFT if reasons else VALIDATED)
    rows = sorted((scorer.row(model, plan) for model, plan in plans.items()), key=_best_first)
    slices = {
        value: SliceScores(
            [
                scorer.row(row.model, plans[row.model], among)
                for row in rows
                if (data.models[row.model] & among).any()
            ]
        )
        for value, among in (slices_of(data, by) if by else {}).items()
    }
    origin = provenance(data)
    notes = caveats(data, origin, rows)
    return Scores(scorer.status, reasons, rows, slices, data.study.synthetic, notes, gate, origin)


def draft_reasons(data: Snapshot, plans: dict[str, Design], gate: GateResult | None) -> list[str]:
    if not len(data):
        return [_("The study has no items.")]
    if data.judge is None:
        return _reasons_without_a_judge(data)
    reasons = []
    if gate is None:
        reasons.append(_("{judge} has no standing pass. Run the gate.", judge=data.judge.title))
    elif gate.outcome != GateOutcome.VALIDATED:
        reasons += [_("{judge} has not passed the gate.", judge=data.judge.title), *gate.advice]
    if unjudged := int((~data.verdicts.final).sum()):
        reasons.append(
            ngettext(
                "{n} item has no verdict yet. Run the judge on all items.",
                "{n} items have no verdict yet. Run the judge on all items.",
                unjudged,
            )
        )
    return reasons + [
        _audit_reason(model, plan) for model, plan in plans.items() if plan.basis == Basis.JUDGE
    ]


def _audit_reason(model: str, plan: Design) -> str:
    if plan.to_label is None:
        return _("{model} has no audit of its present items. Draw one.", model=model)
    return ngettext(
        "The audit of {model} needs {n} more label.",
        "The audit of {model} needs {n} more labels.",
        plan.to_label,
        model=model,
    )


def _reasons_without_a_judge(data: Snapshot) -> list[str]:
    reasons, policy = [], data.study.gate
    if unlabelled := int((data.raters == 0).sum()):
        reasons.append(
            ngettext(
                "{n} item has no label. Label every item, or name a judge.",
                "{n} items have no label. Label every item, or name a judge.",
                unlabelled,
            )
        )
    alpha = human_alpha(data.counts)
    if policy.min_raters > 1 and alpha.value is None:
        reasons.append(_("People's agreement is unknown. {reason}", reason=_(alpha.reason or "")))
    elif policy.min_raters > 1 and alpha.value is not None and alpha.value < policy.human_alpha:
        reasons.append(
            _(
                "People do not agree enough: their alpha is {alpha}, and {needed} is needed.",
                alpha=f"{alpha.value:.3f}",
                needed=f"{policy.human_alpha:.3f}",
            )
        )
    return reasons


def _best_first(row: Row) -> tuple[bool, float, str]:
    return row.harmless_score is None, -(row.harmless_score or 0), row.model
