"""Moving a judge to another model."""

import streamlit as st

from db.i18n import _
from harmless.web.current_user import CurrentUser
from harmless.web.forms.judge_settings import ask_cap, ask_endpoint, ask_limit_and_extra
from harmless.web.pages.tune.promptless import has_prompt
from harmless.web.widgets.judge_actions import add_under_name
from harmless.web.widgets.tabs import switch_tab
from harmless.web.widgets.text import escape_markdown
from judge.authoring.create import read_extra
from judge.authoring.revise import options_to_revise, start_successor, successor_name
from judge.authoring.shutdown_notices import ShutdownNotice, shutdown_of
from judge.versions import Judge


def show_successor(user: CurrentUser, judge: Judge) -> None:
    if not has_prompt(judge):
        return
    study, key = user.study, f"successor-{user.study.id}-{judge.id}"
    left, right = st.columns([1, 2])
    start_from, shutdown = options_to_revise(judge), shutdown_of(study, judge)
    if shutdown:
        alert = right.warning if shutdown.needs_notice else right.info
        alert(escape_markdown(ShutdownNotice(judge, shutdown).text), icon=":material/event_busy:")
    about = _(
        "This copies {title} to another model with its prompt and examples, runs it on the "
        "labelled items and compares the two. The copy must pass the gate itself. Published "
        "sheets stay as they are.",
        title=judge.title,
    )
    right.info(escape_markdown(about))
    with left, st.container(border=True):
        offered = (shutdown.successor if shutdown else None) or ""
        model = st.text_input(_("The new model"), offered, key=f"{key}-model")
        endpoint = ask_endpoint(user, judge, key)
        name = st.text_input(
            _("Name"), placeholder=successor_name(judge, model or "…"), key=f"{key}-name"
        )
        cap = ask_cap(key)
        with st.popover(_("More options"), icon=":material/tune:", width="stretch"):
            max_tokens, extra = ask_limit_and_extra(start_from, key)
        wanted = st.button(_("Copy, run and compare"), icon=":material/move_up:", type="primary")

    def start() -> None:
        new, _run = start_successor(
            study,
            judge,
            model,
            endpoint,
            name,
            cap,
            max_tokens=max_tokens,
            extra=read_extra(extra),
            queued=True,
        )
        switch_tab(user, "tune", "compare", new)

    if wanted and not model.strip():
        st.error(_("Name the new model first."))
    elif wanted:
        add_under_name(study, name or successor_name(judge, model), start)
