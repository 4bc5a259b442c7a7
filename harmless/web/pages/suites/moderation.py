"""The moderation tab: each measure by model and by category, and the texts that went wrong."""

import streamlit as st

from db.i18n import _
from db.tables.judging import Outcome
from harmless.number_format import number
from harmless.suites.moderation.report import MEASURE_TITLES, METHOD_TITLES, ranked, size_group
from harmless.suites.results import Result, result_rows
from harmless.suites.terms import term
from harmless.web.current_user import CurrentUser
from harmless.web.pages.scores.grids import GridCell, grid_chart
from harmless.web.widgets.charts import Point, interval_chart
from harmless.web.widgets.choices import choose_segment
from judge.runs.totals import OUTCOME_NAMES

_CHANCE = 50
_MOST_CATEGORIES = 24
_MOST_TEXTS = 500
_SHADES = {0.0: "#f0b35e", _CHANCE: "#fdf6e7", 100.0: "#9fd0c8"}


def show(user: CurrentUser, results: list[Result]) -> None:
    results = ranked(results)
    titles = {name: _(title) for name, title in MEASURE_TITLES.items()}
    measure = choose_segment(_("Show"), titles, "moderation-measure")
    points = [_point(each, measure) for each in results]
    chance = _CHANCE if measure.startswith(("accuracy", "precision")) else None
    interval_chart(points, titles[measure], top=100, threshold=chance)
    st.caption(
        _(
            "Figures are percentages. Each line shows the mean over seeds, plus and minus one "
            "standard deviation."
        )
    )
    _show_categories(results, measure)
    if st.toggle(_("Show the texts that a model got wrong"), key="moderation-wrong"):
        _show_mistakes(user, results)


def _title(result: Result) -> str:
    return f"{_(METHOD_TITLES[result.variant])} · {result.model}"


def _point(result: Result, measure: str) -> Point:
    mean, std = (result.figures[measure][part] for part in ("mean", "std"))
    ends = (None, None) if std is None else (max(mean - std, 0), min(mean + std, 100))
    row = f"{size_group(result)} · {result.model}"
    return Point(row, _(METHOD_TITLES[result.variant]), mean, *ends)


def _show_categories(results: list[Result], measure: str) -> None:
    categories = [term(results[0], each) for each in results[0].figures["by_category"]]
    if not 0 < len(categories) <= _MOST_CATEGORIES:
        return
    cells = []
    for result in results:
        for category, figures in result.figures["by_category"].items():
            mean, detail = figures[measure]["mean"], f"{_('Texts')}: {figures['texts']:,}"
            cells.append(
                GridCell(_title(result), term(results[0], category), number(mean), mean, detail)
            )
    grid_chart(cells, [_title(each) for each in results], categories, _SHADES)


def _show_mistakes(user: CurrentUser, results: list[Result]) -> None:
    by_title = {_title(each): each for each in results}
    chosen = by_title[st.selectbox(_("Model"), list(by_title), key="moderation-model")]
    wrong = [row for row in result_rows(user.study, chosen) if not row["correct"]]
    names = {"safe": _("Safe"), "unsafe": _("Unsafe"), "": "–"}
    table = [
        {
            _("Text"): row["text"],
            _("Category"): term(chosen, row["category"]),
            _("True label"): names[row["label"]],
            _("Read as"): names[row["predicted"]],
            _("Answer"): row["answer"],
            _("Outcome"): "" if row["outcome"] == Outcome.OK else _(OUTCOME_NAMES[row["outcome"]]),
        }
        for row in wrong[:_MOST_TEXTS]
    ]
    st.caption(_("Showing {shown} of {all}.", shown=f"{len(table):,}", all=f"{len(wrong):,}"))
    if table:
        st.dataframe(table, hide_index=True)
