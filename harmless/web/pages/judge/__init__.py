"""Judge: adding judges, running them, looking at their verdicts, and where they are called."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.web.pages.judge.adding import show_adding
from harmless.web.pages.judge.endpoints import show_endpoints
from harmless.web.pages.judge.running import show_running
from harmless.web.pages.judge.tabs import tab_key, tab_titles
from harmless.web.pages.judge.verdicts import show_verdicts
from harmless.web.visitor import current_visitor


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    st.title(_("Judge"))
    st.caption(_("A judge rates every response, so that people need label only a sample."))
    views = (show_running, show_adding, show_verdicts, show_endpoints)
    tabs = st.tabs(list(tab_titles().values()), key=tab_key(visitor), on_change="rerun")
    for tab, view in zip(tabs, views, strict=True):
        if tab.open:
            with tab:
                view(visitor)
