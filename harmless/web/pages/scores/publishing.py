"""Publishing a sheet, and downloading the ones that were published."""

from functools import partial

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.formats import FORMATS
from harmless.publish.scores import VALIDATED, Scores
from harmless.publish.sheets import PublishedSheet, publish, published_sheets
from harmless.web.clock import local_time
from harmless.web.text import bullets, errors_shown, plain
from harmless.web.visitor import current_visitor


def show_publishing(data: Snapshot, scores: Scores) -> None:
    validated = scores.status == VALIDATED
    st.markdown(
        _("A sheet holds today's scores with their evidence. It is kept, and never changes.")
    )
    if not validated:
        st.caption(bullets(scores.reasons))
    with st.container(horizontal=True):
        final = st.button(
            _("Publish a validated sheet"),
            type="primary",
            icon=":material/verified:",
            disabled=not validated,
        )
        draft = st.button(_("Publish a draft"), icon=":material/edit_document:")
    if final or draft:
        with errors_shown():
            sheet = publish(current_visitor(Role.RESEARCHER).study, data.judge, draft=draft)
            st.toast(_("Sheet {id} is ready to download.", id=sheet.id))
    for sheet in published_sheets(data.study):
        _show_sheet(sheet)


def _show_sheet(sheet: PublishedSheet) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if sheet.status == VALIDATED:
            st.badge(_("Validated"), color="green")
        else:
            st.badge(_("Draft"), color="orange")
        judge = sheet.content["provenance"]["judge"] or _("No judge: people only")
        title = _("Sheet {id}", id=sheet.id)
        st.markdown(plain(f"{title} · {judge} · {local_time(sheet.created_at)}"), width="stretch")
        for ending, render in FORMATS.items():
            st.download_button(
                ending.lstrip(".").upper(),
                partial(render, sheet.content),
                file_name=f"harmless-scores-{sheet.id}-{sheet.status}{ending}",
                icon=":material/download:",
                key=f"sheet-{sheet.id}{ending}",
                on_click="ignore",
            )
