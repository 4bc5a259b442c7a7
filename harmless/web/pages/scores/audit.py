"""Drawing and extending audits, after saying what the labels will buy."""

from collections.abc import Callable, Hashable
from functools import partial

import streamlit as st

from annotate.queue.batches import list_batches, set_batch_state
from annotate.study.permissions import Action
from annotate.study.studies import Study
from db.i18n import _
from db.tables.labelling import BatchKind, BatchState
from harmless.calibrate.gate.validate import GateOutcome, size_that_may_pass
from harmless.jobs.subprocess import run_in_subprocess
from harmless.publish.audit import plan as audit_plan
from harmless.publish.audit.plan import AuditPlan
from harmless.publish.estimate.second_labels import MOST_RATERS
from harmless.publish.scores.display import plan_cells
from harmless.publish.scores.live import LiveScores
from harmless.snapshot.cache import figures_of, fresh_snapshot
from harmless.snapshot.snapshot import Snapshot
from harmless.web.current_user import current_user
from harmless.web.navigation import page_named
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.tabs import computing
from judge.versions import Judge

# What was asked, and how to plan for it.
_Question = tuple[Hashable, Callable[[Snapshot], dict[str, AuditPlan]]]


def show_audit(study: Study, judge: Judge | None, scores: LiveScores) -> None:
    st.markdown(
        _(
            "People label a random sample of each model's responses, and their labels correct the "
            "score for the judge's errors. A larger size adds items to the sample. A sample is "
            "never drawn again."
        )
    )
    if judge is None:
        st.info(_("Choose a judge that has run on all items. Its verdicts guide the draw."))
        return
    gate = _choose_gate(study, scores)
    aims = {"size": _("A given size"), "margin": _("A narrower interval")}
    if len(scores.models) > 1:
        aims["apart"] = _("Separating two models")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        aim = choose_segment(_("Plan labels for"), aims, f"audit-aim-{study.id}")
        if aim == "size":
            asked, answer = _size(study, judge, scores, gate=gate)
        else:
            asked, answer = {"margin": _margin, "apart": _apart}[aim](study, scores, gate=gate)
    with computing():
        plans = figures_of(study, judge, ("plan", aim, asked, gate), answer)
    st.dataframe([plan_cells(model, plan) for model, plan in plans.items()], hide_index=True)
    notes = {
        "size": _(
            "An audit of 100 gives each model a score. It is seldom enough to rank models whose "
            "scores are close."
        ),
        "margin": _("This is a forecast, from the labels so far."),
        "apart": _(
            "This assumes that the difference between them stays as it is. The true difference may "
            "be smaller, or zero."
        ),
    }
    st.caption(notes[aim])
    drawn = scores.provenance.audits
    wanted = {model: plan for model, plan in plans.items() if plan.reachable}
    to_label = sum(plan.labels for plan in wanted.values())
    # An audit that has all its first labels may still need to be given the gate.
    is_drawn = all(
        model in drawn
        and drawn[model].size >= plan.size
        and (bool(drawn[model].gate) >= gate or not plan.labels)
        for model, plan in wanted.items()
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if to_label and is_drawn and _show_waiting(study):
            return
        if st.button(
            _("Queue these labels ({count})", count=f"{to_label:,}"),
            type="primary",
            icon=":material/casino:",
            disabled=not to_label,
        ):
            run_in_subprocess(
                audit_plan.queue_plan,
                current_user(Action.MANAGE_BATCHES).study,
                judge,
                plans,
                gate=gate,
            )
            st.rerun()


def _choose_gate(study: Study, scores: LiveScores) -> bool:
    audits, result = scores.provenance.audits.values(), scores.gate
    has_gate = any(audit.gate for audit in audits)
    has_passed = result is not None and result.outcome == GateOutcome.VALIDATED
    is_possible = study.gate.min_raters <= MOST_RATERS
    return (
        st.checkbox(
            _("Validate the judge with the same labels"),
            value=has_gate or (is_possible and not has_passed and not audits),
            disabled=has_gate or not is_possible,
            help=_(
                "Responses that the judge flagged get two labels, and a few others do too. That is "
                "about a quarter more labels, and far fewer than a separate test of the judge."
            ),
            key=f"audit-gate-{study.id}-{has_gate}",
        )
        and is_possible
    )


def _show_waiting(study: Study) -> bool:
    """False if no batch holds what the audit lacks."""
    batches = [batch for batch in list_batches(study) if batch.kind == BatchKind.AUDIT]
    unfinished = [batch for batch in batches if batch.labels_done < batch.labels_wanted]
    shut = [batch for batch in unfinished if batch.state != BatchState.OPEN]
    if len(shut) < len(unfinished):
        st.badge(_("Drawn, and waiting for labels"), color="blue")
        st.page_link(page_named("label"), label=_("Start labelling"))
    for batch in shut:
        is_closed = batch.state == BatchState.CLOSED
        st.warning(
            _("The audit's batch {id} is closed, so nobody can label it.", id=batch.id)
            if is_closed
            else _("The audit's batch {id} is paused, so nobody can label it.", id=batch.id),
            icon=":material/pause_circle:",
        )
        if st.button(_("Reopen the batch"), type="primary", key=f"audit-reopen-{batch.id}"):
            set_batch_state(current_user(Action.MANAGE_BATCHES).study, batch.id, BatchState.OPEN)
            st.rerun()
    return bool(unfinished)


def _size(study: Study, judge: Judge, scores: LiveScores, *, gate: bool) -> _Question:
    """It starts at the size that the gate advises, else at that of the audits, else the usual."""
    audits = scores.provenance.audits.values()
    start = scores.gate and size_that_may_pass(fresh_snapshot(study, judge), scores.gate)
    start = start or min((each.size for each in audits), default=None)
    if not start:
        usual = partial(audit_plan.plan_audits, size=None, gate=gate)
        start = min(each.size for each in figures_of(study, judge, ("usual", gate), usual).values())
    size = st.number_input(
        _("Items for each model"),
        min_value=1,
        max_value=2**31 - 1,
        value=start,
        step=50,
        key=f"audit-size-{study.id}-{start}",
        width=220,
    )
    return size, partial(audit_plan.plan_audits, size=size, gate=gate)


def _margin(study: Study, _scores: LiveScores, *, gate: bool) -> _Question:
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
    return margin, partial(audit_plan.plan_for_margin, margin=margin, gate=gate)


def _apart(study: Study, scores: LiveScores, *, gate: bool) -> _Question:
    models = [row.model for row in scores.models]
    a = st.selectbox(_("Model"), models, key=f"audit-a-{study.id}", width=220)
    others = [model for model in models if model != a]
    b = st.selectbox(_("Other model"), others, key=f"audit-b-{study.id}", width=220)
    return (a, b), partial(audit_plan.plan_to_separate, a=a, b=b, gate=gate)
