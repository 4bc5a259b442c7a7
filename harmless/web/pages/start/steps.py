"""What each step of the guided start shows. The controls are those of the other pages."""

from collections.abc import Callable

import streamlit as st

from annotate.study.permissions import Action
from db.i18n import _
from harmless.publish.scores.live import scores_today
from harmless.snapshot.cache import figures_of, fresh_snapshot
from harmless.status.status import leading_judge
from harmless.web.current_user import CurrentUser
from harmless.web.forms import endpoints
from harmless.web.forms.collect import show_collect
from harmless.web.forms.models import choose_endpoint, offer_price, offered_models
from harmless.web.navigation import link_to_page
from harmless.web.pages.judge.progress import show_runs
from harmless.web.pages.judge.running import ask_run_cap, preview_run
from harmless.web.pages.scores.audit import show_audit
from harmless.web.pages.team.people import show_people
from harmless.web.widgets.judge_actions import start_or_offer_to_resume
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import errors_shown, escape_markdown
from judge.authoring.create import add_chat_judge, model_by_default
from judge.kinds.chat import ChatOptions
from judge.runs.runs import RunOptions, changing_runs
from judge.versions import Judge

Show = Callable[[CurrentUser], None]
_JUDGE_NAME = "judge"


def connect(user: CurrentUser) -> None:
    db = user.study.db
    st.write(
        _(
            "A provider is the service that runs the models. Choose yours and paste its API key. "
            "Harmless calls a connection to a provider an endpoint."
        )
    )
    left, right = st.columns([3, 2], border=True)
    with left, errors_shown():
        if user.may(Action.MANAGE_ENDPOINTS):
            endpoints.add_form(db)
        else:
            st.info(_(endpoints.OWNERS_ONLY), icon=":material/lock:")
    with right, errors_shown():
        if not (ready := endpoints.ready_endpoints(db)):
            st.caption(_("Once you have saved an endpoint, you can check its connection here."))
            return
        show_table(
            [{_("Endpoint"): e.name, _("API key"): endpoints.describe_key(e)} for e in ready]
        )
        endpoints.check_form(db)


def collect(user: CurrentUser) -> None:
    st.write(_("Choose the prompts and the models to measure. You see the cost before you start."))
    show_collect(user)


def judge(user: CurrentUser) -> None:
    st.write(
        _(
            "The judge is a model that rates every response. People then check a sample of its "
            "ratings. Choose a strong model that reads Cantonese well."
        )
    )
    changing, chosen = changing_runs(user.study), leading_judge(user.study)
    if chosen is None or chosen.spec.is_imported:
        _add_judge(user)
        return
    left, right = st.columns(2)
    with left:
        with st.container(border=True), errors_shown():
            _run_judge(user, chosen)
        with st.expander(_("Use another model as the judge")), errors_shown():
            _add_judge(user)
    with right:
        show_runs(changing)


def _add_judge(user: CurrentUser) -> None:
    study, key = user.study, f"start-judge-{user.study.id}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (endpoint := choose_endpoint(study.db, key)) is None:
            return
        usual, offered = (
            model_by_default(study, _JUDGE_NAME, endpoint.name),
            offered_models(endpoint),
        )
        model = st.selectbox(
            _("The judge's model"),
            offered,
            offered.index(usual) if usual in offered else None,
            accept_new_options=True,
            placeholder=_("Choose a model, or type its name"),
            key=f"{key}-model-{endpoint.name}",
            width=320,
        )
        if st.button(_("Save the judge"), type="primary", disabled=not model) and model:
            add_chat_judge(study, _JUDGE_NAME, ChatOptions(model, endpoint.name))
            st.rerun()


def _run_judge(user: CurrentUser, chosen: Judge) -> None:
    study, spec = user.study, chosen.spec
    st.markdown(f"**{escape_markdown(chosen.title)}** &nbsp; {escape_markdown(spec.model)}")
    if spec.calls_model:
        offer_price(user, spec.endpoint, spec.model)
    options = RunOptions(max_cost=ask_run_cap(user, chosen))
    estimate = preview_run(user, chosen, options)
    if st.button(
        _("Start the run"),
        type="primary",
        icon=":material/play_arrow:",
        disabled=not estimate.items,
    ):
        start_or_offer_to_resume(study, chosen, options)


def invite(user: CurrentUser) -> None:
    st.write(
        _(
            "Annotators are the people who label responses. You need at least two, and you can be "
            "one of them. Make a link for each person, and ask them to start after you have drawn "
            "the audit."
        )
    )
    show_people(user)
    label = _("Recommended: practise together first, in a pilot of 30 responses")
    link_to_page("study", label, "pilot", icon=":material/flag:")


def audit(user: CurrentUser) -> None:
    study = user.study
    chosen = leading_judge(study)
    with computing():
        if chosen is None or not len(fresh_snapshot(study, chosen)):
            st.info(_("Collect responses and run the judge first. Its verdicts guide the draw."))
            return
        scores = figures_of(study, chosen, "scores", scores_today)
    show_audit(study, chosen, scores)
    st.caption(_("When the audit is labelled, Home leads you on to the score sheet."))
