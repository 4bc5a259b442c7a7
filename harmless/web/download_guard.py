"""Which study each download belongs to. Streamlit itself serves one to whoever has its address."""

from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

import streamlit as st
from streamlit import runtime

# By file name, which is a hash of the content: two studies can offer the same file.
_studies: dict[str, set[str]] = defaultdict(set)
_building_for: ContextVar[str] = ContextVar("building_for")


def studies_offering(path: str) -> set[str]:
    """Empty for a file that no page offered, which then goes to nobody."""
    return set(_studies.get(_file_name(path), ()))


@cache
def trace_downloads() -> None:
    """Hook into Streamlit's file manager once, so that no page has to remember to."""
    manager: Any = runtime.get_instance().media_file_mgr
    add, add_deferred, execute = manager.add, manager.add_deferred, manager.execute_deferred

    def traced_add(*arguments: Any, **options: Any) -> str:
        return _offered(add(*arguments, **options), st.session_state.get("study", ""))

    def traced_add_deferred(build: Callable[[], object], *arguments: Any, **options: Any) -> Any:
        study = st.session_state.get("study", "")

        def build_for_study() -> object:  # runs on a click, outside any session
            _building_for.set(study)
            return build()

        return add_deferred(build_for_study, *arguments, **options)

    manager.add, manager.add_deferred = traced_add, traced_add_deferred
    manager.execute_deferred = lambda file_id: _offered(execute(file_id), _building_for.get())


def _offered(address: str, study: str) -> str:
    _studies[_file_name(address)].add(study)
    return address


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
