"""Two versions on the same items."""

from functools import partial

import numpy as np
import streamlit as st

from annotate.study.studies import Study
from db.i18n import _
from harmless.calibrate.agreement.compare import (
    CHANGE_NAMES,
    Comparison,
    ComparisonOutcome,
    comparison_of,
)
from harmless.number_format import number, with_sign
from harmless.snapshot.cache import figures_of
from harmless.snapshot.open_items import evidence_text
from harmless.snapshot.snapshot import Snapshot
from harmless.stats.arrays import Bools
from harmless.web.current_user import CurrentUser
from harmless.web.pages.tune.diffs import show_diff
from harmless.web.pages.tune.unjudged import show_unjudged
from harmless.web.widgets.item_dialog import open_cases
from harmless.web.widgets.jobs import cost_text
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import escape_markdown
from judge.authoring.revise import diff_versions, parent_title
from judge.runs.totals import describe_failures
from judge.versions import Judge, list_judges

_COLOURS = {ComparisonOutcome.BETTER: "green", ComparisonOutcome.WORSE: "red"}


def compared(study: Study, first: Judge, second: Judge) -> Comparison:
    return figures_of(
        study, first, ("comparison", second.id), partial(comparison_of, second=second)
    )


def show_comparison(user: CurrentUser, judge: Judge) -> None:
    study = user.study
    others = {each.title: each for each in reversed(list_judges(study)) if each.id != judge.id}
    if not others:
        st.info(_("There is only one version so far. Save another, or add the baseline judge."))
        return
    titles, parent = list(others), parent_title(study, judge)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = st.selectbox(
            _("Against"),
            titles,
            titles.index(parent) if parent in others else 0,
            key=f"tune-against-{study.id}-{judge.id}",
            width=260,
        )
        headline = st.container()
    first = others[title]
    with st.container():
        show_unjudged(user, first)
        show_unjudged(user, judge)
    with computing():
        result = compared(study, first, judge)
    if ComparisonOutcome.WORSE in (result.alpha_change, result.recall_change):
        headline.warning(escape_markdown(result.summary))
    elif result.alpha_change == ComparisonOutcome.BETTER:
        headline.success(escape_markdown(result.summary))
    else:
        headline.info(escape_markdown(result.summary))
    _show_differences(result)
    left, right = st.columns(2, border=True)
    with left:
        _show_items(result, first, judge)
    with right:
        st.markdown(f"**{_('Changes')}**")
        show_diff(diff_versions(study, first, judge), 210)


def _show_differences(result: Comparison) -> None:
    a, b = result.first, result.second
    figures = {
        _("Alpha"): (a.alpha, b.alpha, result.alpha_difference, result.alpha_change),
        _("Recall"): (a.recall, b.recall, result.recall_difference, result.recall_change),
        _("False alarm"): (
            a.false_alarm,
            b.false_alarm,
            result.false_alarm_difference,
            result.false_alarm_change,
        ),
    }
    for column, (name, (old, new, difference, change)) in zip(
        st.columns(len(figures)), figures.items(), strict=True
    ):
        with column.container(border=True, gap=None):
            st.metric(name, f"{number(old, 2)} → {number(new, 2)}")
            badge = f":{_COLOURS.get(change, 'gray')}-badge[{_(CHANGE_NAMES[change])}]"
            st.markdown(f"{badge} {escape_markdown(with_sign(difference, 2))}")


def _show_items(result: Comparison, first: Judge, second: Judge) -> None:
    changed = (
        (_("Fixed: {count}", count=f"{result.fixed:,}"), result.fixed_items, "check_circle"),
        (_("Broken: {count}", count=f"{result.broken:,}"), result.broken_items, "error"),
    )
    with st.container(horizontal=True):
        for title, items, icon in changed:
            if st.button(title, icon=f":material/{icon}:", disabled=not items):
                open_cases(title, second, partial(_among, items), first)
    rows: list[dict[str, str | int]] = [
        {
            _("Version"): side.judge,
            _("Failed"): describe_failures(side.failed) or "0",
            _("Not asked"): side.unjudged,
            _("Cost of 1,000 items"): cost_text(side.usd_per_1000),
        }
        for side in (result.first, result.second)
    ]
    show_table(rows)
    counted = _(
        "Items with a level from both: {items}. Left out for sharing a prompt with an example: "
        "{examples}.",
        items=f"{result.items:,}",
        examples=f"{result.examples:,}",
    )
    st.caption(" ".join(filter(None, (counted, evidence_text(result.evidence), result.caution))))


def _among(items: list[int], data: Snapshot) -> Bools:
    return np.isin(data.item_ids, items)
