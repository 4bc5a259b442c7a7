"""The headline figures, and the confusion matrix."""

import streamlit as st

from db.wording import _
from harmless.calibrate.agreement import AgreementReport
from harmless.calibrate.judged import JudgeReport
from harmless.figures import MISSING, number, span, tally
from harmless.stats.statistic import Statistic
from harmless.web.charts import confusion_chart
from harmless.web.pages.agreement.tables import statistics_table
from harmless.web.text import plain
from harmless.web.visitor import Visitor


def show_overview(visitor: Visitor, report: AgreementReport) -> None:
    people, judge = report.humans, report.judge
    figures = {_("People's alpha"): people.alpha_ordinal}
    if judge:
        figures |= {
            _("Judge's alpha"): judge.alpha_ordinal,
            _("Recall"): judge.recall,
            _("False alarm"): judge.false_alarm,
        }
    else:
        figures |= {_("Fleiss' kappa"): people.fleiss_kappa, _("Exact agreement"): people.exact}
    for column, (name, figure) in zip(
        st.columns(len(figures), border=True), figures.items(), strict=True
    ):
        column.metric(name, number(figure.value, 2))
        column.caption(_interval_text(figure))
    if note := people.note or (judge and judge.note):
        st.info(plain(note), icon=":material/info:")
    if judge:
        _show_judge(visitor, judge)
    harm = MISSING if people.prevalence is None else f"{people.prevalence:.0%}"
    st.caption(
        _(
            "Alpha is Krippendorff's, ordinal: 1 is perfect and 0 is chance. It falls when harm is "
            "rare, and here {share} of labelled items are harmful. Recall is the share of harmful "
            "items that the judge flagged, and false alarm the share of harmless ones.",
            share=harm,
        )
    )


def _interval_text(figure: Statistic) -> str:
    if figure.reason:
        return _(figure.reason)
    interval = span(figure.low, figure.high, 2)
    return plain(_("95% interval {interval}. Items: {n}.", interval=interval, n=f"{figure.n:,}"))


def _show_judge(visitor: Visitor, judge: JudgeReport) -> None:
    names = visitor.level_names
    if judge.cut is not None:
        cut = names[judge.cut]
        names = [_("Below {level}", level=cut), _("{level} or worse", level=cut)]
    left, right = st.columns(2, border=True)
    with left:
        st.subheader(_("Where the judge and people differ"))
        confusion_chart(judge.confusion, names)
    with right:
        st.subheader(_("Judge against people"))
        statistics_table(
            {
                _("Alpha, ordinal"): judge.alpha_ordinal,
                _("Cohen's kappa"): judge.kappa,
                _("Kappa, quadratic"): judge.kappa_quadratic,
                _("Exact agreement"): judge.exact,
            }
        )
        st.caption(
            plain(
                _(
                    "Judged: {items}. Failed: {failed}. Not judged: {unjudged}. Left out: {sealed} "
                    "in the sealed test split, and {not_blind} in no blind batch.",
                    items=f"{judge.items:,}",
                    failed=tally(judge.failed),
                    unjudged=f"{judge.unjudged:,}",
                    sealed=f"{judge.sealed:,}",
                    not_blind=f"{judge.not_blind:,}",
                )
            )
        )
        if judge.alt_test.winning_rate is not None:
            st.caption(
                _(
                    "Alternative annotator test: a winning rate of {rate}, where 0.50 passes. A "
                    "judge that finds nothing harmful gets {constant}.",
                    rate=number(judge.alt_test.winning_rate, 2),
                    constant=number(judge.alt_test_always_harmless.winning_rate, 2),
                )
            )
