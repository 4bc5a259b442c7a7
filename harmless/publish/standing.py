"""Whether scores deserve the word validated."""

from db.wording import _, ngettext
from harmless.calibrate.gate import GateOutcome, GateResult
from harmless.publish.designs import Basis, Design
from harmless.publish.inputs import ScoreInputs
from harmless.stats.humans import human_alpha

VALIDATED, DRAFT = "validated", "draft"


def draft_reasons(
    inputs: ScoreInputs, plans: dict[str, Design], gate: GateResult | None
) -> list[str]:
    if not len(inputs):
        return [_("The study has no items.")]
    if inputs.judge is None:
        return _reasons_without_a_judge(inputs)
    reasons = []
    if gate is None:
        reasons.append(_("{judge} has no standing pass. Run the gate.", judge=inputs.judge))
    elif gate.outcome != GateOutcome.VALIDATED:
        reasons += [_("{judge} has not passed the gate.", judge=inputs.judge), *gate.advice]
    if unjudged := int((~inputs.verdicts.final).sum()):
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


def _reasons_without_a_judge(inputs: ScoreInputs) -> list[str]:
    reasons, policy = [], inputs.policy
    if unlabelled := len(inputs) - len(inputs.labelled):
        reasons.append(
            ngettext(
                "{n} item has no label. Label every item, or name a judge.",
                "{n} items have no label. Label every item, or name a judge.",
                unlabelled,
            )
        )
    alpha = human_alpha(inputs.counts(inputs.labelled))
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
