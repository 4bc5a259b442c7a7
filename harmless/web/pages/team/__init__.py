"""Team: who labels, and what is queued for them."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.web.pages.team.batches import show_batches
from harmless.web.pages.team.people import show_people
from harmless.web.pages.team.quality import show_quality
from harmless.web.visitor import current_visitor


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    st.title(_("Team"))
    st.caption(_("Who labels, and what is queued for them."))
    people, batches, quality = st.tabs(
        [_("People"), _("Batches"), _("Quality")],
        key=f"team-tab-{visitor.language}",
        on_change="rerun",
    )
    if people.open:
        with people:
            show_people(visitor)
    if batches.open:
        with batches:
            show_batches(visitor)
    if quality.open:
        with quality:
            show_quality(visitor)
