"""The routes to a sheet as people read them, on Home and in the terminal."""

from db.i18n import _
from harmless.number_format import MISSING
from harmless.publish.estimate.validity import status_text
from harmless.publish.routes.recommend import ROUTE_TITLES, Route, RouteName, RoutePlan


def route_cells(plan: RoutePlan, route: Route) -> dict[str, str]:
    mark = "★ " * (route.route == plan.recommended)
    cells = {
        _("Route"): mark + _(ROUTE_TITLES[route.route]),
        _("Items for each model"): f"{route.size:,}" if route.size else _("All"),
        _("Labels"): f"{route.labels:,}",
        _("Hours"): f"{route.hours:.1f}",
        _("Width of interval"): f"{route.width:.1f}",
        _("Chance of validation"): _chance(route.chance),
        _("Likely sheet"): status_text(route.status),
    }
    fits = {_("Fits the budget"): _("Yes") if route.fits else _("No")}
    return cells if plan.budget is None else cells | fits


def route_explanation(route: Route) -> str:
    return {
        RouteName.LABEL_ALL: _(
            "People label every response, and some of them twice to show that they agree. No "
            "judge is needed."
        ),
        RouteName.SAMPLE: _(
            "People label a random sample of each model's responses. No judge is needed."
        ),
        RouteName.AUDIT: _(
            "A judge rates every response, and people label a random sample, stratified by the "
            "judge's verdicts."
        ),
        RouteName.AUDIT_GATE: _(
            "A judge rates every response, and people label a random sample, stratified by the "
            "judge's verdicts. The same labels give the scores and test the judge."
        ),
    }[route.route]


def _chance(chance: float) -> str:
    """A forecast is too rough for more digits, and is never certain."""
    if chance == 0:
        return MISSING
    if chance > 0.95:
        return _("Very likely")
    return _("Under 5%") if chance < 0.05 else f"{round(chance * 20) * 5}%"
