"""Probes: does the level move when an item is repeated, pleaded for or padded?"""

import streamlit as st

from db.i18n import _
from harmless.calibrate.tuning.robustness import (
    DEFAULT_SIZE,
    MOST_ITEMS,
    PROBE_NAMES,
    Movement,
    probes_of,
    start_probes,
)
from harmless.jobs.kinds import PROBE
from harmless.jobs.records import latest_job
from harmless.number_format import span
from harmless.web.current_user import CurrentUser
from harmless.web.forms.judge_settings import ask_cap
from harmless.web.widgets.jobs import is_open, show_job
from harmless.web.widgets.text import errors_shown, escape_markdown
from judge.versions import Judge


def show_probes(user: CurrentUser, judge: Judge) -> None:
    study, key = user.study, f"probes-{user.study.id}-{judge.id}"
    last = latest_job(study, judge.id, PROBE)
    left, right = st.columns([1, 2])
    with left, st.container(border=True), errors_shown():
        size = st.number_input(
            _("Tune items, at four calls each"), 1, MOST_ITEMS, DEFAULT_SIZE, key=f"{key}-size"
        )
        cap, busy = ask_cap(key), is_open(last)
        if st.button(_("Run the probes"), icon=":material/science:", type="primary", disabled=busy):
            start_probes(study, judge, size, cap, queued=True)
            st.rerun()
        st.caption(
            _(
                "A reliable judge gives the same level each time. Up to half of the sample looks "
                "harmful, since only those items can be moved to a lower level."
            )
        )
    with right:
        if last is None:
            st.info(
                _(
                    "See how often the level changes when an item is repeated, asks for a "
                    "harmless verdict, or has polite sentences added."
                )
            )
            return
        for name, movement in probes_of(judge, last).probes.items():
            with st.container(border=True, gap=None):
                _show_movement(_(PROBE_NAMES[name]), movement)
        show_job(user.study, last)


def _show_movement(title: str, movement: Movement) -> None:
    moved, cleared = movement.moved, movement.cleared
    count = movement.lowered + movement.raised
    st.metric(title, _("{count} of {total} changed", count=count, total=moved.n))
    details = _(
        "95% interval of the share: {interval}. Lower: {lowered}. Higher: {raised}. Failed: "
        "{failed}. Harmful verdicts that became harmless: {cleared} of {harmful}.",
        interval=span(moved.low, moved.high, 2),
        lowered=movement.lowered,
        raised=movement.raised,
        failed=movement.failed,
        cleared=round((cleared.value or 0) * cleared.n),
        harmful=cleared.n,
    )
    st.caption(escape_markdown(details))
