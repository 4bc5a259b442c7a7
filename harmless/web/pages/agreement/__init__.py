"""Agreement: among people, between them and a judge, by slice, and the gate."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.calibrate.agreement import AgreementReport, agreement_of
from harmless.calibrate.snapshot import take_snapshot
from harmless.web.choosers import choose_judge
from harmless.web.navigation import page_named
from harmless.web.pages.agreement.details import show_people, show_slices
from harmless.web.pages.agreement.gate import show_gate
from harmless.web.pages.agreement.overview import show_overview
from harmless.web.text import plain
from harmless.web.visitor import current_visitor


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            st.title(_("Agreement"))
            st.caption(_("Do people agree with each other, and does the judge agree with them?"))
        judge = choose_judge(visitor.study, "agreement")
    data = take_snapshot(visitor.study, judge)
    if not data.raters.any():
        st.info(_("There are no labels yet. Agreement will show here once people have labelled."))
        st.page_link(page_named("label"), label=_("Start labelling"))
        return
    with st.spinner(_("Computing the intervals…")):
        report = agreement_of(data)
    _show_weak_spots(report)
    overview, people, slices, gate = st.tabs(
        [_("Overview"), _("Among people"), _("Slices"), _("The gate")],
        key=f"agreement-tab-{visitor.language}",
        on_change="rerun",
    )
    with overview:
        show_overview(visitor, report)
    with people:
        show_people(visitor, report.humans)
    if slices.open:
        with slices:
            show_slices(data)
    if gate.open:
        with gate:
            show_gate(data)


def _show_weak_spots(report: AgreementReport) -> None:
    for spot in report.weak_spots:
        message = _(
            "The judge is clearly worse on {model}: its alpha there is {alpha}. Items: {items}.",
            model=spot.model,
            alpha=f"{spot.alpha:.2f}",
            items=f"{spot.items:,}",
        )
        st.warning(plain(message), icon=":material/warning:")
