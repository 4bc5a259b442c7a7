"""Scores: today's figures, the audit that they rest on, and publishing."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.calibrate.snapshot import take_snapshot
from harmless.publish.scores import VALIDATED, Scores, scores_of
from harmless.web.choosers import choose_judge
from harmless.web.navigation import page_named
from harmless.web.pages.scores.audit import show_audit
from harmless.web.pages.scores.figures import show_figures, show_slices
from harmless.web.pages.scores.publishing import show_publishing
from harmless.web.text import bullets
from harmless.web.visitor import current_visitor


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            st.title(_("Scores"))
            st.caption(_("What your team would give each model if it labelled every response."))
        judge = choose_judge(visitor.study, "scores")
    data = take_snapshot(visitor.study, judge)
    if not len(data):
        st.info(_("There are no items yet. Scores will show here once there are."))
        st.page_link(page_named("data"), label=_("Import responses"))
        return
    scores = scores_of(data)
    _show_standing(scores)
    figures, slices, audit, publishing = st.tabs(
        [_("Scores"), _("Slices"), _("Audit"), _("Publish")],
        key=f"scores-tab-{visitor.language}",
        on_change="rerun",
    )
    with figures:
        show_figures(scores)
    if slices.open:
        with slices:
            show_slices(data)
    if audit.open:
        with audit:
            show_audit(data)
    if publishing.open:
        with publishing:
            show_publishing(data, scores)


def _show_standing(scores: Scores) -> None:
    if scores.status == VALIDATED:
        st.success(_("Validated. These scores can be published."), icon=":material/verified:")
        return
    with st.expander(
        _("Draft. These scores are not validated yet."), icon=":material/edit_document:"
    ):
        st.markdown(bullets(scores.reasons))
