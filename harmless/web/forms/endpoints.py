"""The forms that connect a provider. The Judge page and the guided start both show them."""

from ipaddress import ip_address
from urllib.parse import urlsplit

import streamlit as st

from annotate.study.names import checked_name
from annotate.study.permissions import Action
from db.database import Database
from db.errors import UserError
from db.i18n import N_, _
from harmless.web.current_user import current_user
from harmless.web.widgets.choices import choose_from_menu
from harmless.web.widgets.confirm import confirm
from harmless.web.widgets.text import escape_markdown
from judge.client.check import check_endpoint
from judge.client.credentials import KeySource, key_source
from judge.client.endpoints import (
    Endpoint,
    add_endpoint,
    list_endpoints,
    read_headers,
    remove_key,
    save_key,
)
from judge.client.presets import PRESETS, Preset
from judge.client.prices import set_price
from judge.versions import judges_using

OWNERS_ONLY = N_(
    "Endpoints and prices serve every study in this database, so only an owner of "
    "them all can change them."
)
_SAVED, _SAVES = "endpoint-saved", "endpoint-saves"
_NO_PRESET = Preset("", "", "")


def ready_endpoints(db: Database) -> list[Endpoint]:
    """Those that have a key or need none."""
    found = list_endpoints(db)
    return [each for each in found if each.base_url and key_source(each) != KeySource.MISSING]


def describe_key(endpoint: Endpoint) -> str:
    return {
        KeySource.VARIABLE: _("From the variable {name}", name=endpoint.key_env),
        KeySource.SAVED: _("Saved on this server"),
        KeySource.NOT_NEEDED: _("None"),
        KeySource.MISSING: _("Missing"),
    }[key_source(endpoint)]


def require_owner() -> None:
    """A dialog skips the top of the page."""
    if not current_user(Action.VIEW_STUDY).may(Action.MANAGE_ENDPOINTS):
        raise UserError(_(OWNERS_ONLY))


def listed_judges(users: list[tuple[str, str]]) -> str:
    return _(", ").join(f"{judge} ({study})" for study, judge in users)


def add_form(db: Database) -> None:
    titles = {"": _("Another server")} | {name: _(each.title) for name, each in PRESETS.items()}
    chosen = choose_from_menu(_("Provider"), titles)
    preset = PRESETS.get(chosen, _NO_PRESET)
    if preset.note:
        st.caption(escape_markdown(_(preset.note)))
    with st.form(f"judge-add-endpoint{chosen}", border=False):
        left, right = st.columns([1, 2])
        name = left.text_input(_("Name"), chosen, placeholder="campus")
        url = right.text_input(
            _("Base URL"), preset.base_url, placeholder="http://localhost:8000/v1"
        )
        key = _ask_key("add", _("Leave it empty if the server needs no key."))
        with st.expander(_("More options"), icon=":material/tune:"):
            key_env, version, headers, secret_headers, context, timeout = _ask_more(preset)
        is_sent = st.form_submit_button(_("Save the endpoint"), type="primary")
    if is_sent:
        both = (read_headers(headers.splitlines()), read_headers(secret_headers.splitlines()))
        address = preset.address(url, version.strip())
        if key_env == preset.key_env:  # unseen, it must not follow the URL to another company
            key_env = preset.key_for(address) or ""
        _save(db, Endpoint(name, address, key_env, version, *both, context, timeout), key)
    if saved := st.session_state.pop(_SAVED, None):
        st.success(_("Saved {name}. Check its connection next.", name=escape_markdown(saved)))


def _ask_more(preset: Preset) -> tuple[str, str, str, str, int | None, int | None]:
    left, right = st.columns(2)
    key_env = left.text_input(
        _("Key's variable"),
        preset.key_env or "",
        placeholder="AZURE_KEY",
        help=_("If the server has this environment variable, its key is used instead."),
    )
    version = right.text_input(
        _("Azure api-version"), preset.api_version or "", placeholder="2024-10-21"
    )
    headers = left.text_area(_("Headers"), placeholder="X-Team=safety", height=68)
    secret_headers = right.text_area(_("Secret headers"), placeholder="X-Token=VARIABLE", height=68)
    left, right = st.columns(2)
    context = left.number_input(
        _("Context size"),
        1,
        value=preset.context_tokens,
        step=1024,
        help=_("In tokens. Give it if the server cuts longer requests silently, as Ollama does."),
    )
    timeout = right.number_input(_("Timeout in seconds"), 1, value=None, placeholder="120")
    return key_env.strip(), version, headers, secret_headers, context, timeout


def _ask_key(form: str, hint: str = "") -> str:
    # Each save makes a new field, so that neither the page nor the session keeps the key.
    key = st.text_input(
        _("API key"),
        type="password",
        autocomplete="off",
        placeholder=hint,
        key=f"api-key-{form}-{st.session_state.get(_SAVES, 0)}",
    )
    st.caption(_("The key is saved on the server, outside the database. It is never shown again."))
    if not is_private_connection(st.context.url or ""):
        st.warning(
            _(
                "This page does not use HTTPS, so others on the network could read a key that you "
                "paste here. Paste it in a browser on the computer that runs Harmless."
            ),
            icon=":material/no_encryption:",
        )
    return key.strip()


def is_private_connection(page_url: str) -> bool:
    """Whether what is typed on this page is encrypted, or stays on this computer."""
    parts = urlsplit(page_url)
    try:
        return parts.scheme == "https" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return parts.hostname == "localhost"


def _forget_typed_key() -> None:
    st.session_state[_SAVES] = st.session_state.get(_SAVES, 0) + 1


def _save(db: Database, endpoint: Endpoint, key: str) -> None:
    def save() -> None:
        require_owner()
        st.session_state[_SAVED] = add_endpoint(db, endpoint, key).name
        _forget_typed_key()
        st.rerun()

    name = checked_name(endpoint.name)
    if users := judges_using(db, name):
        consequence = _(
            "These judges use it: {judges}. If the base URL changes, each needs a new version "
            "before it can run again, and the saved key is deleted.",
            judges=listed_judges(users),
        )
        confirm(_("Replace the endpoint {name}?", name=name), consequence, {_("Replace it"): save})
    else:
        save()


def key_form(db: Database) -> None:
    endpoints = {each.name: each for each in list_endpoints(db) if each.base_url}
    name = st.selectbox(_("Endpoint"), list(endpoints), index=None, key="key-endpoint")
    if name is None:
        return
    endpoint = endpoints[name]
    st.caption(escape_markdown(_("The key will be sent only to {url}.", url=endpoint.base_url)))
    if key_source(endpoint) == KeySource.VARIABLE:
        text = _("The variable {name} is set, so a saved key is not used.", name=endpoint.key_env)
        st.info(escape_markdown(text))
    # With the URL in its name, a form that was drawn before the URL changed sends nothing.
    with st.form(f"key-form-{name}-{endpoint.base_url}", border=False):
        key = _ask_key(f"{name}-{endpoint.base_url}")
        with st.container(horizontal=True):
            is_sent = st.form_submit_button(_("Save the key"), type="primary")
            is_removed = st.form_submit_button(
                _("Delete the saved key"), disabled=not endpoint.saved_key()
            )
    if is_sent:
        save_key(db, endpoint, key)
    elif is_removed:
        remove_key(db, name)
    if is_sent or is_removed:
        _forget_typed_key()
        st.rerun()


def check_form(db: Database) -> None:
    names, ready = [each.name for each in list_endpoints(db)], ready_endpoints(db)
    with st.form(f"judge-check-endpoint-{len(ready)}", border=False):
        left, right = st.columns(2)
        name = left.selectbox(_("Endpoint"), names, names.index(ready[0].name) if ready else 0)
        model = right.text_input(_("Model"), placeholder=_("The default judge's model"))
        is_sent = st.form_submit_button(_("Send a greeting"))
    if is_sent:
        with st.spinner(_("Waiting for the endpoint…")):
            check = check_endpoint(db, name, model.strip() or None)
        alert = st.error if not check.ok else st.warning if check.shutdown_date else st.success
        alert(escape_markdown(check.message))


def price_form(db: Database, endpoint: str = "", model: str = "") -> bool:
    """For one model, or else for any. Returns whether a price was saved."""
    with st.form(f"judge-set-price{endpoint}{model}", border=False):
        if not model:
            left, right = st.columns(2)
            endpoint = left.selectbox(_("Endpoint"), [each.name for each in list_endpoints(db)])
            model = right.text_input(_("Model"))
        titles = (_("Input"), _("Cached input"), _("Output"))
        prompt, cached, output = (
            column.number_input(title, 0.0, value=None, format="%.3f")
            for column, title in zip(st.columns(3), titles, strict=True)
        )
        is_sent = st.form_submit_button(_("Save the price"))
    if not is_sent:
        return False
    if prompt is None or output is None:
        st.error(_("Give the prices of input and output, 0 if the model is free."))
        return False
    price = set_price(db, endpoint, model, prompt, output, cached)
    st.success(_("Saved the price of {model}.", model=escape_markdown(price.model)))
    return True
