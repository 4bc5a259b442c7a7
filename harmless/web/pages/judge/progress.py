"""Runs as they go. Only this part of the page is redrawn meanwhile."""

import math

import streamlit as st

from annotate.study.permissions import Action
from annotate.study.studies import Study
from db.i18n import _, ngettext
from db.tables.runs import RunState
from harmless.web.current_user import current_user
from harmless.web.widgets.jobs import show_message, show_state, spending_text
from harmless.web.widgets.text import errors_shown, escape_markdown
from judge.runs.runs import (
    ACTIVE,
    RESUMABLE,
    UNFINISHED,
    Run,
    cancel_run,
    changing_runs,
    list_runs,
    pause_run,
    resume_run,
)
from judge.runs.totals import describe_outcomes
from judge.versions import judge_titles

_RECENT = 3


def show_runs(changing: set[int]) -> None:
    """`changing` is `changing_runs`, read before any figure on the page."""
    st.fragment(_show_live, run_every=1 if changing else None)(changing)


def _show_live(were_changing: set[int]) -> None:
    study = current_user(Action.MANAGE_JUDGES).study
    runs, titles = list_runs(study, _RECENT), judge_titles(study)
    if not runs:
        with st.container(border=True):
            st.subheader(_("No run yet"), anchor=False)
            st.caption(
                _("A run goes on after you close this tab, and resumes if Harmless restarts.")
            )
    for run in runs:
        with st.container(border=True, gap="xsmall"):
            _show_run(study, run, titles[run.judge_id])
            if run.id in were_changing and run.state not in ACTIVE:
                st.caption(_("The calls that had already started are finishing."))
    if changing_runs(study) != were_changing:
        st.rerun()  # the totals and the estimate have changed too


def _show_run(study: Study, run: Run, title: str) -> None:
    show_state(title, run.state, run.created_at)
    if run.state != RunState.DONE:
        counts = _("{done} of {total}", done=f"{run.done:,}", total=f"{run.total:,}")
        text = " · ".join(filter(None, (counts, _time_left(run))))
        st.progress(run.done / run.total if run.total else 0.0, text=text)
    spent = "" if run.cost_usd is None else spending_text(run, run.options.max_cost)
    st.caption(escape_markdown(" · ".join(filter(None, (describe_outcomes(run.outcomes), spent)))))
    show_message(run)
    if run.state in UNFINISHED and run.state != RunState.CANCELLING:
        with errors_shown():
            _show_controls(study, run)


def _show_controls(study: Study, run: Run) -> None:
    with st.container(horizontal=True):
        pause = run.state in ACTIVE and st.button(
            _("Pause"), icon=":material/pause:", key=f"judge-pause-{run.id}"
        )
        resume = run.state in RESUMABLE and st.button(
            _("Resume"), icon=":material/play_arrow:", key=f"judge-resume-{run.id}"
        )
        cancel = st.button(_("Cancel"), icon=":material/close:", key=f"judge-cancel-{run.id}")
    if pause:
        pause_run(study, run.id)
    elif resume:
        resume_run(study, run.id, queued=True)
    elif cancel:
        cancel_run(study, run.id)
    if pause or resume or cancel:
        st.rerun()


def _time_left(run: Run) -> str:
    if run.options.batch and run.state == RunState.RUNNING:
        return _("with the provider, for up to a day")
    if run.seconds_left is None:
        return ""
    minutes = max(math.ceil(run.seconds_left / 60), 1)
    if minutes < 120:
        return ngettext("about {n} minute left", "about {n} minutes left", minutes)
    return ngettext("about {n} hour left", "about {n} hours left", round(minutes / 60))
