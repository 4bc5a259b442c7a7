"""Download buttons. Streamlit's own would serve a file to whoever has its address.

A button's key holds a token, which assets/downloads.js sends to the route in server/downloads.py.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, Literal
from weakref import WeakValueDictionary

import streamlit as st

from annotate.study.permissions import Action
from db.i18n import _
from harmless.web.current_user import CurrentUser
from harmless.web.scripts import run_script


@dataclass(frozen=True)
class Download:
    token: str
    study: str
    action: Action  # what one must be allowed there, to fetch it
    file_name: str
    build: Callable[[], bytes]
    offered_at: float


# By token. Each belongs to the session that shows its button, and ends with it.
DOWNLOADS: WeakValueDictionary[str, Download] = WeakValueDictionary()


def offer_download(
    user: CurrentUser,
    label: str,
    file_name: str,
    build: Callable[[], bytes],
    *,
    is_sealed: bool = False,
    type: Literal["primary", "secondary", "tertiary"] = "secondary",
    help: str | None = None,
) -> None:
    """Draw a button that calls `build` at each press, outside the script, and saves the result.

    A file that `is_sealed` holds verdicts on the test split. Only those who may export them see it.
    """
    sees_sealed = user.may(Action.EXPORT_SEALED)
    if is_sealed and not sees_sealed:
        return
    # Whatever was made for such a person may quote the sealed split, as their own upload can.
    action = Action.EXPORT_SEALED if sees_sealed else Action.EXPORT
    offered, button = _offered(), (user.study.name, action, label, file_name)
    token = offered[button].token if button in offered else secrets.token_hex(16)
    download = Download(token, user.study.name, action, file_name, build, time.monotonic())
    offered[button] = DOWNLOADS[token] = download
    st.button(label, key=f"download-{token}", icon=":material/download:", type=type, help=help)


def written_by(write: Callable[[BinaryIO], object]) -> Callable[[], bytes]:
    """A download's `build`, from a function that writes the file to a stream."""

    def build() -> bytes:
        stream = BytesIO()
        write(stream)
        return stream.getvalue()

    return build


def enable_downloads() -> None:
    run_script("downloads", _("The file could not be made. Reload the page and try again."))


@contextmanager
def old_downloads_dropped() -> Iterator[None]:
    """Around a page. Once it is drawn, free the files whose buttons it no longer shows."""
    offered, started = _offered(), time.monotonic()
    yield
    for button in [key for key, each in offered.items() if each.offered_at < started]:
        del offered[button]


def _offered() -> dict[object, Download]:
    offered: dict[object, Download] = st.session_state.setdefault("offered-downloads", {})
    return offered
