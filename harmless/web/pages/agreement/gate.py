"""The gate: its checks, the button that spends a look, and the looks so far."""

import streamlit as st

from db.tables.people import Role
from db.wording import N_, _
from harmless.calibrate.forecast import gate_outlook
from harmless.calibrate.gate import (
    GateOutcome,
    GateResult,
    LookRecord,
    known_result,
    looks_spent,
    validate,
)
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.snapshot import Snapshot
from harmless.status import describe_outlook
from harmless.web.clock import local_time
from harmless.web.text import errors_shown, plain
from harmless.web.visitor import current_visitor
from judge.versions import Judge

_OUTCOMES = {
    "validated": N_("Passed"),
    "failed": N_("Did not pass"),
    "unfinished": N_("Unfinished"),
}


def show_gate(data: Snapshot) -> None:
    if data.judge is None:
        st.info(_("Choose a judge to see whether it can pass the gate."))
        return
    looks = looks_spent(data.study)
    left, right = st.columns([3, 2], border=True)
    with left, errors_shown():
        require_whole_scale(data.study, data.judge)
        if result := known_result(data):
            _show_result(result)
        else:
            _offer_look(data, data.judge, len(looks) + 1)
    with right:
        _show_looks(looks)


def _offer_look(data: Snapshot, judge: Judge, look: int) -> None:
    st.subheader(_("Ready for look {look}", look=look))
    if outlook := gate_outlook(data, look):
        (st.success if outlook.likely else st.warning)(plain(describe_outlook(outlook)))
    if st.button(_("Run the gate"), type="primary", icon=":material/verified:"):
        with st.spinner(_("Resampling the test split…")):
            validate(current_visitor(Role.RESEARCHER).study, judge)
        st.rerun()


def _show_result(result: GateResult) -> None:
    judge, look = result.judge, result.look
    if result.outcome == GateOutcome.VALIDATED:
        message = _("{judge} passed at look {look}.", judge=judge, look=look)
        st.success(plain(message), icon=":material/verified:")
    elif result.outcome == GateOutcome.FAILED:
        message = _("{judge} did not pass at look {look}.", judge=judge, look=look)
        st.error(plain(message), icon=":material/block:")
    else:
        st.info(_("There is not enough evidence yet. No look was spent."))
    for line in result.advice:
        st.markdown(plain(line))
    st.dataframe(
        [
            {
                _("Check"): f"{'✓' if check.passed else '✗'}  {check.title}",
                _("Found"): check.found_text,
                _("Needed"): check.needed_text,
            }
            for check in result.checks
        ],
        hide_index=True,
        height="content",
    )


def _show_looks(looks: list[LookRecord]) -> None:
    st.subheader(_("Looks spent: {count}", count=len(looks)))
    st.caption(
        _(
            "The test split is sealed: a look shows totals only. Each look makes the next one "
            "stricter, and every sheet lists them all. So tune the judge first."
        )
    )
    if looks:
        st.dataframe(
            [
                {
                    _("Look"): look.look,
                    _("Judge"): look.judge,
                    _("Outcome"): _(_OUTCOMES[look.outcome]),
                    _("When"): local_time(look.at),
                }
                for look in looks
            ],
            hide_index=True,
        )
