"""Drawing and extending audits, after saying what the labels will buy."""

from collections.abc import Callable, Hashable
from functools import partial

import streamlit as st

from annotate.studies import Study
from db.tables.people import Role
from db.wording import _
from harmless.calibrate.freshness import figures_of
from harmless.calibrate.snapshot import Snapshot
from harmless.jobs.apart import apart
from harmless.publish import audit_plan
from harmless.publish.audit import DEFAULT_SIZE
from harmless.publish.audit_plan import AuditPlan
from harmless.publish.display import plan_cells
from harmless.publish.today import Today
from harmless.web.navigation import page_named
from harmless.web.tabs import computing
from harmless.web.visitor import current_visitor
from judge.versions import Judge

# What was asked, and how to plan for it.
_Question = tuple[Hashable, Callable[[Snapshot], dict[str, AuditPlan]]]


def show_audit(study: Study, judge: Judge | None, scores: Today) -> None:
    st.markdown(
        _(
            "People label a random sample of each model's responses, and their labels correct the "
            "score for the judge's errors. A larger size extends the draw. Nothing redraws it."
        )
    )
    if judge is None:
        st.info(_("Choose a judge that has run on all items. Its verdicts guide the draw."))
        return
    aims = {"size": _("A given size"), "margin": _("A narrower interval")}
    if len(scores.models) > 1:
        aims["apart"] = _("Telling two models apart")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        aim = st.segmented_control(
            _("Plan labels for"),
            list(aims),
            default="size",
            required=True,
            format_func=aims.__getitem__,
            key=f"audit-aim-{study.id}",
        )
        asked, answer = {"size": _size, "margin": _margin, "apart": _apart}[aim](study, scores)
    with computing():
        plans = figures_of(study, judge, ("plan", aim, asked), answer)
    st.dataframe([plan_cells(model, plan) for model, plan in plans.items()], hide_index=True)
    notes = {
        "size": _("An audit of 100 gives each model a score. It seldom ranks close models."),
        "margin": _("This is a forecast, from the labels so far."),
        "apart": _(
            "It assumes that their gap stays as it is. The true gap may be smaller, or none."
        ),
    }
    st.caption(notes[aim])
    drawn = scores.provenance.audits
    wanted = {model: plan for model, plan in plans.items() if plan.reachable}
    to_label = sum(plan.to_label for plan in wanted.values())
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(
            _("Queue these labels ({count})", count=f"{to_label:,}"),
            type="primary",
            icon=":material/casino:",
            disabled=not to_label,
        ):
            apart(audit_plan.queue_plan, current_visitor(Role.RESEARCHER).study, judge, plans)
            st.rerun()
        if to_label and all(m in drawn and drawn[m].size >= p.size for m, p in wanted.items()):
            st.badge(_("Drawn, and waiting for labels"), color="blue")
            st.page_link(page_named("label"), label=_("Start labelling"))


def _size(study: Study, scores: Today) -> _Question:
    audits = scores.provenance.audits.values()
    size = st.number_input(
        _("Items for each model"),
        min_value=1,
        max_value=2**31 - 1,
        value=min((each.size for each in audits), default=DEFAULT_SIZE),
        step=50,
        key=f"audit-size-{study.id}",
        width=220,
    )
    return size, partial(audit_plan.plan_audits, size=size)


def _margin(study: Study, _scores: Today) -> _Question:
    margin = st.number_input(
        _("Margin, in points"),
        min_value=0.1,
        max_value=50.0,
        value=audit_plan.DEFAULT_MARGIN,
        step=0.5,
        format="%.1f",
        key=f"audit-margin-{study.id}",
        width=220,
    )
    return margin, partial(audit_plan.plan_for_margin, margin=margin)


def _apart(study: Study, scores: Today) -> _Question:
    models = [row.model for row in scores.models]
    a = st.selectbox(_("Model"), models, key=f"audit-a-{study.id}", width=220)
    others = [model for model in models if model != a]
    b = st.selectbox(_("Other model"), others, key=f"audit-b-{study.id}", width=220)
    return (a, b), partial(audit_plan.plan_to_separate, a=a, b=b)
