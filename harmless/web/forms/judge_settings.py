"""The settings of a judge and of its runs, as several forms ask for them."""

import json

import streamlit as st

from db.i18n import _
from harmless.web.current_user import CurrentUser
from judge.client.endpoints import list_endpoints
from judge.kinds.chat import ChatOptions
from judge.versions import Judge


def ask_limit_and_extra(start: ChatOptions, key: str) -> tuple[int, str]:
    """Ask for the token limit, and for the extra settings as text that `read_extra` reads."""
    max_tokens = st.number_input(
        _("Longest answer, in tokens"),
        16,
        value=start.max_tokens,
        step=100,
        key=f"{key}-tokens",
        persist_state="session",
    )
    extra = st.text_input(
        _("Further request settings, as JSON"),
        json.dumps(start.extra, ensure_ascii=False) if start.extra else "",
        placeholder='{"reasoning_effort": "none"}',
        key=f"{key}-extra",
        persist_state="session",
    )
    return max_tokens, extra


def ask_endpoint(user: CurrentUser, judge: Judge, key: str) -> str:
    names, own = [each.name for each in list_endpoints(user.study.db)], judge.spec.endpoint
    index = names.index(own) if own in names else 0
    return st.selectbox(_("Endpoint"), names, index, key=f"{key}-endpoint")


def ask_cap(key: str, start: float | None = None, *, disabled: bool = False) -> float | None:
    return st.number_input(
        _("Spend at most (US$)"),
        min_value=0.0,
        value=start,
        step=1.0,
        placeholder=_("No cap"),
        disabled=disabled,
        key=f"{key}-cap",
    )
