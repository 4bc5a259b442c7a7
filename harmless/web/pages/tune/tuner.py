"""The tuner: starting it, watching it, and accepting one candidate or none."""

import streamlit as st

from db.i18n import _
from harmless.calibrate.tuning.candidates import (
    FATE_NAMES,
    Candidate,
    CandidateOutcome,
    Tuning,
    accept_candidate,
    tuning_of,
)
from harmless.calibrate.tuning.tuner import (
    DEFAULT_MAX_COST,
    DEFAULT_ROUNDS,
    MOST_ROUNDS,
    TuneOptions,
    start_tuning,
)
from harmless.i18n.stored import reworded
from harmless.jobs.kinds import TUNE
from harmless.jobs.records import latest_job
from harmless.number_format import with_sign
from harmless.web.current_user import CurrentUser
from harmless.web.forms.judge_settings import ask_endpoint
from harmless.web.pages.tune.diffs import show_diff
from harmless.web.pages.tune.promptless import has_prompt
from harmless.web.widgets.jobs import is_open, show_job
from harmless.web.widgets.tabs import switch_tab
from harmless.web.widgets.text import errors_shown, escape_markdown, show_text
from judge.authoring.revise import diff_texts
from judge.runs.runs import has_price
from judge.versions import Judge

_COLOURS = {
    CandidateOutcome.BETTER: "green",
    CandidateOutcome.WORSE: "red",
    CandidateOutcome.LOSES_RECALL: "red",
    CandidateOutcome.FAILS_MORE: "red",
}


def show_tuner(user: CurrentUser, judge: Judge) -> None:
    if not has_prompt(judge):
        return
    last = latest_job(user.study, judge.id, TUNE)
    left, right = st.columns([1, 2])
    with left, st.container(border=True), errors_shown():
        _show_starter(user, judge, busy=is_open(last))
    with right:
        if last is None:
            st.info(
                _(
                    "A model reads this judge's mistakes and the annotators' notes, and proposes "
                    "revised prompts. Each is scored on tune groups that it did not read. Nothing "
                    "changes until you accept one."
                )
            )
            return
        tuning = tuning_of(user.study, last)
        with st.container():
            if not is_open(last):
                (st.success if tuning.improved else st.info)(escape_markdown(tuning.summary))
            show_job(user.study, last)
        _show_candidates(user, judge, tuning)


def _show_starter(user: CurrentUser, judge: Judge, *, busy: bool) -> None:
    study, key = user.study, f"tuner-{user.study.id}-{judge.id}"
    rounds = st.number_input(
        _("Prompts to propose"), 1, MOST_ROUNDS, DEFAULT_ROUNDS, key=f"{key}-rounds"
    )
    cap = st.number_input(
        _("Spend at most (US$)"),
        min_value=0.0,
        value=DEFAULT_MAX_COST if has_price(study, judge) else None,
        step=1.0,
        help=_("This cap covers the proposer and the judge together."),
        key=f"{key}-cap",
    )
    model = st.text_input(_("The proposer's model"), judge.spec.model, key=f"{key}-model")
    endpoint = ask_endpoint(user, judge, key)
    if st.button(
        _("Propose prompts"), icon=":material/auto_fix_high:", type="primary", disabled=busy
    ):
        start_tuning(study, judge, TuneOptions(rounds, cap, model, endpoint), queued=True)
        st.rerun()


def _show_candidates(user: CurrentUser, judge: Judge, tuning: Tuning) -> None:
    for candidate in sorted(tuning.candidates, key=lambda each: each.number != tuning.recommended):
        with st.container(border=True, gap="xsmall"), errors_shown():
            _show_candidate(user, judge, tuning, candidate)
    if tuning.accepted:
        st.caption(escape_markdown(_("Accepted as {title}.", title=tuning.accepted)))
    if tuning.candidates:
        st.caption(
            _(
                "Items read by the proposer: {read}. Other items, used for choosing: {choosing}.",
                read=tuning.read_items,
                choosing=tuning.choosing_items,
            )
        )


def _show_candidate(user: CurrentUser, judge: Judge, tuning: Tuning, candidate: Candidate) -> None:
    number, is_best = candidate.number, candidate.number == tuning.recommended
    badge = f":{_COLOURS.get(candidate.fate, 'gray')}-badge[{_(FATE_NAMES[candidate.fate])}]"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{_('Candidate {number}', number=number)}** &nbsp; {badge}", width="stretch")
        accept = candidate.prompt and st.button(
            _("Accept"),
            type="primary" if is_best else "secondary",
            key=f"tuner-accept-{tuning.id}-{number}",
        )
    if accept:
        switch_tab(
            user, "tune", "prompt", accept_candidate(user.study, judge, tuning, number).judge
        )
    if score := candidate.score:
        moves = _(
            "Alpha changes by {alpha}, and recall by {recall}. Mistakes fixed: {fixed}. New "
            "mistakes: {broken}.",
            alpha=with_sign(score.paired.alpha.change, 2),
            recall=with_sign(score.paired.recall.change, 2),
            fixed=score.fixed,
            broken=score.broken,
        )
        st.caption(escape_markdown(moves))
    is_ours = candidate.fate == CandidateOutcome.UNUSABLE  # otherwise the proposer wrote it
    show_text(reworded(candidate.rationale) if is_ours else candidate.rationale)
    if candidate.prompt:
        with st.expander(_("Changes"), expanded=is_best):
            show_diff(diff_texts(judge.spec.prompt, candidate.prompt))
