"""The ways from a study to a sheet, each with its cost in labels, and the one to take."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from annotate.queue.batches import list_batches
from db.errors import UserError
from db.i18n import N_, _
from harmless.calibrate.gate.forecast import label_forecast, seconds_a_label
from harmless.calibrate.gate.validate import known_result
from harmless.publish.estimate.audit_sampling import DEFAULT_SIZE
from harmless.publish.estimate.sample_design import designs
from harmless.publish.estimate.study_inputs import score_inputs
from harmless.publish.estimate.validity import AUDITED, DRAFT, VALIDATED
from harmless.publish.routes.costs import Cost, RouteCosts
from harmless.snapshot.binary_scale import require_whole_scale
from harmless.snapshot.snapshot import Snapshot

LIKELY = 0.75
SMALLEST_SIZE = 30  # items a model; with fewer, an interval says little
# With no budget, a validated sheet is worth this many labels, or this many times an audited one's.
WORTH_LABELS, WORTH_TIMES = 3000, 3
_LARGER = (1, 1.5, 2, 3, 4)  # times the usual size, tried in turn for a likely pass


class RouteName(StrEnum):
    LABEL_ALL = "label_all"
    SAMPLE = "sample"
    AUDIT = "audit"
    AUDIT_GATE = "audit_gate"


ROUTE_TITLES = {
    RouteName.LABEL_ALL: N_("Label everything"),
    RouteName.SAMPLE: N_("A plain sample"),
    RouteName.AUDIT: N_("An audit"),
    RouteName.AUDIT_GATE: N_("An audit with the gate"),
}


@dataclass(frozen=True)
class Route:
    route: RouteName
    labels: int  # all that are still to come, with any pilot and second labels
    fits: bool  # the budget, if there is one
    hours: float
    width: float  # of a typical model's 95% interval, in points
    chance: float  # of a validated sheet
    status: str  # the likely one
    size: int | None  # items for each model; none for all
    pairs: int  # of those labels, the second ones that a blind batch adds for people's agreement


@dataclass(frozen=True)
class RoutePlan:
    recommended: RouteName
    routes: list[Route]
    budget: int | None
    harm: float
    assumptions: str
    warnings: list[str]

    def route(self, name: RouteName) -> Route:
        return next(each for each in self.routes if each.route == name)


def plan_routes(data: Snapshot, budget: int | None = None, harm: float | None = None) -> RoutePlan:
    """With a budget, each route is as large as fits. `harm` replaces the study's own estimate."""
    if not len(data):
        raise UserError(_("The study has no items to plan for. Import some first."))
    if harm is not None and not 0 <= harm <= 1:
        raise UserError(
            _("The share of harmful responses must be from 0 to 1, such as 0.1 for 10%.")
        )
    if data.judge:
        require_whole_scale(data.study, data.judge)
    inputs, gate = score_inputs(data), known_result(data) if data.judge else None
    batches, blind = list_batches(data.study), label_forecast(data)
    return routes_of(RouteCosts(data, inputs, designs(inputs), gate, batches, blind, budget, harm))


def routes_of(costs: RouteCosts, begun: RouteName | None = None) -> RoutePlan:
    """A route that has been `begun` is the recommended one, at the size at which it was drawn."""
    data, budget, expected = costs.data, costs.budget, costs.expected
    seconds, too_little = seconds_a_label(data), costs.too_little_to_validate()

    def route(name: RouteName, cost: Cost) -> Route:
        chance = cost.chance()
        is_validated = chance >= LIKELY or name == RouteName.LABEL_ALL
        status = VALIDATED if is_validated else AUDITED
        return Route(
            route=name,
            labels=cost.labels,
            fits=cost.is_possible and (budget is None or cost.labels <= budget),
            hours=cost.labels * seconds / 3600,
            width=cost.width(),
            chance=chance,
            status=status if cost.is_possible and not costs.people_disagree else DRAFT,
            size=cost.size,
            pairs=cost.pairs,
        )

    routes = [
        route(RouteName.LABEL_ALL, costs.label_all()),
        route(RouteName.SAMPLE, _sized(costs, costs.sample, DEFAULT_SIZE)),
        route(RouteName.AUDIT, _sized(costs, costs.audit, costs.drawn_size or DEFAULT_SIZE)),
        route(RouteName.AUDIT_GATE, _gate_sized(costs, is_drawn=begun == RouteName.AUDIT_GATE)),
    ]
    warnings = [too_little] if too_little else []
    if costs.people_disagree:
        warnings.append(
            _("People do not agree enough yet. Until they do, every route gives a draft.")
        )
    # Second labels for the gate are wasted where no judge could pass it.
    useful = [
        r
        for r in routes
        if not (too_little and r.route == RouteName.AUDIT_GATE and not data.gate_audits)
    ]
    chosen = next((each for each in routes if each.route == begun), None) or _recommended(
        useful, budget
    )
    if not chosen.fits and budget is not None:
        warnings.append(_("No route fits this budget. The cheapest is recommended."))
    return RoutePlan(chosen.route, routes, budget, expected.harm, expected.text, warnings)


def _recommended(routes: list[Route], budget: int | None) -> Route:
    """Of equals, the earlier is the simpler."""
    fitting = [each for each in routes if each.fits]
    if not fitting:
        return min(routes, key=lambda each: (each.status == DRAFT, each.labels))
    validated = [each for each in fitting if each.status == VALIDATED]
    if budget is not None:
        return min(validated or fitting, key=lambda each: (round(each.width, 2), each.labels))
    cheapest = min(fitting, key=lambda each: (each.labels, round(each.width, 2)))
    worth = max(WORTH_LABELS, WORTH_TIMES * cheapest.labels)
    return min(
        (each for each in validated if each.labels <= worth),
        key=lambda each: each.labels,
        default=cheapest,
    )


def _sized(costs: RouteCosts, cost_at: Callable[[int], Cost], usual: int) -> Cost:
    budget = costs.budget
    if budget is None:
        return cost_at(usual)
    least = min(SMALLEST_SIZE, costs.largest)
    most = min(costs.largest, max(budget + len(costs.inputs.labelled), least))
    fitting = bisect_right(range(least, most + 1), budget, key=lambda size: cost_at(size).labels)
    return cost_at(least + max(fitting - 1, 0))


def _gate_sized(costs: RouteCosts, *, is_drawn: bool) -> Cost:
    budget, usual = costs.budget, costs.audit_gate(costs.usual_gate_size())
    if not usual.is_possible or usual.size is None or is_drawn:
        return usual
    if budget is not None:
        largest = _sized(costs, costs.audit_gate, usual.size)
        # Below its usual size it is worth its second labels only if it is likely to pass.
        is_worth_it = largest.labels <= budget and largest.chance() >= LIKELY
        return largest if is_worth_it or usual.labels <= budget else usual
    sizes = dict.fromkeys(min(round(usual.size * times), costs.largest) for times in _LARGER)
    larger = (usual if size == usual.size else costs.audit_gate(size) for size in sizes)
    return next((each for each in larger if each.chance() >= LIKELY), usual)
