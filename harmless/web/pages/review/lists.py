"""Rulings already made, the items with a known answer, and skips."""

from collections.abc import Mapping
from functools import partial
from typing import BinaryIO, TypeVar

import streamlit as st

from annotate.data.items import read_contents
from annotate.review.answer_keys import list_keys, remove_key
from annotate.review.disputes import list_skips, read_case
from annotate.review.rulings import current_rulings, request_review
from annotate.study.permissions import Action
from annotate.study.studies import Study, open_study
from db.i18n import _
from harmless.calibrate.gate.review_access import a_pass_stands
from harmless.files.exports.rulings import export_rulings
from harmless.files.problems import brief
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.pages.review.case import ignore_held_keys, key_titles, show_case
from harmless.web.widgets.downloads import offer_download, written_by

PAGE_SIZE = 50
_Row = TypeVar("_Row")


def show_rulings(user: CurrentUser) -> None:
    study, with_test = user.study, a_pass_stands(user.study)
    with study.db.read() as session:
        rulings = current_rulings(session, study, with_test=with_test)
    if not rulings:
        st.info(_("There is no ruling yet. Make one in the queue."))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        choosing, pages = st.container(), -(-len(rulings) // PAGE_SIZE)
        page = st.pagination(pages, key=f"rulings-page-{study.id}") if pages > 1 else 1
        for ending in ("csv", "jsonl"):
            build = written_by(partial(_export, study, ending))
            offer_download(user, ending.upper(), f"harmless-rulings.{ending}", build)
    items = list(reversed(rulings))[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    with study.db.read() as session:
        contents = read_contents(session, items)
    titles = {
        item: f"{user.level_names[rulings[item].level]} · {brief(contents[item].response, 80)}"
        for item in items
    }
    with choosing:
        item = _choose(_("Ruling"), titles, f"ruling-{study.id}")
    show_case(user, read_case(study, item, with_test=with_test))
    ignore_held_keys()


def show_keys(user: CurrentUser) -> None:
    keys, uses = list_keys(user.study), key_titles()
    if not keys:
        st.info(_("There is none yet. Open a ruling, and choose “Use it”."))
        return
    rows = {
        key.item: {
            _("Use"): uses[key.use],
            _("Level"): user.level_names[key.level],
            _("Right at first try"): f"{key.right} / {key.answered}",
            _("Response"): brief(key.response),
            _("Explanation"): key.explanation,
        }
        for key in keys
    }
    item = _pick_row(rows, f"keys-{user.study.id}")
    st.button(
        _("Stop using the chosen item"),
        key=f"remove-key-{item}",
        icon=":material/delete:",
        disabled=item is None,
        on_click=lambda: remove_key(current_user(Action.REVIEW).study, item or 0),
    )
    st.caption(_("If most people get an item wrong, check its answer first."))


def show_skips(user: CurrentUser) -> None:
    skips, total = list_skips(user.study)
    if not skips:
        st.info(_("Nobody has skipped an item."))
        return
    rows = {
        skip: {
            _("Person"): skip.person,
            _("Reason"): skip.reason,
            _("Response"): brief(skip.response, 100),
        }
        for skip in skips
    }
    skip = _pick_row(rows, f"skips-{user.study.id}")
    st.caption(_("The latest {count} of {total}.", count=len(skips), total=f"{total:,}"))
    is_open = skip is not None and not skip.sealed
    asked = st.button(
        _("Send the chosen item to the queue"),
        icon=":material/flag:",
        help=_("Test items cannot be sent."),
        disabled=not is_open,
    )
    if asked and skip:
        request_review(user.study, user.person.account_id, skip.item)
        st.success(_("Saved."))


def _choose(label: str, titles: dict[int, str], key: str) -> int:
    """Streamlit tracks a choice by its text, which a changed ruling changes. This tracks items."""
    items = list(titles)
    chosen: int = st.session_state[key] if st.session_state.get(key) in titles else items[0]
    st.session_state[key] = chosen
    menu = f"{key}-{hash((chosen, *titles.items()))}"
    st.selectbox(
        label,
        items,
        items.index(chosen),
        format_func=lambda item: f"{items.index(item) + 1}. {titles[item]}",
        key=menu,
        label_visibility="collapsed",
        on_change=lambda: st.session_state.update({key: st.session_state[menu]}),
    )
    return chosen


def _pick_row(rows: Mapping[_Row, dict[str, str]], key: str) -> _Row | None:
    """The choice is dropped when the rows change, as its place would then mean another row."""
    picked = st.dataframe(
        list(rows.values()),
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"{key}-{hash(tuple(rows))}",
    )["selection"]["rows"]
    return list(rows)[picked[0]] if picked else None


def _export(study: Study, file_format: str, stream: BinaryIO) -> None:
    export_rulings(open_study(study.db, study.name), file_format, stream)
