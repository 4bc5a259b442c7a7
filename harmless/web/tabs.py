"""Tabs of which only the open one is computed, and the two pages whose tabs share a judge."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ParamSpec

import streamlit as st

from annotate.studies import Study
from db.wording import N_, _
from harmless.web.text import errors_shown
from harmless.web.visitor import Visitor
from judge.versions import Judge

P = ParamSpec("P")


def computing() -> AbstractContextManager[object]:
    """Says so, if the block takes more than half a second."""
    return st.spinner(_("Computing…"))


def show_tabs(
    visitor: Visitor,
    page: str,
    views: Mapping[str, Callable[P, None]],
    /,
    *given: P.args,
    **named: P.kwargs,
) -> None:
    """`views` are by title. The open one is called with what is `given`."""
    tabs = st.tabs(list(views), key=_key(visitor, page), on_change="rerun")
    for tab, view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view(*given, **named)


@dataclass(frozen=True)
class VersionTabs:
    """Tabs that send a visitor to each other, with the judge version that is worked on."""

    page: str
    titles: dict[str, str]  # by the names that `go_to` takes

    def prepare(
        self, visitor: Visitor, views: Sequence[Callable[P, None]]
    ) -> dict[str, Callable[P, None]]:
        """The views by title, for `show_tabs`. It also makes the move that `go_to` asked for."""
        if wanted := st.session_state.pop(f"{self.page}-next-tab", None):
            st.session_state[_key(visitor, self.page)] = _(self.titles[wanted])
        return dict(zip(map(_, self.titles.values()), views, strict=True))

    def go_to(self, visitor: Visitor, tab: str, judge: Judge | None = None) -> None:
        st.session_state[f"{self.page}-next-tab"] = tab
        if judge:
            self.work_on(visitor.study, judge.title)
        st.rerun()

    def work_on(self, study: Study, title: str) -> None:
        """It is kept apart from the menu, which a closed tab would forget."""
        st.session_state[f"{self.page}-chosen-{study.id}"] = title

    def choose_version(
        self, study: Study, judges: list[Judge], default: Judge | None = None
    ) -> Judge:
        """Newest first. Until one is chosen, it is `default`, or else the newest."""
        by_title = {judge.title: judge for judge in reversed(judges)}
        chosen = st.session_state.get(f"{self.page}-chosen-{study.id}", "")
        menu = f"{self.page}-version-{study.id}"
        st.session_state[menu] = by_title.get(chosen, default or judges[-1]).title
        title = st.selectbox(
            _("Version"),
            list(by_title),
            key=menu,
            on_change=lambda: self.work_on(study, st.session_state[menu]),
        )
        return by_title[title]


JUDGE_TABS = VersionTabs(
    "judge",
    {
        "run": N_("Run"),
        "add": N_("Add a judge"),
        "verdicts": N_("Verdicts"),
        "endpoints": N_("Endpoints"),
    },
)
TUNE_TABS = VersionTabs(
    "tune",
    {
        "prompt": N_("Prompt"),
        "tuner": N_("Tuner"),
        "compare": N_("Compare"),
        "versions": N_("Versions"),
        "probes": N_("Probes"),
        "successor": N_("Successor"),
    },
)


def _key(visitor: Visitor, page: str) -> str:
    return f"{page}-tab-{visitor.language}"
