"""What the page's tabs share: moving between them, and the judge that is chosen."""

import streamlit as st

from db.wording import _
from harmless.web.visitor import Visitor
from judge.versions import Judge


def tab_titles() -> dict[str, str]:
    return {
        "run": _("Run"),
        "add": _("Add a judge"),
        "verdicts": _("Verdicts"),
        "endpoints": _("Endpoints"),
    }


def tab_key(visitor: Visitor) -> str:
    """Call it before the tabs are drawn: it also makes the move that `go_to` asked for."""
    key = f"judge-tab-{visitor.language}"
    if wanted := st.session_state.pop("judge-next-tab", None):
        st.session_state[key] = tab_titles()[wanted]
    return key


def go_to(visitor: Visitor, tab: str, judge: Judge | None = None) -> None:
    st.session_state["judge-next-tab"] = tab
    if judge:
        st.session_state[_chosen_key(visitor)] = judge.title
    st.rerun()


def choose_version(visitor: Visitor, judges: list[Judge]) -> Judge:
    """Newest first. The choice is kept apart from the widget, which a closed tab would forget."""
    by_title = {judge.title: judge for judge in reversed(judges)}
    kept, widget = _chosen_key(visitor), f"judge-version-{visitor.study.id}"
    chosen = st.session_state.get(kept)
    st.session_state[widget] = chosen if chosen in by_title else next(iter(by_title))
    title = st.selectbox(
        _("Version"),
        list(by_title),
        key=widget,
        on_change=lambda: st.session_state.update({kept: st.session_state[widget]}),
    )
    return by_title[title]


def _chosen_key(visitor: Visitor) -> str:
    return f"judge-chosen-{visitor.study.id}"
