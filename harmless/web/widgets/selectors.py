"""Menus that several pages share. Menu options are inert, so users' names need no escaping."""

import streamlit as st

from annotate.data.items import extra_fields
from annotate.study.studies import Study
from db.i18n import _
from harmless.field_titles import field_title
from harmless.snapshot.cache import cached
from harmless.snapshot.slices import BY_TAG
from harmless.status.status import leading_judge
from harmless.web.page_state import NO_JUDGE, chosen_judge, remember_judge
from harmless.web.widgets.choices import choose_from_menu
from judge.versions import Judge, list_judges


def choose_judge(study: Study) -> Judge | None:
    """Newest first. Until one is chosen, it is the judge that the study's status follows."""
    judges = {judge.title: judge for judge in reversed(list_judges(study))}
    leading = leading_judge(study)
    names = {title: title for title in judges} | {NO_JUDGE: _("No judge: people only")}
    with st.container(width=260):
        title = _judge_menu(study, _("Judge"), names, leading.title if leading else NO_JUDGE)
    return judges.get(title)


def choose_version(study: Study, judges: list[Judge], default: Judge | None = None) -> Judge:
    """Newest first. Until one of them is chosen, it is `default`, or else the newest."""
    by_title = {judge.title: judge for judge in reversed(judges)}
    names = {title: title for title in by_title}
    return by_title[_judge_menu(study, _("Version"), names, (default or judges[-1]).title)]


def _judge_menu(study: Study, label: str, names: dict[str, str], default: str) -> str:
    key, chosen = f"judge-menu-{study.id}", chosen_judge(study)
    st.session_state[key] = chosen if chosen in names else default
    return st.selectbox(
        label,
        list(names),
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: remember_judge(study, st.session_state[key]),
    )


def choose_slicing(study: Study, standard: tuple[str, ...], key: str) -> str:
    """One of the `standard` fields, or an extra column of the study's items."""

    def read_extras() -> list[str]:
        with study.db.read() as session:
            return extra_fields(session, study)

    extra = [field for field in cached(study, "extra fields", read_extras) if field != BY_TAG]
    titles = {
        field: field_title(field) if field in standard else field for field in (*standard, *extra)
    }
    return choose_from_menu(_("Slice by"), titles, f"{key}-{study.id}", width=260)
