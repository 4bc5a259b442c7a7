"""Unsealing, which is the owner's alone and shows its effect first."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.calibrate.unsealing import UnsealPreview, preview_unsealing, unseal, unsealings
from harmless.web.clock import local_time
from harmless.web.text import errors_shown, plain
from harmless.web.visitor import Visitor, current_visitor


def show_unsealing(visitor: Visitor) -> None:
    st.subheader(_("Unsealing"))
    st.caption(
        _(
            "The owner can move the labelled test groups to the tune split, to see why a judge "
            "failed. Looks then count from 1 again. Passes and audits stand."
        )
    )
    for each in unsealings(visitor.study):
        st.write(
            plain(
                _(
                    "{when}: groups unsealed, {groups}; left sealed, {left}.",
                    when=local_time(each.at),
                    groups=f"{each.groups:,}",
                    left=f"{each.groups_left:,}",
                )
            )
        )
    if visitor.person.may(Role.OWNER) and st.button(_("Unseal…"), icon=":material/lock_open:"):
        st.dialog(_("Unseal the test split?"))(_confirm)(preview_unsealing(visitor.study))


def _confirm(preview: UnsealPreview) -> None:
    study = current_visitor(Role.OWNER).study
    if not preview.groups:
        st.info(_("No test item has a label, so there is nothing to unseal."))
        return
    st.write(plain(preview.summary))
    if preview.warning:
        st.warning(preview.warning, icon=":material/warning:")
    st.write(_("It cannot be undone, and every sheet will say that it was done."))
    if st.button(_("Unseal for good"), type="primary"):
        with errors_shown():
            unseal(study, preview)
            st.rerun()
