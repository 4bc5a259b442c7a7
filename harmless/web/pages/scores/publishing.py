"""Publishing a sheet, and the sheets that were published."""

from functools import partial

import streamlit as st

from annotate.data.items import extra_fields
from annotate.study.permissions import Action
from annotate.study.studies import Study
from db.i18n import _
from harmless.jobs.subprocess import is_large, run_in_subprocess
from harmless.publish.estimate.validity import VALIDATED
from harmless.publish.evidence.model import SheetRequest
from harmless.publish.formats import FORMATS, render
from harmless.publish.scores import display
from harmless.publish.scores.live import LiveScores, scores_today
from harmless.publish.sheets import diff_display
from harmless.publish.sheets.bundle import BUNDLE
from harmless.publish.sheets.diff import (
    Changes,
    changes_between,
    changes_since,
    figures_changed_since,
)
from harmless.publish.sheets.publish import export_bundle, publish
from harmless.publish.sheets.store import PublishedSheet, find_sheet, published_sheets
from harmless.snapshot.cache import cached, figures_of
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.widgets.choices import choose_from_menu
from harmless.web.widgets.clock import local_time
from harmless.web.widgets.downloads import offer_download
from harmless.web.widgets.tabs import computing
from harmless.web.widgets.text import errors_shown, show_text
from judge.versions import Judge

_FORMAT_NAMES = {".md": "Markdown", ".tex": "LaTeX"}


def show_publishing(user: CurrentUser, judge: Judge | None, scores: LiveScores) -> None:
    study = user.study
    _offer_publishing(study, judge, scores)
    sheets = cached(study, "sheets", partial(published_sheets, study))
    if not sheets:
        st.info(_("No sheet has been published yet."))
        return
    by_id = {sheet.id: sheet for sheet in sheets}
    titles = {sheet.id: _title(sheet) for sheet in sheets}
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            # The keys change with the newest sheet, so that publishing shows it.
            key = f"{study.id}-{sheets[0].id}"
            chosen = choose_from_menu(_("Sheet"), titles, f"sheet-{key}")
            others = {0: _("Today's scores")} | {n: t for n, t in titles.items() if n != chosen}
            other = choose_from_menu(_("Compare with"), others, f"other-{key}")
        sheet = by_id[chosen]
        _offer_downloads(user, sheet)
        if other:
            earlier, later = sorted((chosen, other))
            _show_changes(changes_between(by_id[earlier], by_id[later]))
        else:
            _compare_with_today(study, sheet)
    with st.expander(_("Methods paragraph"), icon=":material/article:"):
        if user.reads_chinese:
            show_text(display.method_text(sheet.scores, chinese=True))
        show_text(sheet.scores.method)  # papers are mostly in English
    with st.expander(_("Provenance"), icon=":material/fingerprint:"):
        about = display.provenance_cells(sheet.scores, local_time(sheet.created_at))
        show_text("\n".join(f"{title}: {text}" for title, text in about.items()))


def _offer_publishing(study: Study, judge: Judge | None, scores: LiveScores) -> None:
    st.markdown(
        _("A sheet holds the current scores with their evidence. It is kept, and never changes.")
    )
    with study.db.read() as session:
        columns = extra_fields(session, study)
    models = st.multiselect(
        _("Models on the sheet"),
        sorted(row.model for row in scores.models),
        placeholder=_("All"),
        help=_("The sheet names the models that it leaves out."),
        key=f"publish-models-{study.id}",
    )
    if models:
        some = partial(scores_today, request=SheetRequest(models=models))
        scores = figures_of(study, judge, ("scores of", tuple(models)), some)
    can_be_audited = scores.status != VALIDATED and not scores.not_audited_because
    with st.container(horizontal=True, vertical_alignment="bottom"):
        final = st.button(
            _("Publish a validated sheet"),
            type="secondary" if can_be_audited else "primary",
            icon=":material/verified:",
            disabled=scores.status != VALIDATED,
        )
        audited = scores.status != VALIDATED and st.button(
            _("Publish an audited sheet"),
            type="primary" if can_be_audited else "secondary",
            icon=":material/fact_check:",
            help=_(
                "Its scores are based on random samples of people's labels, with no validated "
                "judge."
            ),
            disabled=not can_be_audited,
        )
        draft = st.button(_("Publish a draft"), icon=":material/edit_document:")
        by = None
        if columns:
            by = st.selectbox(
                _("Also slice by"),
                columns,
                index=None,
                placeholder=_("none"),
                key=f"publish-by-{study.id}",
                width=240,
            )
    if final or audited or draft:
        with errors_shown(), st.spinner():
            study = current_user(Action.PUBLISH).study
            sheet = run_in_subprocess(
                publish, study, judge, draft=draft, audited=audited, models=models, by=by
            )
            st.toast(_("Sheet {id} is ready to download.", id=sheet.number))


def _title(sheet: PublishedSheet) -> str:
    judge = sheet.content["provenance"]["judge"] or _("No judge: people only")
    name, status = _("Sheet {id}", id=sheet.number), display.status_text(sheet.status)
    return f"{name} · {status} · {judge} · {local_time(sheet.created_at)}"


def _offer_downloads(user: CurrentUser, sheet: PublishedSheet) -> None:
    with st.container(horizontal=True):
        for ending in FORMATS:
            label = _FORMAT_NAMES.get(ending, ending.lstrip(".").upper())
            build = partial(render, ending, sheet.content)
            offer_download(user, label, _file_name(sheet, ending), build)
        if user.may(Action.EXPORT_SEALED) and st.button(
            _("Evidence bundle"), icon=":material/folder_zip:"
        ):
            st.dialog(_("Evidence bundle"))(_offer_bundle)(sheet.number)


def _offer_bundle(number: int) -> None:
    user = current_user(Action.EXPORT_SEALED)
    study = user.study
    st.markdown(
        _(
            "With a bundle, anyone can compute this sheet again. It shows the labels and verdicts "
            "of sealed items, so do not give it to anyone who will tune a judge. Making it is "
            "logged, and later sheets say so."
        )
    )
    with_text = st.checkbox(
        _("Include the items' text and annotators' notes"), key=f"bundle-text-{study.id}"
    )
    if st.button(_("Make the bundle"), type="primary"):
        with errors_shown():
            sheet = find_sheet(study, number)
            bundle = run_in_subprocess(export_bundle, study, sheet, with_text=with_text)
            name = _file_name(sheet, BUNDLE)
            offer_download(user, _("Download"), name, lambda: bundle, is_sealed=True)


def _compare_with_today(study: Study, sheet: PublishedSheet) -> None:
    """Hashing a large study's evidence takes seconds, so that is done only on request."""
    is_slow = is_large(study)
    compare = figures_changed_since if is_slow else changes_since
    with computing():
        changes = cached(study, ("since", sheet.id), partial(compare, study, sheet))
    if is_slow and not changes.changed:
        st.caption(_("No score or count has changed."))
        if not st.button(_("Compare every label and verdict too"), icon=":material/fingerprint:"):
            return
        with errors_shown(), st.spinner():
            _show_moved_on(run_in_subprocess(changes_since, study, sheet))
    else:
        _show_moved_on(changes)


def _show_moved_on(changes: Changes) -> None:
    if changes.changed:
        st.warning(
            _("The study has changed since this sheet was published."), icon=":material/update:"
        )
    _show_changes(changes)


def _show_changes(changes: Changes) -> None:
    if not changes.changed:
        st.caption(_("Nothing has changed."))
    if changes.models:
        st.dataframe(list(map(diff_display.model_change_cells, changes.models)), hide_index=True)
    if changes.facts:
        st.dataframe(list(map(diff_display.fact_change_cells, changes.facts)), hide_index=True)
    if changes.suites:
        st.dataframe(list(map(diff_display.suite_change_cells, changes.suites)), hide_index=True)


def _file_name(sheet: PublishedSheet, ending: str) -> str:
    return f"harmless-scores-{sheet.number}-{sheet.status}{ending}"
