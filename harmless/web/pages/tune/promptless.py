"""What the tabs that change a prompt say of a judge that has none."""

import streamlit as st

from db.tables.judging import JudgeKind
from db.wording import _
from harmless.web.navigation import page_named
from harmless.web.text import plain
from judge.versions import Judge


def has_prompt(judge: Judge) -> bool:
    """If it has none, say so."""
    if judge.kind != JudgeKind.CHAT:
        st.info(
            plain(_("{title} has no prompt to change. Choose a chat judge.", title=judge.title))
        )
        st.page_link(page_named("judge"), label=_("Add a judge"), icon=":material/add:")
    return judge.kind == JudgeKind.CHAT
