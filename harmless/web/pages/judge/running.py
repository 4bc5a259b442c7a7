"""The versions with their totals, and starting a run."""

from functools import partial

import streamlit as st

from db.i18n import N_, _
from db.tables.items import Split
from db.tables.runs import RunState
from harmless.snapshot.run_estimate import quick_estimate
from harmless.web.current_user import CurrentUser
from harmless.web.forms.judge_settings import ask_cap
from harmless.web.pages.judge.progress import show_runs
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.confirm import confirm
from harmless.web.widgets.jobs import cost_text
from harmless.web.widgets.judge_actions import last_run, start_or_offer_to_resume
from harmless.web.widgets.selectors import choose_version
from harmless.web.widgets.shutdown_notices import show_shutdown_notices
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import computing, switch_tab
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message
from judge.authoring.create import renew_judge
from judge.authoring.remove import is_unused, remove_judge
from judge.authoring.shutdown_notices import judge_notices
from judge.client.prices import dollars
from judge.runs.estimate import RunEstimate
from judge.runs.runs import (
    DEFAULT_CONCURRENCY,
    MAX_CONCURRENCY,
    RunOptions,
    changing_runs,
    models_of,
    start_run,
)
from judge.runs.spending import describe_spending, study_spending
from judge.runs.totals import JudgeTotals, describe_failures, tally_judges
from judge.runs.verdicts import TRIAL_SIZE, trial_options
from judge.versions import Judge, outdated_because

_SPLITS = {"all": N_("All"), Split.TUNE.value: N_("Tune split"), Split.TEST.value: N_("Test split")}


def show_running(user: CurrentUser) -> None:
    changing = changing_runs(user.study)
    tallies = tally_judges(user.study)
    if not tallies:
        _show_welcome(user)
        return
    runnable = [each.judge for each in tallies if not each.judge.spec.is_imported]
    if runnable:
        left, right = st.columns(2)
        with left, st.container(border=True), errors_shown():
            _show_starter(user, runnable)
        with right:
            show_runs(changing)
    st.subheader(_("Versions"))
    spending = study_spending(user.study)
    _show_versions(tallies, spending.by_version)
    if lines := " ".join(describe_spending(spending)):
        st.caption(escape_markdown(lines))
    _offer_removal(user, tallies)


def _show_welcome(user: CurrentUser) -> None:
    with st.container(border=True):
        st.subheader(_("No judge yet"))
        st.write(
            _(
                "Add a chat model such as GPT-4o, or the baseline, which needs no key and learns "
                "from your labels. Verdicts made elsewhere can be imported on the Data page."
            )
        )
        if st.button(_("Add the first judge"), icon=":material/add:", type="primary"):
            switch_tab(user, "judge", "add")


def _show_versions(tallies: list[JudgeTotals], costs: dict[int, float]) -> None:
    rows: list[dict[str, str | int]] = [
        {
            _("Version"): each.judge.title,
            _("Kind"): _(each.judge.spec.label),
            _("Model"): each.judge.served_model
            or each.judge.spec.model
            or ", ".join(member.title for member in each.judge.spec.members),
            _("Judged"): each.judged,
            _("Failed"): each.failed,
            _("Failures"): describe_failures(each.outcomes),
            _("By the fallback"): each.by_fallback,
            _("Not asked"): each.unjudged,
            _("Cost"): dollars(costs[each.judge.id]) if each.judge.id in costs else "",
        }
        for each in reversed(tallies)
    ]
    if not any(each.by_fallback for each in tallies):
        for row in rows:
            del row[_("By the fallback")]
    show_table(rows)


def _offer_removal(user: CurrentUser, tallies: list[JudgeTotals]) -> None:
    study = user.study
    unused = [each.judge for each in tallies if not each.outcomes and is_unused(study, each.judge)]
    with st.container(horizontal=True):
        for judge in reversed(unused):
            label = _("Remove {title}", title=judge.title)
            key = f"judge-remove-{judge.id}"
            if st.button(
                escape_markdown(label), icon=":material/delete:", type="tertiary", key=key
            ):
                confirm(
                    _("Remove {title}?", title=judge.title),
                    _(
                        "It has judged nothing. Its settings, its prompt and any drafts of it "
                        "will be deleted."
                    ),
                    {_("Remove it"): partial(remove_judge, study, judge)},
                )


def _show_starter(user: CurrentUser, judges: list[Judge]) -> None:
    study = user.study
    version, split = st.columns(2)
    with version:
        judge = choose_version(user.study, judges)
    splits = {name: _(title) for name, title in _SPLITS.items()}
    with split:
        chosen = choose_segment(_("Items"), splits, f"judge-split-{study.id}", width="stretch")
    options = _ask_options(user, judge, None if chosen == "all" else chosen)
    estimate = preview_run(user, judge, options)
    with st.container(horizontal=True):
        start = st.button(
            _("Start the run"),
            icon=":material/play_arrow:",
            type="primary",
            disabled=not estimate.items,
        )
        trial = bool(models_of(study, judge)) and st.button(
            _("Try {count} tune items", count=TRIAL_SIZE),
            icon=":material/science:",
            help=_("See the reasons, the cost and how often the provider's filter fires."),
        )
    if start:
        start_or_offer_to_resume(study, judge, options)
    elif trial:
        start_run(study, judge, trial_options(max_cost=options.max_cost), queued=True)
        st.rerun()


def _ask_options(user: CurrentUser, judge: Judge, split: str | None) -> RunOptions:
    key = f"judge-run-{user.study.id}"
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        cap = ask_run_cap(user, judge)
    with right.popover(_("More options"), icon=":material/tune:", width="stretch"):
        labelled = st.checkbox(_("Only items with a label"), key=f"{key}-labelled")
        retry = st.checkbox(_("Ask again about failed items"), key=f"{key}-retry")
        batch = judge.spec.can_batch and st.checkbox(
            _("Use the Batch API: half price, within a day"), key=f"{key}-batch"
        )
        limit = st.number_input(
            _("At most this many items"),
            1,
            value=None,
            placeholder=_("No limit"),
            key=f"{key}-limit",
        )
        concurrency = st.number_input(
            _("Calls at once"), 1, MAX_CONCURRENCY, DEFAULT_CONCURRENCY, key=f"{key}-concurrency"
        )
    return RunOptions(split, labelled, limit, concurrency, cap, batch, retry)


def ask_run_cap(user: CurrentUser, judge: Judge) -> float | None:
    calls = bool(models_of(user.study, judge))
    cap = ask_cap(f"judge-run-{user.study.id}", _cap_reached(user, judge), disabled=not calls)
    return cap if calls else None


def _cap_reached(user: CurrentUser, judge: Judge) -> float | None:
    """So that a reload does not turn the run after a capped one into one with no cap."""
    last = last_run(user.study, judge)
    return last.options.max_cost if last and last.state == RunState.CAPPED else None


def preview_run(user: CurrentUser, judge: Judge, options: RunOptions) -> RunEstimate:
    """Show what to know before it starts: any cautions, and its size and cost."""
    _show_cautions(user, judge)
    with computing():
        estimate = quick_estimate(user.study, judge, options)
    _show_estimate(estimate)
    return estimate


def _show_cautions(user: CurrentUser, judge: Judge) -> None:
    show_shutdown_notices(judge_notices(user.study, judge))
    if judge.spec.caution:
        st.warning(_(judge.spec.caution), icon=":material/warning:")
    if reason := outdated_because(user.study, judge):
        st.warning(plain_message(reason), icon=":material/history:")
    # A run also stops when its model refuses a frozen setting, which only a new version cures.
    last = last_run(user.study, judge)
    may_help = reason or (judge.settings and last and last.state == RunState.STOPPED)
    if may_help and st.button(_("Make a new version"), icon=":material/autorenew:"):
        switch_tab(user, "judge", "run", renew_judge(user.study, judge).judge)


def _show_estimate(estimate: RunEstimate) -> None:
    items, cost = st.columns(2)
    items.metric(_("Items to judge"), f"{estimate.items:,}")
    cost.metric(_("Estimated cost"), escape_markdown(cost_text(estimate.cost_usd)))
    if not estimate.items:
        st.caption(_("None of the chosen items is left for this version to judge."))
    elif estimate.cost_usd is None:
        st.caption(_("The owner can set this model's price under Endpoints."))
    elif estimate.prompt_tokens:
        tokens = estimate.prompt_tokens + estimate.completion_tokens
        st.caption(
            _(
                "This is about {count} tokens, estimated from this version's verdicts.",
                count=f"{tokens:,}",
            )
            if estimate.from_usage
            else _(
                "This is about {count} tokens, estimated from the length of the text. A trial run "
                "improves the estimate.",
                count=f"{tokens:,}",
            )
        )
