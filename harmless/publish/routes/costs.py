"""What each route would take from where a study stands, and what it would give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from annotate.queue.batches import PILOT_SIZE, BatchProgress
from db.i18n import _
from db.tables.evidence import FAILED, SEEN, EvidenceKind
from db.tables.labelling import BatchKind, BatchState
from harmless.calibrate.gate.audit_inputs import failure_counts
from harmless.calibrate.gate.blind_inputs import eligible
from harmless.calibrate.gate.checks import coverage_in
from harmless.calibrate.gate.forecast import LabelForecast
from harmless.calibrate.gate.looks import next_look
from harmless.calibrate.gate.validate import GateOutcome, GateResult
from harmless.publish.estimate.audit_sampling import places, stratum_sizes
from harmless.publish.estimate.human_agreement import paired_audit_items, people_alpha
from harmless.publish.estimate.inputs import ScoreInputs
from harmless.publish.estimate.sample_design import Basis, SampleDesign, design_without_a_judge
from harmless.publish.estimate.second_labels import (
    MOST_RATERS,
    StratumSizes,
    default_gate_size,
    gate_design,
    labels_for,
    labels_to_come,
)
from harmless.publish.routes.expectations import expectation_of
from harmless.snapshot.gate_audits import GateDesign
from harmless.snapshot.snapshot import Snapshot
from harmless.stats.agreement.gate_odds import (
    Thresholds,
    chance_of_validation,
    chance_that_people_agree,
)
from harmless.stats.agreement.judge import look_tail
from harmless.stats.estimate import Moments, score_from_moments
from harmless.stats.patterns import tally

_PAIRS_TO_BE_SURE = 100  # that people disagree
_BUDGET_FOR_PAIRS = 0.25  # the most of a budget that goes to measuring people's agreement


def _never() -> float:
    return 0.0


@dataclass(frozen=True)
class Cost:
    """The slower figures are functions, since most sizes are tried only for their labels."""

    labels: int
    size: int | None
    pairs: int
    width: Callable[[], float]
    chance: Callable[[], float]
    is_possible: bool = True


def pilot_labels(data: Snapshot, inputs: ScoreInputs, batches: list[BatchProgress]) -> int:
    """Those still to come. A team that has begun to label, or has run its judge, has moved on."""
    has_moved_on = len(inputs.given.item) or (inputs.judge and inputs.verdicts.present.all())
    if not inputs.policy.needs_agreement or has_moved_on or data.is_sealed.all():
        return 0
    if pilots := [batch for batch in batches if batch.kind == BatchKind.PILOT]:
        waiting = (batch for batch in pilots if batch.state == BatchState.OPEN)
        return sum(
            max(max(batch.labels_wanted, 2 * batch.items) - batch.labels_done, 0)
            for batch in waiting
        )
    return 2 * min(PILOT_SIZE, int((~data.is_sealed).sum()))


class RouteCosts:
    def __init__(
        self,
        data: Snapshot,
        inputs: ScoreInputs,
        plans: dict[str, SampleDesign],
        gate: GateResult | None,
        batches: list[BatchProgress],
        blind: LabelForecast,
        budget: int | None = None,
        harm: float | None = None,
    ) -> None:
        self.data, self.inputs, self.gate, self.blind = data, inputs, gate, blind
        self.policy, self.plans, self.budget = inputs.policy, plans, budget
        self.expected = expectation_of(data, inputs, plans, harm)
        self.largest = max(map(len, inputs.models.values()))
        self.drawn_size = min((audit.size for audit in inputs.audits.values()), default=0)
        self._pilot = pilot_labels(data, inputs, batches)
        self._passed = gate is not None and gate.outcome == GateOutcome.VALIDATED
        self._unlabelled = {
            m: int((inputs.raters[its] == 0).sum()) for m, its in inputs.models.items()
        }
        people = people_alpha(inputs)
        self._agree = self.policy.people_agree(people.value)
        self.people_disagree = (
            not self._agree and people.value is not None and people.n >= _PAIRS_TO_BE_SURE
        )
        pairs = min(self.policy.min_items, len(inputs), int((budget or 2**31) * _BUDGET_FOR_PAIRS))
        is_known = self._agree and (
            not any(self._unlabelled.values()) or paired_audit_items(inputs)
        )
        self._pairs = 0 if is_known or not self.policy.needs_agreement else max(pairs - people.n, 0)
        self._pairs_in_all = people.n + self._pairs

    def too_little_to_validate(self) -> str | None:
        """Even with a label on every response."""
        items, policy = len(self.inputs), self.policy
        harmful = round(items * self.expected.harm)
        if self._passed or not any(self._unlabelled.values()):
            return None
        if items < policy.min_items or self._groups < policy.min_groups:
            return _(
                "This study is too small to validate a judge: the gate needs {items} responses to "
                "{groups} prompts. Its scores can still be published.",
                items=f"{policy.min_items:,}",
                groups=f"{policy.min_groups:,}",
            )
        if min(harmful, items - harmful) >= policy.min_each_class:
            return None
        return _(
            "This study probably has too few harmful responses to validate a judge: about "
            "{harmful} of its {items} responses are expected to be harmful, and the gate needs "
            "{needed} harmful and {needed} harmless ones. Its scores can still be published.",
            harmful=f"{harmful:,}",
            items=f"{items:,}",
            needed=f"{policy.min_each_class:,}",
        )

    def label_all(self) -> Cost:
        def chance() -> float:
            if not self._pairs:
                return float(self._agree)
            return chance_that_people_agree(
                self.expected.joint, self._pairs_in_all, self.policy.human_alpha
            )

        labels = self._pilot + sum(self._unlabelled.values()) + self._pairs
        return Cost(labels, None, self._pairs, partial(self._width_of_sample, self.largest), chance)

    def sample(self, size: int) -> Cost:
        """One blind batch serves all models by rank, so the smallest model sets its length."""
        share = min(size / min(map(len, self.inputs.models.values())), 1)
        labels = sum(
            max(min(round(share * len(items)) - self._sampled[model], self._unlabelled[model]), 0)
            for model, items in self.inputs.models.items()
        )
        pairs = 0 if self._agree and not labels else self._pairs
        size = max(min(size, self.largest), min(self._sampled.values()))
        return Cost(
            self._pilot + labels + pairs, size, pairs, partial(self._width_of_sample, size), _never
        )

    def audit(self, size: int) -> Cost:
        """Blind labels show that people agree. With nearly enough, they validate the judge."""
        size, needed = max(size, self.drawn_size), self.blind.labels_needed
        labels = self._audit_labels(size, None)
        width = partial(self._width_of_audit, size)
        if self._passed:
            return Cost(labels, size, 0, width, lambda: 1.0)
        if self.uses_blind_evidence and needed is not None:
            return Cost(labels + needed, size, 0, width, cache(self._chance_on_blind_labels))
        pairs = 0 if self._agree and self._pairs_in_all > self._pairs else self._pairs
        return Cost(labels + 2 * pairs, size, pairs, width, _never)

    @property
    def uses_blind_evidence(self) -> bool:
        needed, has_begun = self.blind.labels_needed, self.blind.test_items_ready > 0
        if not has_begun or needed is None or needed > self.policy.min_items:
            return False
        return needed > 0 or coverage_in(self.data, eligible(self.data)).passed

    def audit_gate(self, size: int) -> Cost:
        size = max(size, self.drawn_size)
        width = partial(self._width_of_audit, size)
        if self.policy.min_raters > MOST_RATERS:
            return replace(self.audit(size), chance=_never, is_possible=False)
        labels = self._audit_labels(size, gate_design(self.policy))
        return Cost(labels, size, 0, width, cache(partial(self._chance_on_audit, size)))

    def usual_gate_size(self) -> int:
        if self.data.gate_audits and self.drawn_size:
            return self.drawn_size
        return min(default_gate_size(list(self._strata.values()), self.policy), self.largest)

    @cached_property
    def _sampled(self) -> dict[str, int]:
        """Each model's labelled items that a score with no judge would use."""

        def sampled(model: str) -> int:
            plan = self.plans[model]
            plan = design_without_a_judge(self.inputs, model) if plan.basis == Basis.JUDGE else plan
            return sum(len(part.sample) for part in plan.parts) if plan.is_random else 0

        return {model: sampled(model) for model in self.inputs.models}

    @cached_property
    def _strata(self) -> dict[str, StratumSizes]:
        """Each model's: as drawn, as the verdicts would make them, or as expected."""
        inputs, shares = self.inputs, self.expected.joint.sum(axis=(0, 1))
        is_judged = self.expected.source != "given" and inputs.verdicts.present.all()
        names = [FAILED, *map(str, range(len(shares)))]

        def strata(model: str) -> StratumSizes:
            if model in inputs.audits:
                return stratum_sizes(inputs.audits[model])
            items = inputs.models[model]
            if is_judged:
                levels = inputs.verdicts.level[items[inputs.raters[items] == 0]]
                sizes = np.bincount(levels + 1, minlength=len(names))
            else:
                sizes = np.diff(np.round(np.cumsum([0, 0, *shares]) * self._unlabelled[model]))
            return {name: int(size) for name, size in zip(names, sizes, strict=True) if size}

        return {model: strata(model) for model in inputs.models}

    def _audit_labels(self, size: int, design: GateDesign | None) -> int:
        labels = self._pilot
        for model, strata in self._strata.items():
            if audit := self.inputs.audits.get(model):
                drawn = replace(audit, size=max(size, audit.size), gate=audit.gate or design)
                labels += labels_to_come(self.inputs, {model: drawn})
            else:
                labels += round(labels_for(places(strata, size), design))
        return labels

    def _chance_on_audit(self, size: int) -> float:
        gate = self.gate
        if self._passed:
            return 1.0
        if gate and gate.look and gate.evidence == EvidenceKind.AUDIT:
            if not gate.larger_by or size <= self.drawn_size:
                return 0.0
            # The estimates pass, and at this size the bounds are as likely to follow as not.
            return float(
                np.interp(size / self.drawn_size / gate.larger_by, (0.5, 1, 1.5), (0, 0.5, 0.9))
            )
        drawn = [places(strata, size) for strata in self._strata.values()]
        totals = np.array(
            [sum(each.get(str(n), 0) for each in drawn) for n in range(len(self.inputs.points))]
        )
        judge_id = self.data.judge.id if self.data.judge else 0
        opened = (self.data.drawn.is_opened & (self.data.drawn.opened_by != judge_id)).sum()
        return self._chance(totals * max(1 - opened / max(totals.sum(), 1), 0))

    def _chance_on_blind_labels(self) -> float:
        if self.gate and self.gate.look and self.gate.evidence == EvidenceKind.BLIND:
            return 0.0
        return self._chance(self.blind.test_items_needed * self.expected.joint.sum(axis=(0, 1)))

    def _chance(self, drawn: np.ndarray) -> float:
        policy, (failed, verdicts) = self.policy, failure_counts(self.inputs.verdicts)
        if (
            drawn.sum() < policy.min_items
            or failed > policy.max_failed * verdicts
            or self.too_little_to_validate()
        ):
            return 0.0
        one_rater = not policy.needs_agreement
        people = None if one_rater else policy.human_alpha
        wanted = Thresholds(
            policy.min_each_class, policy.judge_alpha, policy.recall, people, policy.max_gap
        )
        return chance_of_validation(
            self.expected.joint, drawn.tolist(), wanted, tail=self._tail, one_rater=one_rater
        )

    @cached_property
    def _groups(self) -> int:
        return len(tally(self.inputs.group)[0])

    @cached_property
    def _tail(self) -> float:
        return look_tail(next_look(self.data.study))

    def _width_of_sample(self, size: int) -> float:
        items = len(self.inputs) / len(self.inputs.models)
        return self._width([(items, min(size, items), self.expected.joint.sum(axis=(1, 2)))])

    def _width_of_audit(self, size: int) -> float:
        """For a model with the mean of each stratum. Earlier labels are a stratum too."""
        models, joint = len(self._strata), self.expected.joint.sum(axis=1)
        names = {name for strata in self._strata.values() for name in strata} - {SEEN}
        sizes = {
            n: round(sum(each.get(n, 0) for each in self._strata.values()) / models) for n in names
        }
        sizes = {name: items for name, items in sizes.items() if items}
        if size >= sum(sizes.values()):
            return self._width_of_sample(self.largest)
        parts = [
            (
                sizes[name],
                drawn,
                joint[:, int(name)] if name != FAILED else joint[:, 1:].sum(axis=1),
            )
            for name, drawn in places(sizes, size).items()
        ]
        seen = len(self.inputs) / models - sum(sizes.values())
        return self._width(parts + [(seen, seen, joint.sum(axis=1))] * (seen >= 1))

    def _width(self, parts: list[tuple[float, float, np.ndarray]]) -> float:
        """Each part is a stratum's size, its labels, and the weights of the levels among them."""
        losses, rows = 1 - np.array(self.inputs.points) / 100, []
        for items, labels, levels in parts:
            shares = (
                levels / levels.sum() if levels.any() else np.full(len(levels), 1 / len(levels))
            )
            rows.append((items, labels, labels * shares @ losses, labels * shares @ losses**2))
        found = score_from_moments(Moments(*np.array(rows, np.float64).T), np.ones(len(rows)), 0.95)
        return found.high - found.low
