"""What the page's tabs share: moving between them, and the version that is worked on."""

import streamlit as st

from db.tables.judging import JudgeKind
from db.wording import _
from harmless.web.drafts import work_on, worked_on
from harmless.web.navigation import page_named
from harmless.web.text import plain
from harmless.web.visitor import Visitor
from judge.versions import Judge


def tab_titles() -> dict[str, str]:
    return {
        "prompt": _("Prompt"),
        "tuner": _("Tuner"),
        "compare": _("Compare"),
        "versions": _("Versions"),
        "probes": _("Probes"),
        "successor": _("Successor"),
    }


def tab_key(visitor: Visitor) -> str:
    """Call it before the tabs are drawn: it also makes the move that `go_to` asked for."""
    key = f"tune-tab-{visitor.language}"
    if wanted := st.session_state.pop("tune-next-tab", None):
        st.session_state[key] = tab_titles()[wanted]
    return key


def go_to(visitor: Visitor, tab: str, judge: Judge) -> None:
    st.session_state["tune-next-tab"] = tab
    work_on(visitor.study, judge.title)
    st.rerun()


def choose_version(visitor: Visitor, judges: list[Judge]) -> Judge:
    """It starts on the newest chat judge, and stays put when someone else adds a version."""
    study, by_title = visitor.study, {judge.title: judge for judge in reversed(judges)}
    newest = max(judges, key=lambda judge: (judge.kind == JudgeKind.CHAT, judge.id))
    widget = f"tune-version-{study.id}"
    st.session_state[widget] = by_title.get(worked_on(study) or "", newest).title
    title = st.selectbox(
        _("Version"),
        list(by_title),
        key=widget,
        on_change=lambda: work_on(study, st.session_state[widget]),
        width=260,
    )
    work_on(study, title)
    return by_title[title]


def has_prompt(judge: Judge) -> bool:
    """If it has none, say so."""
    if judge.kind != JudgeKind.CHAT:
        st.info(
            plain(_("{title} has no prompt to change. Choose a chat judge.", title=judge.title))
        )
        st.page_link(page_named("judge"), label=_("Add a judge"), icon=":material/add:")
    return judge.kind == JudgeKind.CHAT
