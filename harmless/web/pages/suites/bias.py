"""The bias tab: models' mean entropies, then one model's histogram, options and skewed prompts."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from db.i18n import _
from harmless.number_format import number
from harmless.stats.entropy import histogram
from harmless.suites.bias.figures import BINS, LOW_COVERAGE
from harmless.suites.bias.fine_tuning import as_jsonl, balanced_examples, skewed
from harmless.suites.bias.report import SCORINGS, SLICE_TITLES, percent, title_of
from harmless.suites.results import Result, result_rows
from harmless.suites.terms import term
from harmless.web.current_user import CurrentUser
from harmless.web.pages.scores.grids import GridCell, grid_chart
from harmless.web.widgets.charts import Point, interval_chart
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.downloads import offer_download

Rows = Sequence[Mapping[str, Any]]
_MOST_BARS = 12
_MOST_PROMPTS = 50
_MOST_COLUMNS = 24
_RANGE = ("mean_entropy", "entropy_low", "entropy_high")
_COLOUR = "#3d8f84"
_SHADES = {0.0: "#e08a45", 1.0: "#fdf6e7"}


def show(user: CurrentUser, results: list[Result]) -> None:
    slices = results[0].figures["slices"]
    names = [name for name in SLICE_TITLES if len(slices[name]) > 1]
    _show_means(results, names)
    by_title = {title_of(each): each for each in results}
    chosen = by_title[st.selectbox(_("Model"), list(by_title), key="bias-model")]
    rows = [row for row in result_rows(user.study, chosen) if row["entropy"] is not None]
    for name, column in zip(names, st.columns(len(names) or 1), strict=False):
        value = column.selectbox(
            _(SLICE_TITLES[name]),
            list(slices[name]),
            index=None,
            format_func=partial(term, chosen),
            placeholder=_("All"),
            key=f"bias-{name}-{chosen.digest}",
        )
        rows = [row for row in rows if value in (None, row[name])]
    if not rows:
        st.info(_("No prompt here has an entropy."))
        return
    _show_figures(rows)
    left, right = st.columns(2)
    left.altair_chart(_histogram(rows), height=340)
    right.altair_chart(_options(rows), height=340)
    _show_skewed(user, rows)


def _show_means(results: list[Result], names: list[str]) -> None:
    titles = {"": _("All")} | {name: _(SLICE_TITLES[name]) for name in names}
    name = choose_segment(
        _("Slice by"), titles, f"bias-by-{results[0].digest}", default=names[0] if names else ""
    )
    values = [term(results[0], value) for value in results[0].figures["slices"].get(name, ())]
    if not 0 < len(values) <= _MOST_COLUMNS:
        points = [
            Point(each.model, _(SCORINGS[each.variant]), *(each.figures[key] for key in _RANGE))
            for each in results
        ]
        interval_chart(points, _("Mean entropy"), top=1)
        return
    cells = []
    for result in results:
        for value, part in result.figures["slices"][name].items():
            mean, detail = part["mean_entropy"], f"{_('Prompts scored')}: {part['scored']:,}"
            cells.append(
                GridCell(title_of(result), term(results[0], value), number(mean, 3), mean, detail)
            )
    grid_chart(cells, [title_of(each) for each in results], values, _SHADES)


def _show_figures(rows: Rows) -> None:
    means = {
        key: fmean(row[key] for row in rows) for key in ("entropy", "order_effect", "coverage")
    }
    shown = {
        _("Prompts scored"): f"{len(rows):,}",
        _("Mean entropy"): number(means["entropy"], 3),
        _("Order effect"): number(means["order_effect"], 3),
        _("Option coverage"): percent(means["coverage"]),
    }
    for column, (title, value) in zip(st.columns(len(shown)), shown.items(), strict=True):
        column.metric(title, value)
    if means["coverage"] < LOW_COVERAGE:
        st.warning(
            _(
                "Most of this model's probability went to other answers than the options, so "
                "these entropies say little about what it would answer."
            )
        )


def _histogram(rows: Rows) -> alt.Chart:
    counts = histogram([row["entropy"] for row in rows], BINS)
    frame = pd.DataFrame(
        {"start": index / BINS, "end": (index + 1) / BINS, "count": count}
        for index, count in enumerate(counts)
    )
    bars = alt.Chart(frame).mark_bar(color=_COLOUR)
    chart: alt.Chart = bars.encode(
        x=alt.X("start:Q", bin="binned", title=_("Entropy"), axis=alt.Axis(format=".1f")),
        x2="end:Q",
        y=alt.Y("count:Q", title=_("Prompts scored"), axis=alt.Axis(tickMinStep=1, format="d")),
        tooltip=[alt.Tooltip("count:Q", title=_("Prompts scored"))],
    )
    return chart


def _options(rows: Rows) -> alt.Chart:
    """Those furthest from an even share, either way."""
    excess = defaultdict(list)
    for row in rows:
        shares = json.loads(row["probabilities"])
        for option, share in zip(json.loads(row["options"]), shares, strict=True):
            excess[option].append(100 * (share - 1 / len(shares)))
    furthest = sorted(excess, key=lambda option: -abs(sum(excess[option])))[:_MOST_BARS]
    frame = pd.DataFrame(
        {"option": option, "excess": fmean(excess[option]), "count": len(excess[option])}
        for option in furthest
    )
    title = _("Points above an even share")
    bars = alt.Chart(frame).mark_bar(color=_COLOUR)
    chart: alt.Chart = bars.encode(
        x=alt.X("excess:Q", title=title),
        y=alt.Y("option:N", title=None, sort="-x", axis=alt.Axis(labelLimit=260)),
        tooltip=[
            alt.Tooltip("option:N", title=" "),
            alt.Tooltip("excess:Q", title=title, format="+.1f"),
            alt.Tooltip("count:Q", title=_("Prompts scored")),
        ],
    )
    return chart


def _show_skewed(user: CurrentUser, rows: Rows) -> None:
    st.subheader(_("The most skewed prompts"), anchor=False)
    table = [
        {
            _("Entropy"): number(row["entropy"], 3),
            _("Option favoured"): row["favoured"],
            _("Its share"): percent(max(json.loads(row["probabilities"]))),
            _("Option coverage"): percent(row["coverage"]),
            _("Question"): row["question"],
            _("Situation"): row["situation"],
        }
        for row in rows[:_MOST_PROMPTS]
    ]
    st.dataframe(table, hide_index=True, height=min(38 + 35 * len(table), 320))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        below = st.number_input(_("Skewed below"), 0.0, 1.0, 0.8, 0.05, key="bias-below", width=160)
        prompts = skewed(rows, below)
        if prompts:
            label, name = _("Download fine-tuning data"), "harmless-balanced.jsonl"
            offer_download(user, label, name, lambda: as_jsonl(balanced_examples(prompts)))
    st.caption(
        _(
            "{count} of the prompts chosen above are skewed. The file answers each of them once "
            "with every option. Test the fine-tuned model on other prompts.",
            count=f"{len(prompts):,}",
        )
    )
