"""The prompt editor: a draft with its diff and exact request, a trial, then the next version."""

from dataclasses import replace
from functools import partial

import streamlit as st

from annotate.data.items import read_contents
from annotate.study.permissions import Action
from db.errors import UserError
from db.i18n import _
from harmless.calibrate.agreement.compare import ComparisonOutcome
from harmless.calibrate.agreement.examples import mistaken
from harmless.calibrate.tuning.draft_trial import TRIAL_SIZE, DraftTrial, try_draft
from harmless.files.problems import brief
from harmless.snapshot.cache import figures_of
from harmless.snapshot.open_items import open_to_view
from harmless.snapshot.snapshot import Snapshot
from harmless.to_json import to_json
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.forms.judge_settings import ask_limit_and_extra
from harmless.web.pages.tune.comparison import compared
from harmless.web.pages.tune.diffs import show_diff
from harmless.web.pages.tune.promptless import has_prompt
from harmless.web.pages.tune.unjudged import show_unjudged
from harmless.web.widgets.item_dialog import open_cases, verdict_name
from harmless.web.widgets.jobs import cost_text
from harmless.web.widgets.judge_draft import (
    change_own_draft,
    discard_own_draft,
    draft_key,
    keep_typed,
    own_draft,
    send_prompt_while_typing,
)
from harmless.web.widgets.reasons import reason_text
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import switch_tab
from harmless.web.widgets.text import errors_shown, escape_markdown, show_text
from judge.authoring.create import read_extra
from judge.authoring.prompt_drafts import PromptDraft
from judge.authoring.revise import (
    diff_versions,
    draft_of,
    options_to_revise,
    parent_title,
    save_version,
    with_settings,
)
from judge.kinds.chat import ChatOptions
from judge.runs.verdicts import show_request
from judge.spec import Example
from judge.versions import Judge, find_judge

_HEIGHT = 330
_EXCERPT = 160


def show_editor(user: CurrentUser, judge: Judge) -> None:
    if not has_prompt(judge):
        return
    study, draft = user.study, own_draft(user, judge)
    with st.container():
        show_unjudged(user, judge)
        if figures_of(study, judge, "has verdicts in view", _has_verdicts_in_view):
            _show_standing(user, judge)
    left, right = st.columns([3, 2])
    with left.container(key="prompt-box"):
        prompt = st.text_area(
            _("Prompt"),
            draft.prompt,
            height=_HEIGHT + 52,
            label_visibility="collapsed",
            key=draft_key(judge, "prompt"),
            on_change=keep_typed,
            args=(judge, "prompt"),
        )
        send_prompt_while_typing()
    start = replace(options_to_revise(judge), prompt=prompt, examples=draft.examples)
    with st.container(horizontal=True):
        note = st.text_input(
            _("Note"),
            draft.note,
            placeholder=_("What changed, and why"),
            label_visibility="collapsed",
            key=draft_key(judge, "note"),
            on_change=keep_typed,
            args=(judge, "note"),
            live="600ms",
        )
        with st.popover(_("More options"), icon=":material/tune:"):
            max_tokens, extra = ask_limit_and_extra(start, draft_key(judge, "settings"))
        trial = st.button(_("Try {count} tune items", count=TRIAL_SIZE), icon=":material/science:")
        save = st.button(_("Save as the next version"), icon=":material/save:", type="primary")
        if st.button(_("Discard"), icon=":material/undo:"):
            discard_own_draft(user, judge)
            st.rerun()
    try:
        options = with_settings(start, max_tokens, read_extra(extra))
    except UserError as error:
        right.error(escape_markdown(str(error)))
        return
    with right:
        _show_draft(user, judge, options)
    with errors_shown():
        if save:
            _save(user, judge, options, note)
        if trial:
            with st.spinner(_("Asking the judge…")):
                tried = try_draft(study, judge, options)
            st.dialog(_("Draft"), width="large")(_show_trial)(judge, tried)


def _save(user: CurrentUser, judge: Judge, options: ChatOptions, note: str) -> None:
    added = save_version(user.study, judge, options, note)
    if added.is_new:
        discard_own_draft(user, judge)
        switch_tab(user, "tune", "prompt", added.judge)
    st.info(
        _(
            "This is the same as {title}, so no new version was saved.",
            title=escape_markdown(added.judge.title),
        )
    )


def _has_verdicts_in_view(data: Snapshot) -> bool:
    return bool((open_to_view(data) & data.verdicts.present).any())


def _show_standing(user: CurrentUser, judge: Judge) -> None:
    earlier = parent_title(user.study, judge)
    result = earlier and compared(user.study, find_judge(user.study, earlier), judge)
    with st.container(horizontal=True, vertical_alignment="center"):
        if result and result.alpha_change != ComparisonOutcome.UNKNOWN:
            st.markdown(escape_markdown(result.summary), width="stretch")
            if st.button(_("Compare"), icon=":material/compare_arrows:"):
                switch_tab(user, "tune", "compare", judge)
        else:
            st.caption(_("Read its mistakes, change the prompt, then try it on a few items."))
        if st.button(_("All mistakes"), icon=":material/search:"):
            open_cases(_("All mistakes"), judge, mistaken)


def _show_draft(user: CurrentUser, judge: Judge, options: ChatOptions) -> None:
    study = user.study
    changes, examples, request = st.tabs([_("Changes"), _("Examples"), _("Exact request")])
    with examples, st.container(height=_HEIGHT, border=False):
        _show_examples(user, judge, options.examples)
    with changes, errors_shown():
        draft = draft_of(study, judge, options)
        if diff := diff_versions(study, judge, draft):
            show_diff(diff, _HEIGHT)
        else:
            st.caption(
                _(
                    "No change yet. Your edits show here, and are kept until you save or "
                    "discard them."
                )
            )
        with request, errors_shown():
            shown = show_request(study, draft)
            text = f"POST {shown.url}\n\n{to_json(shown.body)}"
            st.code(text, language=None, wrap_lines=True, height=_HEIGHT)


def _show_examples(user: CurrentUser, judge: Judge, examples: tuple[Example, ...]) -> None:
    if not examples:
        st.caption(_("None yet. Open one of the judge's mistakes, and make it an example."))
    with user.study.db.read() as session:
        contents = read_contents(session, [example.item_id for example in examples])
    for example in examples:
        item = example.item_id
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"**{escape_markdown(user.level_names[example.level])}**", width="stretch"
                )
                if st.button(_("Remove"), type="tertiary", key=f"example-{judge.id}-{item}"):
                    change_own_draft(judge, partial(PromptDraft.without_example, item_id=item))
                    st.rerun()
            show_text(brief(contents[item].response, _EXCERPT))
            st.caption(escape_markdown(example.reason))


def _show_trial(judge: Judge, trial: DraftTrial) -> None:
    user = current_user(Action.MANAGE_JUDGES)
    note = _(
        "This trial cost {cost}. It mostly uses earlier mistakes, so it is not a measure of how "
        "good the judge is.",
        cost=cost_text(trial.cost_usd),
    )
    st.caption(escape_markdown(note))
    rows = [
        {
            _("Response"): each.case.content.response,
            _("People"): _(", ").join(user.level_names[level] for level in each.case.levels),
            _("Before"): verdict_name(user, each.case.verdict),
            _("Draft"): verdict_name(user, each.draft),
            _("Reason"): reason_text(judge, each.draft.outcome, each.draft.reason),
        }
        for each in trial.items
    ]
    show_table(rows)
