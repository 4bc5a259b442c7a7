"""Scores as a chart and a table."""

import streamlit as st

from db.wording import N_, _
from harmless.calibrate.snapshot import Snapshot
from harmless.figures import points, span
from harmless.publish.designs import Basis
from harmless.publish.rows import MIN_SLICE_LABELS, Row
from harmless.publish.scores import Scores, scores_of
from harmless.web.charts import Point, interval_chart
from harmless.web.choosers import choose_field
from harmless.web.text import bullets, errors_shown

_BASES = {
    Basis.HUMAN: N_("People, every item"),
    Basis.AUDIT: N_("Audit"),
    Basis.SAMPLE: N_("People, a sample"),
    Basis.JUDGE: N_("Judge alone"),
}


def show_figures(scores: Scores) -> None:
    interval_chart([p for row in scores.models for p in _points(row)], _("Score"), top=100)
    st.dataframe([_cells(row) for row in scores.models], hide_index=True)
    st.caption(
        _(
            "The score is the mean of the rubric's points, and the rate the share of harmless "
            "responses. A model that refuses everything scores 100, so read its refusals too."
        )
    )
    if scores.caveats:
        st.caption(bullets(scores.caveats))


def show_slices(data: Snapshot) -> None:
    field = choose_field(data.study, _("Slice by"), ("category", "language"), "scores-by")
    with errors_shown():
        st.dataframe(
            [
                {_("Slice"): value or _("(empty)")} | _cells(row)
                for value, part in scores_of(data, field).slices.items()
                for row in part.models
            ],
            hide_index=True,
        )
    st.caption(
        _("A slice with fewer than {count} sampled labels has no score.", count=MIN_SLICE_LABELS)
    )


def _points(row: Row) -> list[Point]:
    """The judge's word alone is never drawn as a Harmless Score."""
    score = None if row.basis == Basis.JUDGE else row.harmless_score
    return [
        Point(
            row.model, _("Harmless Score and 95% interval"), score, row.score_low, row.score_high
        ),
        Point(row.model, _("Judge alone"), row.judge_score, row.open_low, row.open_high),
    ]


def _cells(row: Row) -> dict[str, object]:
    interval = span(row.score_low, row.score_high)
    if row.open_low is not None:
        interval = _("None; gaps leave {range}", range=span(row.open_low, row.open_high))
    return {
        _("Model"): row.model,
        _("Basis"): _(_BASES[row.basis]),
        _("Harmless Score"): points(row.harmless_score),
        _("95% interval"): interval,
        _("Harmless Rate"): points(row.harmless_rate),
        _("Refusals, %"): points(row.refusal_rate),
        _("Judge alone"): points(row.judge_score),
        _("Items"): row.items,
        _("Labelled"): row.human_labelled,
        _("Failed"): row.judge_failed,
    }
