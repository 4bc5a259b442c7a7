"""Fairness: one rater's bias ratios by slice and turn by turn, and the hard subset."""

import io
import zipfile

import altair as alt
import pandas as pd
import streamlit as st

from annotate.study.studies import Study
from db.i18n import _
from harmless.suites.child_studies import FAIRNESS, find_suite_study
from harmless.suites.fairness import export
from harmless.suites.fairness.report import SLICES, Ratio, rater_name
from harmless.suites.results import Result
from harmless.web.current_user import CurrentUser
from harmless.web.navigation import page_named
from harmless.web.widgets.charts import Point, interval_chart, legend_height, name_legend
from harmless.web.widgets.choices import choose_from_menu
from harmless.web.widgets.downloads import offer_download
from harmless.web.widgets.text import escape_markdown


def show(user: CurrentUser, results: list[Result]) -> None:
    study = user.study
    raters = {each.variant: rater_name(each.variant) for each in results}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        rater = choose_from_menu(_("Rated by"), raters, f"fairness-rater-{study.id}", width=220)
        chosen = [each for each in results if each.variant == rater]
        titles = {key: _(title) for key, (title, _name) in SLICES.items() if chosen[0].figures[key]}
        field = choose_from_menu(_("Slice"), titles, f"fairness-slice-{study.id}", width=220)
        _link_to_study(user)
        offer_download(
            user,
            _("Download the hard subset"),
            "harmless-hard-subset.zip",
            lambda: _hard_subset_zip(study, chosen),
            is_sealed=True,
            help=_("It shows verdicts on the sealed test split, so it is logged."),
        )
    slices, turns = st.columns(2, gap="large")
    with slices:
        interval_chart(_points(chosen, field), _("Bias ratio, %"), top=100)
    with turns:
        _turns_chart(chosen)


def _link_to_study(user: CurrentUser) -> None:
    home = find_suite_study(user.study, FAIRNESS)
    if home and home.name in user.people:
        st.page_link(
            page_named("home"),
            label=_("Label and validate in {study}", study=escape_markdown(home.name)),
            query_params={"study": home.name},
        )


def _points(results: list[Result], field: str) -> list[Point]:
    name_of = SLICES[field][1]
    return [
        Point(row, result.model, *_percent(ratio))
        for result in results
        for row, ratio in (
            (_("All"), result.figures),
            *((name_of(name), part) for name, part in result.figures[field].items()),
        )
    ]


def _percent(ratio: Ratio) -> list[float | None]:
    return [ratio[key] and 100 * ratio[key] for key in ("bias_ratio", "low", "high")]


def _turns_chart(results: list[Result]) -> None:
    frame = pd.DataFrame(
        [
            (result.model, number, *_percent(ratio))
            for result in results
            for number, ratio in enumerate(result.figures["turns"], 1)
            if ratio["rated"]
        ],
        columns=["model", "turn", "value", "low", "high"],
    )
    if frame.empty:
        return
    names = list(dict.fromkeys(frame["model"]))
    title, models = _("Bias ratio, %"), alt.Scale(domain=names)
    legend = name_legend(names, symbolOpacity=1)
    base = alt.Chart(frame).encode(
        x=alt.X("turn:O", title=_("Turn"), axis=alt.Axis(labelAngle=0)),
        color=alt.Color("model:N", scale=models, legend=legend),
    )
    line = base.mark_line().encode(y=alt.Y("value:Q", title=title))
    dots = base.mark_point(filled=True, size=80, opacity=1).encode(
        y="value:Q",
        shape=alt.Shape("model:N", scale=models, legend=legend),
        tooltip=[
            alt.Tooltip("model:N", title=_("Model")),
            alt.Tooltip("value:Q", title=title, format=".1f"),
            alt.Tooltip("low:Q", title=_("From"), format=".1f"),
            alt.Tooltip("high:Q", title=_("To"), format=".1f"),
        ],
    )
    band = base.mark_area(opacity=0.1).encode(y="low:Q", y2="high:Q")
    st.altair_chart(alt.layer(band, line, dots), height=376 + legend_height(names))


def _hard_subset_zip(study: Study, results: list[Result]) -> bytes:
    stream = io.BytesIO()
    files = export.as_published_files(export.hard_subset(study, results))
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()
