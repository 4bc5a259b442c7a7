"""What the Judge and Tune pages ask before they take a judge's name or start a second run."""

from collections.abc import Callable

import streamlit as st

from annotate.study.studies import Study
from db.i18n import _
from harmless.web.widgets.confirm import confirm
from judge.client.prices import dollars
from judge.runs.runs import (
    RESUMABLE,
    Run,
    RunOptions,
    cancel_run,
    check_runnable,
    list_runs,
    resume_run,
    start_run,
    unfinished_runs,
)
from judge.versions import Judge, checked_judge_name, list_judges


def add_under_name(study: Study, name: str, add: Callable[[], object]) -> None:
    """Call `add`, after asking if the name is a judge's already."""
    name = checked_judge_name(name)
    taken = [judge for judge in list_judges(study) if judge.name == name]
    if not taken:
        add()
        return
    following = f"{name}@{taken[-1].version + 1}"
    consequence = _(
        "This would become {following}, and the name “{name}” would then mean it instead of "
        "{latest}. To keep them apart, go back and give another name.",
        following=following,
        name=name,
        latest=taken[-1].title,
    )
    question = _("There is already a judge called “{name}”", name=name)
    confirm(question, consequence, {_("Save as {title}", title=following): add})


def last_run(study: Study, judge: Judge) -> Run | None:
    return next((run for run in list_runs(study) if run.judge_id == judge.id), None)


def start_or_offer_to_resume(study: Study, judge: Judge, options: RunOptions) -> None:
    """A second run would not keep to the cap of the first."""
    runs = unfinished_runs(study, judge)
    if not runs or any(run.options.is_same_work(options) for run in runs):
        start_run(study, judge, options, queued=True)
        st.rerun()

    def start_afresh() -> None:
        check_runnable(study, judge, options)
        for run in runs:
            cancel_run(study, run.id)
        start_run(study, judge, options, queued=True)

    last, cap = runs[0], options.max_cost
    go_on = _("Resume that run") if last.state in RESUMABLE else _("Let that run go on")
    replace_it = (
        _("Cancel it and start a run with no cap")
        if cap is None
        else _("Cancel it and start a run of at most {cap}", cap=dollars(cap))
    )
    confirm(
        _("{title} has an unfinished run", title=judge.title),
        _describe(last),
        {go_on: lambda: resume_run(study, last.id, queued=True), replace_it: start_afresh},
    )


def _describe(run: Run) -> str:
    done = _(
        "It has done {done} of {total} items, and their verdicts are kept either way.",
        done=f"{run.done:,}",
        total=f"{run.total:,}",
    )
    if run.options.max_cost is None:
        return f"{done} {_('It has no cap.')}"
    spent, cap = dollars(run.cost_usd or 0), dollars(run.options.max_cost)
    return f"{done} " + _("It has spent {spent} of its cap of {cap}.", spent=spent, cap=cap)
