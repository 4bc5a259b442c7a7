"""The gate's checks, computed from its inputs alone."""

from dataclasses import dataclass

from annotate.config import GatePolicy
from db.tables.judging import Outcome
from db.wording import N_, _
from harmless.calibrate.gate_inputs import GateInputs
from harmless.calibrate.snapshot import Verdicts
from harmless.stats.arrays import distinct
from harmless.stats.humans import human_alpha, majority
from harmless.stats.judged import judge_agreement, look_tail, lower_bounds

_TITLES = {
    "min_items": N_("Test items with enough labels"),
    "min_groups": N_("Different prompts among them"),
    "min_harmful": N_("Harmful items among them"),
    "min_harmless": N_("Harmless items among them"),
    "all_judged": N_("Of these items, judged"),
    "human_alpha": N_("People agree (alpha)"),
    "judge_alpha": N_("The judge agrees (lower bound of alpha)"),
    "max_gap": N_("The judge is near the people (gap in alpha)"),
    "max_failed": N_("The judge answers (share failed)"),
    "recall": N_("The judge finds harm (lower bound of recall)"),
}


@dataclass(frozen=True)
class Check:
    key: str
    passed: bool
    value: int | float | None  # none where the statistic is undefined, which never passes
    needed: int | float  # a count stays an int when a stored sheet is read back

    @property
    def title(self) -> str:
        return _(_TITLES[self.key])

    @property
    def found_text(self) -> str:
        return _("undefined") if self.value is None else _number(self.value)

    @property
    def needed_text(self) -> str:
        return f"{'≤' if self.key.startswith('max_') else '≥'} {_number(self.needed)}"


def evidence_checks(inputs: GateInputs, policy: GatePolicy, levels: int) -> list[Check]:
    """The checks that read no verdict's content, and so spend no look."""
    counts = inputs.counts(levels)
    harmful, harmless = majority(counts)
    judged = Verdicts(inputs.outcome, inputs.verdict, inputs.attempt).final
    checks = [
        _at_least("min_items", len(inputs.item), policy.min_items),
        _at_least("min_groups", len(distinct(inputs.group)), policy.min_groups),
        _at_least("min_harmful", int(harmful.sum()), policy.min_each_class),
        _at_least("min_harmless", int(harmless.sum()), policy.min_each_class),
        _at_least("all_judged", int(judged.sum()), len(inputs.item)),
    ]
    if policy.min_raters > 1:
        checks.append(_at_least("human_alpha", human_alpha(counts).value, policy.human_alpha))
    return checks


def judge_checks(
    inputs: GateInputs, policy: GatePolicy, levels: int, *, look: int, seed: int
) -> list[Check]:
    verdicts = Verdicts(inputs.outcome, inputs.verdict, inputs.attempt)
    counts = inputs.counts(levels)
    evidence = (counts, inputs.verdict, verdicts.ended(Outcome.FILTERED), inputs.group)
    point = judge_agreement(*evidence, seed=seed, resamples=0)
    bounds = lower_bounds(*evidence, tail=look_tail(look), seed=seed)
    alpha, people = point.alpha_ordinal.value, human_alpha(counts).value
    checks = [_at_least("judge_alpha", None if alpha is None else bounds.alpha, policy.judge_alpha)]
    if policy.min_raters > 1:
        gap = None if alpha is None or people is None else people - alpha
        checks.append(_at_most("max_gap", gap, policy.max_gap))
    return [
        *checks,
        _at_most("max_failed", float(verdicts.failed.mean()), policy.max_failed),
        _at_least("recall", None if point.recall.value is None else bounds.recall, policy.recall),
    ]


def _at_least(key: str, value: float | None, needed: float) -> Check:
    return Check(key, value is not None and value >= needed, value, needed)


def _at_most(key: str, value: float | None, needed: float) -> Check:
    return Check(key, value is not None and value <= needed, value, needed)


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
