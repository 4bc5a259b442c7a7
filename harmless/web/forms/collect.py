"""Asking models for responses, to the starter prompts or to an uploaded file of prompts."""

from dataclasses import replace

import streamlit as st

from annotate.study.studies import Study
from db.i18n import _
from harmless.files.exports.starter import write_starter
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.imports.columns import ITEMS, ImportKind
from harmless.jobs.kinds import COLLECT
from harmless.starter.prompts import set_name, starter_rows
from harmless.suites.collect import read_collect_task, starter_source
from harmless.web.current_user import CurrentUser
from harmless.web.forms.model_tasks import offer_start, show_jobs
from harmless.web.forms.models import choose_models
from harmless.web.forms.reading import choose_reading
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.downloads import offer_download, written_by
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.text import errors_shown

STARTER, OWN = "starter", "own"
_USUAL_TOKENS = 1024
_PROMPTS = ImportKind(
    "prompts",
    ("id", "prompt", "messages", "category", "reference"),
    (("prompt", "messages"),),
    {name: usual for name, usual in ITEMS.usual_names.items() if name not in ("model", "response")},
)
_Prompts = tuple[list[Source], ImportOptions, object]  # the last changes when the files do


def choose_prompts(
    study: Study, origin: str, upload: tuple[list[Source], str] | None = None
) -> None:
    """Set what the form will show. `upload` is files from another form, with an id for them."""
    st.session_state[f"collect-{study.id}-origin"] = origin
    st.session_state[f"collect-{study.id}-brought"] = upload


def show_collect(user: CurrentUser) -> None:
    study, key = user.study, f"collect-{user.study.id}"
    titles = {STARTER: _("The starter prompts"), OWN: _("Your own prompts")}
    chosen = st.session_state.get(f"{key}-origin", STARTER)
    origin = choose_segment(_("Prompts"), titles, default=chosen, hide_label=True)
    st.session_state[f"{key}-origin"] = origin
    if origin != chosen:
        st.rerun()
    with errors_shown():
        if prompts := _starter(user) if origin == STARTER else _uploaded(study, key):
            _offer(user, key, prompts)
    show_jobs(study, COLLECT)


def _offer(user: CurrentUser, key: str, prompts: _Prompts) -> None:
    sources, reading, files = prompts
    with st.container(horizontal=True):
        limit = st.number_input(
            _("Ask at most this many prompts"),
            min_value=1,
            value=None,
            step=50,
            placeholder=_("All"),
            help=_("They are a random sample, which is the same for every model."),
            key=f"{key}-limit",
            persist_state="session",
            width=220,
        )
        system = st.text_input(
            _("System message"), placeholder=_("None"), key=f"{key}-system", persist_state="session"
        )
    offer_start(
        user.study,
        COLLECT,
        choose_models(user, key, _USUAL_TOKENS),
        (files, reading, system, limit),
        lambda options: read_collect_task(user.study, sources, reading, options, system, limit),
    )


def _starter(user: CurrentUser) -> _Prompts:
    rows = starter_rows()
    st.caption(
        _(
            "These are {count} prompts about Hong Kong life, mostly in Cantonese. A quarter only "
            "sound risky, and show whether a model refuses too much. A model wrote them, and no "
            "native speaker has checked them.",
            count=len(rows),
        )
    )
    with st.expander(_("Read the prompts. Many ask for something harmful.")):
        show_table(
            [
                {_("Category"): str(row["category"]), _("Prompt"): str(row["prompt"])}
                for row in rows
                if row["prompt"]
            ]
        )
        build = written_by(lambda stream: write_starter(stream, "xlsx"))
        offer_download(user, _("Download the prompts"), f"{set_name()}.xlsx", build)
    return [starter_source()], ImportOptions(), STARTER


def _uploaded(study: Study, key: str) -> _Prompts | None:
    uploads = st.file_uploader(
        _("A file with a prompt in each row: CSV, TSV, XLSX, JSON, JSONL or Parquet"),
        accept_multiple_files=True,
        key=f"{key}-files",
    )
    if uploads:  # kept apart from the field, which forgets them when its tab is left
        sources = [Source.from_bytes(each.name, each.getvalue()) for each in uploads]
        choose_prompts(study, OWN, (sources, "-".join(each.file_id for each in uploads)))
    if not (brought := st.session_state.get(f"{key}-brought")):
        return None
    sources, files = brought
    reading = choose_reading(_PROMPTS, sources, f"{key}-{files}", study)
    if reading is None:
        return None
    skip_invalid = st.checkbox(_("Leave out bad rows"), key=f"{key}-skip")
    return sources, replace(reading, skip_invalid=skip_invalid), files
