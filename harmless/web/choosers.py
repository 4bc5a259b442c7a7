"""Menus that several pages share. Menu options are inert, so users' names need no escaping."""

import streamlit as st

from annotate.items import extra_fields
from annotate.studies import Study
from db.wording import N_, _
from harmless.status import leading_judge
from judge.versions import Judge, list_judges

_FIELDS = {
    "model": N_("Model"),
    "category": N_("Category"),
    "language": N_("Language"),
    "tag": N_("Tag"),
}


def choose_judge(study: Study, page: str) -> Judge | None:
    """Newest first, and starting on the judge that the study's status follows."""
    judges = {judge.title: judge for judge in reversed(list_judges(study))}
    leading = leading_judge(study)
    titles, none = [*judges, ""], _("No judge: people only")
    title = st.selectbox(
        _("Judge"),
        titles,
        index=titles.index(leading.title if leading else ""),
        format_func=lambda title: title or none,
        key=f"{page}-judge-{study.id}",
        width=260,
    )
    return judges.get(title)


def choose_field(study: Study, label: str, standard: tuple[str, ...], key: str) -> str:
    with study.db.read() as session:
        extra = [field for field in extra_fields(session, study) if field not in _FIELDS]
    titles = {field: _(_FIELDS[field]) for field in standard} | {field: field for field in extra}
    return st.selectbox(
        label, list(titles), format_func=titles.__getitem__, key=f"{key}-{study.id}", width=260
    )
