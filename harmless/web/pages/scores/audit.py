"""Drawing the audit, after saying what its size will buy."""

import streamlit as st

from db.tables.people import Role
from db.wording import _
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.audit import DEFAULT_SIZE, draw_audits, stored_audits
from harmless.publish.audit_plan import plan_audits
from harmless.web.navigation import page_named
from harmless.web.text import errors_shown
from harmless.web.visitor import current_visitor


def show_audit(data: Snapshot) -> None:
    st.markdown(
        _(
            "People label a random sample of each model's responses, and their labels correct the "
            "score for the judge's errors. A larger size extends the draw. Nothing redraws it."
        )
    )
    if data.judge is None:
        st.info(_("Choose a judge that has run on all items. Its verdicts guide the draw."))
        return
    stored = stored_audits(data)
    size = st.number_input(
        _("Items for each model"),
        min_value=1,
        max_value=1_000_000,
        value=max((audit.size for audit in stored.values()), default=DEFAULT_SIZE),
        step=50,
        key=f"audit-size-{data.study.id}",
        width=260,
    )
    with errors_shown():
        rows = [
            {
                _("Model"): model,
                _("Size drawn so far"): stored[model].size if model in stored else 0,
                _("To label at this size"): plan.to_label,
                _("Expected width of the interval"): f"{plan.expected_width:.1f}",
            }
            for model, plan in plan_audits(data, size).items()
        ]
        st.dataframe(rows, hide_index=True)
        st.caption(_("An audit of 100 gives each model a score. It seldom ranks close models."))
        if st.button(_("Draw the audit"), type="primary", icon=":material/casino:"):
            draw_audits(current_visitor(Role.RESEARCHER).study, data.judge, size)
            st.rerun()
        if stored:
            st.page_link(page_named("label"), label=_("Start labelling"))
