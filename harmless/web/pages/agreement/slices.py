"""Agreement by slice, with those flagged where the judge is clearly worse."""

from functools import partial

import streamlit as st

from db.i18n import _
from harmless.calibrate.agreement.by_slice import SliceFigures, slice_figures
from harmless.calibrate.agreement.examples import mistaken
from harmless.calibrate.agreement.report import RESAMPLES, AgreementReport
from harmless.calibrate.agreement.weak_spots import WeakSpot, weak_spots
from harmless.field_titles import slice_title
from harmless.number_format import with_interval
from harmless.snapshot.cache import figures_of
from harmless.snapshot.slices import STANDARD_FIELDS, slices_of
from harmless.snapshot.snapshot import Snapshot
from harmless.stats.arrays import Bools
from harmless.web.current_user import CurrentUser
from harmless.web.pages.agreement.details import point
from harmless.web.widgets.charts import Point, interval_chart
from harmless.web.widgets.item_dialog import open_cases
from harmless.web.widgets.item_view import tag_titles
from harmless.web.widgets.selectors import choose_slicing
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import escape_markdown
from judge.versions import Judge

_MOST_CHARTED = 40


def show_slices(user: CurrentUser, judge: Judge | None, report: AgreementReport) -> None:
    study, spots = user.study, report.weak_spots
    field = choose_slicing(study, STANDARD_FIELDS, "agreement-by")
    with computing():
        slices = figures_of(study, judge, ("slices", field), partial(slice_figures, by=field))
        if judge and field not in STANDARD_FIELDS:
            find = partial(weak_spots, also_by=field, resamples=RESAMPLES)
            spots = figures_of(study, judge, ("weak spots", field), find)
    if judge:
        _show_spots(judge, spots)
    flagged = {spot.value for spot in spots if spot.field == field}
    named = [
        ("⚠ " * (value in flagged) + _name(user, field, value), part)
        for value, part in slices.items()
    ]
    if len(named) <= _MOST_CHARTED:
        points = [each for name, part in named for each in _points(name, part)]
        interval_chart(points, _("Alpha"), top=1, threshold=study.gate.judge_alpha)
    st.dataframe([_row(name, part) for name, part in named], hide_index=True)
    st.caption(
        _(
            "Alpha is low wherever most items have the same level, even for a good judge. So a "
            "slice is flagged only if it has more mistakes than its labels would predict, "
            "after correcting for the number of slices."
        )
    )


def _show_spots(judge: Judge, spots: list[WeakSpot]) -> None:
    for spot in spots:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f":orange[:material/warning:] {escape_markdown(spot.text)}", width="stretch"
            )
            if st.button(_("See them"), key=f"spot-{judge.id}-{spot.field}-{spot.value}"):
                open_cases(
                    escape_markdown(spot.value or _("(empty)")), judge, partial(_mistakes_in, spot)
                )


def _mistakes_in(spot: WeakSpot, data: Snapshot) -> Bools:
    return mistaken(data) & slices_of(data, spot.field).get(spot.value, False)


def _name(user: CurrentUser, field: str, value: str) -> str:
    tags = tag_titles(user) if field == "tag" else {}
    return tags.get(value) or slice_title(field, value)


def _points(name: str, part: SliceFigures) -> list[Point]:
    alphas = {_("People against people"): part.people_alpha}
    if part.judge:
        alphas[_("Judge against people")] = part.judge.alpha
    return [point(name, series, alpha) for series, alpha in alphas.items()]


def _row(name: str, part: SliceFigures) -> dict[str, object]:
    row: dict[str, object] = {
        _("Slice"): name,
        _("Items"): part.people_alpha.n,
        _("People's alpha"): with_interval(part.people_alpha, 2),
    }
    if judge := part.judge:
        row |= {
            _("Judged"): judge.alpha.n,
            _("Failed"): judge.failed,
            _("Judge's alpha"): with_interval(judge.alpha, 2),
            _("Recall"): with_interval(judge.recall, 2),
            _("False alarm"): with_interval(judge.false_alarm, 2),
            _("Accuracy"): with_interval(judge.accuracy, 2),
        }
    return row
