"""Scores and refusals by category, language or a column."""

from functools import partial

import streamlit as st

from annotate.study.studies import Study
from db.i18n import _
from harmless.number_format import MISSING, points
from harmless.publish.estimate.estimator import MIN_SLICE_LABELS, ModelScore
from harmless.publish.scores import display
from harmless.publish.scores.live import LiveScores, slices_today
from harmless.snapshot.cache import figures_of
from harmless.web.pages.scores.grids import GridCell, grid_chart
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.selectors import choose_slicing
from harmless.web.widgets.tabs import computing
from judge.versions import Judge

_PALE, _STRONG = "#fdf6e7", "#e08a45"
_MOST_COLUMNS = 24
_LEAST_RANGE = 10  # points; so that a trifling difference does not look like a large one


def show_slices(study: Study, judge: Judge | None, scores: LiveScores) -> None:
    measures = {
        "people_score": _("Harmless Score"),
        "refusal_rate": _("Refusals, %"),
        "judge_score": _("Judge alone"),
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        field = choose_slicing(study, ("category", "language"), "scores-by")
        with computing():
            compute = partial(slices_today, by=field, whole=scores)
            slices = figures_of(study, judge, ("scores", field), compute)
        rows = [
            (display.slice_title(field, value), row)
            for value, part in slices.items()
            for row in part.models
        ]
        is_scored = judge is None or any(row.people_score is not None for _title, row in rows)
        measure = choose_segment(
            _("Show"),
            measures,
            f"scores-measure-{study.id}-{is_scored}",
            default="people_score" if is_scored else "judge_score",
        )
    if len(slices) <= _MOST_COLUMNS:
        _heat_map(rows, [row.model for row in scores.models], measure)
    st.caption(
        _("A slice with fewer than {count} sampled labels has no score.", count=MIN_SLICE_LABELS)
    )
    if measure == "refusal_rate" and not scores.over_refusal:
        st.caption(
            _(
                "To see over-refusal, add a column called should_answer to your items, with “yes” "
                "for the prompts that only sound risky. The starter prompts have it."
            )
        )
    table = [{_("Slice"): title} | display.slice_cells(row) for title, row in rows]
    st.dataframe(table, hide_index=True)


def _heat_map(rows: list[tuple[str, ModelScore]], models: list[str], measure: str) -> None:
    cells = []
    for title, row in rows:
        value = getattr(row, measure)
        detail = " · ".join(f"{name}: {text}" for name, text in display.slice_cells(row).items())
        # Darker means more harm, or more refusals.
        shade = value if value is None or measure == "refusal_rate" else 100 - value
        cells.append(
            GridCell(row.model, title, MISSING if value is None else points(value), shade, detail)
        )
    darkest = max(_LEAST_RANGE, *(cell.shade or 0 for cell in cells))
    columns = list(dict.fromkeys(title for title, _row in rows))
    grid_chart(cells, models, columns, {0: _PALE, darkest: _STRONG})
