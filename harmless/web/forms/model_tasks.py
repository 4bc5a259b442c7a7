"""Running `collect` or a suite from a page: the estimate, the start, and the jobs so far."""

from collections.abc import Callable, Sequence

import streamlit as st

from annotate.study.permissions import Action
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.runs import RunState
from harmless.i18n.stored import reworded
from harmless.jobs.kinds import COLLECT
from harmless.jobs.records import Job, list_jobs
from harmless.suites.ask.options import AskOptions
from harmless.suites.run import ModelTask, TaskPlan, outcome_of
from harmless.web.current_user import current_user
from harmless.web.widgets.jobs import cost_text, is_open, show_job, show_state
from harmless.web.widgets.session import kept_in_session
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message
from judge.client.prices import list_prices
from judge.runs.runs import UNFINISHED

ReadTask = Callable[[AskOptions], tuple[ModelTask, list[str]]]
_Planned = tuple[ModelTask, TaskPlan, list[str]]
_RECENT = 8


def offer_start(
    study: Study, kind: str, models: Sequence[AskOptions], inputs: object, read: ReadTask
) -> None:
    """Show each model's estimate, and a button that starts them all.

    `inputs` stands for all that `read` depends on besides the model.
    """
    jobs = _jobs(study, kind)
    busy = {job.options["title"].rpartition(": ")[0] for job in jobs if is_open(job)}
    if waiting := [each.title for each in models if each.title in busy]:
        text = _("These models have an unfinished job below: {models}.", models=", ".join(waiting))
        st.caption(escape_markdown(text))
    if not (models := [each for each in models if each.title not in busy]):
        return
    asked = (inputs, models, list_prices(study.db), [(job.id, is_open(job)) for job in jobs])
    with computing():
        planned = kept_in_session(
            f"planned-{study.id}-{kind}", asked, lambda: [_plan(study, read, m) for m in models]
        )
    if isinstance(planned, UserError):
        st.error(plain_message(str(planned)))
        return
    for warning in dict.fromkeys(text for _task, _plan, found in planned for text in found):
        st.warning(plain_message(warning), icon=":material/warning:")
    show_table([_estimate_cells(task, plan) for task, plan, _warnings in planned])
    # Named after the jobs so far, so that a second click starts nothing.
    key = f"start-{study.id}-{kind}-{jobs[0].id if jobs else 0}"
    if st.button(_("Start"), type="primary", icon=":material/play_arrow:", key=key):
        with errors_shown():
            current_user(Action.MANAGE_JUDGES)
            # Read again, since the study may have changed after the estimate.
            for task, _plan_now, _warnings in [_plan(study, read, each) for each in models]:
                if task.cases:
                    task.start(study, queued=True)
            st.rerun()


def _plan(study: Study, read: ReadTask, options: AskOptions) -> _Planned:
    task, warnings = read(options)
    return task, task.plan(study), warnings


def _estimate_cells(task: ModelTask, plan: TaskPlan) -> dict[str, str | int]:
    estimate = plan.estimate
    cells: dict[str, str | int] = {
        _("Model"): task.options.title,
        _("Requests to send"): estimate.requests,
        _("Tokens, about"): estimate.prompt_tokens + estimate.completion_tokens,
        _("Estimated cost"): cost_text(estimate.cost_usd),
    }
    if plan.judge_estimate:
        cells[_("The judge's estimated cost")] = cost_text(plan.judge_estimate.cost_usd)
    return cells


def _jobs(study: Study, kind: str) -> list[Job]:
    return [job for job in list_jobs(study) if job.kind == kind]


def has_unfinished_jobs(study: Study, kind: str) -> bool:
    return any(job.state in UNFINISHED for job in _jobs(study, kind))


def show_jobs(study: Study, kind: str, *, with_done: bool = True) -> None:
    """The unfinished jobs and the latest ones."""
    for place, job in enumerate(_jobs(study, kind)):
        is_recent = place < _RECENT and (with_done or (job.state != RunState.DONE and not place))
        if is_recent or job.state in UNFINISHED:
            with st.container(border=True, gap="xsmall"):
                show_state(job.options["title"], job.state, job.created_at)
                show_job(study, job)
                _show_outcome(job)


def _show_outcome(job: Job) -> None:
    outcome = outcome_of(job)
    if job.kind == COLLECT and outcome.added + outcome.unchanged:
        st.caption(
            _(
                "New responses: {added}. Already in the study: {unchanged}.",
                added=f"{outcome.added:,}",
                unchanged=f"{outcome.unchanged:,}",
            )
        )
    if job.state == RunState.CAPPED:
        st.caption(_("To go on, start this model again. Stored answers are not paid for twice."))
    for warning in outcome.warnings:
        st.warning(plain_message(reworded(warning)), icon=":material/warning:")
