"""Choosing one of a few options. Each is given as its name and the title that is shown for it."""

from collections.abc import Mapping
from typing import Literal, TypeVar

import streamlit as st

T = TypeVar("T")


def choose_segment(
    label: str,
    titles: Mapping[str, str],
    key: str | None = None,
    *,
    default: str | None = None,
    hide_label: bool = False,
    width: Literal["content", "stretch"] = "content",
) -> str:
    """A row of buttons, one of which is always chosen. It starts at `default` or the first."""
    return st.segmented_control(
        label,
        list(titles),
        default=next(iter(titles)) if default is None else default,
        required=True,
        format_func=titles.__getitem__,
        label_visibility="collapsed" if hide_label else "visible",
        key=key,
        width=width,
    )


def choose_from_menu(
    label: str,
    titles: Mapping[T, str],
    key: str | None = None,
    *,
    width: int | Literal["stretch"] = "stretch",
    help: str | None = None,
) -> T:
    """A menu that starts at the first."""
    return st.selectbox(
        label, list(titles), format_func=titles.__getitem__, key=key, width=width, help=help
    )
