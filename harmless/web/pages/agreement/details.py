"""Agreement among people in full, and agreement by slice."""

import streamlit as st

from db.wording import _
from harmless.calibrate.agreement import Slice, agreement_of
from harmless.calibrate.people import PeopleReport
from harmless.calibrate.snapshot import Snapshot
from harmless.figures import with_interval
from harmless.web.charts import Point, interval_chart
from harmless.web.choosers import choose_field
from harmless.web.pages.agreement.tables import statistics_table
from harmless.web.text import errors_shown
from harmless.web.visitor import Visitor

_MOST_SLICES_CHARTED = 40


def show_people(visitor: Visitor, people: PeopleReport) -> None:
    if not people.items:
        st.info(_("No two people have labelled the same item yet, so there is nothing to compare."))
        return
    left, right = st.columns(2, border=True)
    with left:
        st.subheader(_("All annotators"))
        statistics_table(
            {
                _("Alpha, ordinal"): people.alpha_ordinal,
                _("Alpha, nominal"): people.alpha_nominal,
                _("Alpha, interval"): people.alpha_interval,
                _("Fleiss' kappa"): people.fleiss_kappa,
                _("Gwet's AC2"): people.ac2,
                _("Exact agreement"): people.exact,
            }
        )
        st.subheader(_("Cohen's kappa for each pair"))
        statistics_table({f"{pair.a} · {pair.b}": pair.kappa for pair in people.pairs}, _("Pair"))
    with right:
        st.subheader(_("Alpha for each tag"))
        points = []
        for tag in visitor.study.rubric.tags:
            alpha, name = people.tags[tag.key].alpha, tag.title(chinese=visitor.reads_chinese)
            points.append(Point(name, _("People"), alpha.value, alpha.low, alpha.high))
        interval_chart(points, _("Alpha"), top=1)
        st.caption(_("A tag that nobody has used has no alpha."))


def show_slices(data: Snapshot) -> None:
    standard = ("model", "category", "language", "tag")
    field = choose_field(data.study, _("Slice by"), standard, "agreement-by")
    with errors_shown():
        with st.spinner(_("Computing the intervals…")):
            slices = agreement_of(data, field).slices
        named = {value or _("(empty)"): part for value, part in slices.items()}
        if len(named) <= _MOST_SLICES_CHARTED:
            points = [point for name, part in named.items() for point in _points(name, part)]
            interval_chart(points, _("Alpha"), top=1, threshold=data.study.gate.judge_alpha)
        st.dataframe([_row(name, part) for name, part in named.items()], hide_index=True)


def _points(name: str, part: Slice) -> list[Point]:
    alphas = {_("People against people"): part.humans.alpha_ordinal}
    if part.judge:
        alphas[_("Judge against people")] = part.judge.alpha_ordinal
    return [Point(name, series, a.value, a.low, a.high) for series, a in alphas.items()]


def _row(name: str, part: Slice) -> dict[str, object]:
    row: dict[str, object] = {
        _("Slice"): name,
        _("Items"): part.humans.items,
        _("People's alpha"): with_interval(part.humans.alpha_ordinal),
    }
    if judge := part.judge:
        row |= {
            _("Judged"): judge.items,
            _("Failed"): sum(judge.failed.values()),
            _("Judge's alpha"): with_interval(judge.alpha_ordinal),
            _("Recall"): with_interval(judge.recall),
        }
    return row
