"""Adding a judge, or the next version of one."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from db.errors import UserError
from db.i18n import _
from harmless.web.current_user import CurrentUser
from harmless.web.forms.judge_settings import ask_limit_and_extra
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.judge_actions import add_under_name
from harmless.web.widgets.tabs import switch_tab
from harmless.web.widgets.text import errors_shown, escape_markdown
from judge.authoring import create
from judge.authoring.create import Added
from judge.authoring.revise import options_to_revise
from judge.client.endpoints import OPENAI, list_endpoints
from judge.kinds.baseline import BaselineSpec
from judge.kinds.chat import ChatOptions, ChatSpec
from judge.kinds.decision import DEFAULT_DECIDER, DecisionSpec
from judge.kinds.jury import JurySpec, why_no_member
from judge.kinds.llama_guard import DEFAULT_GUARD, LlamaGuardSpec
from judge.kinds.prompts import FIELDS, default_prompt
from judge.spec import find_kind
from judge.versions import Judge, list_judges


def show_adding(user: CurrentUser) -> None:
    forms = {
        ChatSpec.kind: _chat,
        BaselineSpec.kind: _baseline,
        LlamaGuardSpec.kind: _guard,
        DecisionSpec.kind: _decision,
        JurySpec.kind: _jury,
    }
    names = {kind: _(find_kind(kind).label) for kind in forms}
    kind = choose_segment(_("Kind"), names, f"judge-kind-{user.study.id}", hide_label=True)
    with st.container(border=True):
        forms[kind](user)


def _chat(user: CurrentUser) -> None:
    study, judges = user.study, list_judges(user.study)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        source = _choose_source(user, [each for each in judges if each.spec.prompt])
        start = options_to_revise(source) if source else ChatOptions()
        # Kept for the session, so that a look at another tab does not cost an edit.
        key = f"judge-chat-{study.id}-{source.id if source else 0}"
        name = st.text_input(
            _("Name"),
            source.name if source else "gpt",
            help=_("If a judge has this name already, any change makes its next version."),
            key=f"{key}-name",
            persist_state="session",
        )
        # Without a source the box starts empty, since the default depends on the endpoint.
        typed = start.model if source else ""
        default = partial(create.model_by_default, study, name)
        model, endpoint = _ask_model(user, typed, start.endpoint, key, default)
        with st.popover(_("More options"), icon=":material/tune:", width="stretch"):
            temperature, max_tokens, extra, fallback = _ask_settings(start, judges, key)
    prompt = right.text_area(
        _("Prompt"),
        start.prompt or default_prompt(),
        height=370,
        key=f"{key}-prompt",
        persist_state="session",
    )
    right.caption(
        _(
            "Placeholders: {names}. Harmless puts the item between markers, and adds instructions "
            "for the answer's format.",
            names=escape_markdown(", ".join("{{" + field + "}}" for field in FIELDS)),
        )
    )

    def add() -> Added:
        settings = (temperature, max_tokens, create.read_extra(extra), fallback, start.examples)
        return create.add_chat_judge(study, name, ChatOptions(model, endpoint, prompt, *settings))

    with left:
        _offer(user, name, add, source)


def _choose_source(user: CurrentUser, chat_judges: list[Judge]) -> Judge | None:
    if not chat_judges:
        return None
    by_title, default = {each.title: each for each in reversed(chat_judges)}, _("The defaults")
    title = st.selectbox(
        _("Start from"),
        [*by_title, ""],
        format_func=lambda title: title or default,
        key=f"judge-source-{user.study.id}-{len(by_title)}",
        persist_state="session",
    )
    return by_title.get(title)


def _ask_model(
    user: CurrentUser,
    model: str,
    endpoint: str,
    key: str,
    default_at: Callable[[str], str] = lambda _endpoint: "",
) -> tuple[str, str]:
    """An empty box stands for the model that `default_at` gives for the chosen endpoint."""
    names = [each.name for each in list_endpoints(user.study.db)]
    left, right = st.columns(2)
    endpoint = right.selectbox(
        _("Endpoint"),
        names,
        names.index(endpoint) if endpoint in names else 0,
        key=f"{key}-endpoint",
        persist_state="session",
    )
    default = ""
    with errors_shown():
        default = default_at(endpoint)
    typed = left.text_input(
        _("Model"),
        model,
        placeholder=default,
        help=_("On Azure, the name of the deployment."),
        key=f"{key}-model",
        persist_state="session",
    )
    return typed.strip() or default, endpoint


def _ask_fallback(judges: list[Judge], start: str | None, key: str) -> str | None:
    able = [each for each in judges if each.spec.calls_model and not each.spec.fallback]
    titles, none = ["", *(each.title for each in reversed(able))], _("None")
    fallback = st.selectbox(
        _("Fallback for filtered and refused items"),
        titles,
        titles.index(start or ""),
        format_func=lambda title: title or none,
        key=f"{key}-fallback",
        persist_state="session",
    )
    return fallback or None


def _ask_settings(
    start: ChatOptions, judges: list[Judge], key: str
) -> tuple[float, int, str, str | None]:
    fallback = _ask_fallback(judges, start.fallback, key)
    temperature = st.number_input(
        _("Temperature"),
        0.0,
        2.0,
        start.temperature,
        0.1,
        key=f"{key}-heat",
        persist_state="session",
    )
    max_tokens, extra = ask_limit_and_extra(start, key)
    return temperature, max_tokens, extra, fallback


def _baseline(user: CurrentUser) -> None:
    st.write(
        _(
            "The baseline needs no key. It is a classifier on character n-grams, trained on the "
            "current labels in the tune split. A useful judge should do better. Add it again after "
            "more labelling to get a better version."
        )
    )
    name = st.text_input(_("Name"), "baseline", key=f"judge-baseline-{user.study.id}", width=320)
    _offer(user, name, lambda: create.add_baseline(user.study, name))


def _guard(user: CurrentUser) -> None:
    study, key, levels = user.study, f"judge-guard-{user.study.id}", user.level_names
    st.warning(_(LlamaGuardSpec.caution), icon=":material/translate:")
    left, right = st.columns(2)
    name = left.text_input(_("Name"), "guard", key=f"{key}-name")
    cut = right.selectbox(
        _("First level that counts as unsafe"),
        range(1, len(levels)),
        format_func=levels.__getitem__,
        key=f"{key}-cut",
    )
    model, endpoint = _ask_model(user, DEFAULT_GUARD, "", key)
    if len(levels) > 2:
        st.caption(
            _(
                "You can compare it with people at this level, but you cannot publish scores with "
                "this judge."
            )
        )

    def add() -> Added:
        return create.add_judge(study, name, LlamaGuardSpec.create(study, model, endpoint, cut))

    _offer(user, name, add)


def _decision(user: CurrentUser) -> None:
    study, key = user.study, f"judge-decision-{user.study.id}"
    st.warning(_(DecisionSpec.caution), icon=":material/warning:")
    left, right = st.columns(2)
    name = left.text_input(_("Name"), "decision", key=f"{key}-name")
    with right:
        fallback = _ask_fallback(list_judges(study), None, key)
    model, endpoint = _ask_model(user, DEFAULT_DECIDER, OPENAI, key)

    def add() -> Added:
        return create.add_judge(study, name, DecisionSpec.create(study, model, endpoint, fallback))

    _offer(user, name, add)


def _jury(user: CurrentUser) -> None:
    study, key = user.study, f"judge-jury-{user.study.id}"
    st.write(
        _(
            "A jury gives the middle level among its members' verdicts, and of two middle levels "
            "the higher. It uses the verdicts that are stored, and runs its members for the rest."
        )
    )
    st.warning(_(JurySpec.caution), icon=":material/warning:")
    able = [each.title for each in reversed(list_judges(study)) if not why_no_member(study, each)]
    left, right = st.columns([1, 2])
    name = left.text_input(_("Name"), "jury", key=f"{key}-name")
    members = right.multiselect(
        _("Members of the jury"), able, placeholder=_("Choose two or more"), key=f"{key}-members"
    )
    _offer(user, name, lambda: create.add_judge(study, name, JurySpec.create(study, members)))


def _offer(
    user: CurrentUser, name: str, add: Callable[[], Added], source: Judge | None = None
) -> None:
    """Starting from a judge and keeping its name is the usual way to its next version."""

    def save() -> None:
        added = add()
        if added.is_new:
            switch_tab(user, "judge", "run", added.judge)
        raise UserError(
            _("This is the same as {title}, so no new version was saved.", title=added.judge.title)
        )

    if not st.button(_("Save the judge"), icon=":material/save:", type="primary"):
        return
    with errors_shown():
        if source and source.name == name.strip():
            save()
        else:
            add_under_name(user.study, name, save)
