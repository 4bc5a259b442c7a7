"""Times are stored in UTC and shown in the viewer's zone."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st


def viewer_zone() -> tzinfo:
    try:
        return ZoneInfo(st.context.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def local_time(moment: datetime) -> str:
    return moment.astimezone(viewer_zone()).strftime("%Y-%m-%d %H:%M")
