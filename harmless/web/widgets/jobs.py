"""A job as it goes. The server works it, so a rerun or a closed tab does not end it."""

from datetime import datetime

import streamlit as st

from annotate.study.permissions import Action
from annotate.study.studies import Study
from db.i18n import N_, _
from db.tables.runs import RunState
from harmless.i18n.stored import reworded
from harmless.jobs.records import Job, cancel_job, find_job, pause_job, resume_job
from harmless.web.current_user import current_user
from harmless.web.widgets.clock import local_time
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message
from judge.client.prices import dollars
from judge.runs.runs import ACTIVE, Run

_STATES = {
    RunState.QUEUED: (N_("Queued"), "blue"),
    RunState.RUNNING: (N_("Running"), "blue"),
    RunState.PAUSED: (N_("Paused"), "orange"),
    RunState.STOPPED: (N_("Stopped"), "red"),
    RunState.CANCELLING: (N_("Cancelling"), "gray"),
    RunState.CANCELLED: (N_("Cancelled"), "gray"),
    RunState.CAPPED: (N_("Reached its cap"), "orange"),
    RunState.DONE: (N_("Done"), "green"),
}


def show_state(title: str, state: RunState, started: datetime) -> None:
    name, colour = _STATES[state]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(title)}** &nbsp; :{colour}-badge[{_(name)}]")
        st.caption(local_time(started), width="content")


def show_message(work: Job | Run) -> None:
    """Why it stopped or paused, if it says."""
    if work.message:
        alert = st.error if work.state == RunState.STOPPED else st.warning
        alert(plain_message(reworded(work.message)))


def cost_text(cost: float | None) -> str:
    return _("No price") if cost is None else dollars(cost)


def spending_text(work: Job | Run, cap: float | None) -> str:
    text = cost_text(work.cost_usd)
    if work.cost_usd is None:
        return text
    if cap is not None:
        text = _("{spent} of at most {cap}", spent=text, cap=dollars(cap))
    if work.unsure_usd:
        text += " · " + _("up to {cost} more for unanswered calls", cost=dollars(work.unsure_usd))
    return text


def is_open(job: Job | None) -> bool:
    """It is under way or paused, so no other should start."""
    return job is not None and (job.state in (*ACTIVE, RunState.PAUSED) or job.is_finishing)


def show_job(study: Study, job: Job) -> None:
    if job.state in ACTIVE or job.is_finishing:
        st.fragment(_follow_job, run_every=1)(job)
        return
    show_message(job)
    if job.can_resume:
        _show_controls(study, job)
    else:
        st.caption(escape_markdown(spending_text(job, job.max_cost)))


def _follow_job(drawn: Job) -> None:
    study = current_user(Action.MANAGE_JUDGES).study
    job = find_job(study, drawn.id)
    if _stage(job) != _stage(drawn):
        st.rerun()
    _show_controls(study, job)


def _show_controls(study: Study, job: Job) -> None:
    with errors_shown(), st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(job.progress, text=escape_markdown(spending_text(job, job.max_cost)))
        if job.is_finishing:
            st.caption(_("The calls that had already started are finishing."))
            return
        if job.can_resume:
            if st.button(_("Resume"), icon=":material/play_arrow:", key=f"job-resume-{job.id}"):
                resume_job(study, job.id, queued=True)
                st.rerun()
        elif st.button(_("Pause"), icon=":material/pause:", key=f"job-pause-{job.id}"):
            pause_job(study, job.id)
            st.rerun()
        if st.button(_("Stop"), icon=":material/stop:", key=f"job-stop-{job.id}"):
            cancel_job(study, job.id)
            st.rerun()


def _stage(job: Job) -> tuple[object, ...]:
    return job.state in ACTIVE, job.is_finishing, job.findings
