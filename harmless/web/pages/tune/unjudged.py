"""The run on the labelled tune items, which tuning and comparing need."""

import numpy as np
import streamlit as st

from annotate.study.permissions import Action
from db.i18n import _, ngettext
from db.tables.items import Split
from db.tables.judging import Outcome
from db.tables.runs import RunState
from harmless.calibrate.agreement.examples import read_cases
from harmless.i18n.stored import reworded
from harmless.snapshot.cache import figures_of
from harmless.snapshot.run_estimate import quick_estimate
from harmless.snapshot.snapshot import Snapshot
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.widgets.judge_actions import last_run, start_or_offer_to_resume
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message
from judge.client.prices import dollars
from judge.runs.runs import RunOptions, changing_runs, find_run
from judge.versions import Judge

LABELLED_TUNE_ITEMS = RunOptions(split=Split.TUNE.value, labelled=True)


def show_unjudged(user: CurrentUser, judge: Judge) -> None:
    """Offer the run on the labelled tune items that have no verdict, or follow it."""
    study = user.study
    run = last_run(study, judge)
    if run and run.id in changing_runs(study):
        st.fragment(_follow_run, run_every=1)(run.id, judge.title)
        return
    if judge.spec.is_imported:
        return
    with computing():
        estimate = quick_estimate(study, judge, LABELLED_TUNE_ITEMS)
    if not estimate.items:
        return
    if run and run.state != RunState.DONE and run.message:
        st.error(plain_message(reworded(run.message)))
    errors, cause = figures_of(study, judge, "errors", _errors)
    unasked, lines = estimate.items - errors, []
    if unasked > 0:
        lines.append(
            ngettext(
                "{judge} has {n} labelled tune item left to judge.",
                "{judge} has {n} labelled tune items left to judge.",
                unasked,
                judge=judge.title,
            )
        )
    if errors:
        lines.append(
            ngettext(
                "{judge} failed on {n} labelled tune item, which ended in an error.",
                "{judge} failed on {n} labelled tune items, which ended in an error.",
                errors,
                judge=judge.title,
            )
        )
    price = _("No price") if estimate.cost_usd is None else f"≈ {dollars(estimate.cost_usd)}"
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(escape_markdown(f"{' '.join(lines)} ({price})"), width="stretch")
            wanted = st.button(
                _("Judge them") if unasked > 0 else _("Ask again"),
                icon=":material/play_arrow:",
                type="primary" if unasked > 0 else "secondary",
                key=f"tune-run-{study.id}-{judge.id}",
            )
        if cause:
            st.caption(escape_markdown(_("The endpoint said: {said}", said=cause)))
    if wanted:
        with errors_shown():
            start_or_offer_to_resume(study, judge, LABELLED_TUNE_ITEMS)


def _errors(data: Snapshot) -> tuple[int, str]:
    """How many labelled tune items ended in an error, and the cause that the last one gave."""
    at = np.flatnonzero(data.verdicts.ended(Outcome.ERROR) & (data.raters > 0) & ~data.is_test)
    verdicts = [case.verdict for case in read_cases(data, at[-1:])]
    return len(at), next((each.reason for each in verdicts if each), "")


def _follow_run(run_id: int, title: str) -> None:
    study = current_user(Action.MANAGE_JUDGES).study
    if run_id not in changing_runs(study):
        st.rerun()
    run = find_run(study, run_id)
    counts = _("{done} of {total}", done=f"{run.done:,}", total=f"{run.total:,}")
    st.progress(
        run.done / run.total if run.total else 0.0, text=escape_markdown(f"{title} · {counts}")
    )
