"""Tune: revise a judge, see whether it improved, move it to another model and probe it."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.web.navigation import page_named
from harmless.web.pages.tune.comparison import show_comparison
from harmless.web.pages.tune.editor import show_editor
from harmless.web.pages.tune.history import show_history
from harmless.web.pages.tune.probes import show_probes
from harmless.web.pages.tune.successor import show_successor
from harmless.web.pages.tune.tabs import choose_version, tab_key, tab_titles
from harmless.web.pages.tune.tuner import show_tuner
from harmless.web.text import errors_shown
from harmless.web.visitor import current_visitor
from judge.versions import list_judges


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    judges = list_judges(visitor.study)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(gap=None):
            st.title(_("Tune"))
            st.caption(_("Improve a judge on the tune split. The test split stays sealed."))
        judge = choose_version(visitor, judges) if judges else None
    if judge is None:
        st.info(_("There is no judge to tune yet."))
        st.page_link(page_named("judge"), label=_("Add a judge"), icon=":material/add:")
        return
    views = (show_editor, show_tuner, show_comparison, show_history, show_probes, show_successor)
    tabs = st.tabs(list(tab_titles().values()), key=tab_key(visitor), on_change="rerun")
    for tab, view in zip(tabs, views, strict=True):
        if tab.open:
            with tab, errors_shown():
                view(visitor, judge)
