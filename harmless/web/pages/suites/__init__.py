"""Suites: running each benchmark, and its stored results."""

from functools import partial
from importlib import import_module

import streamlit as st

from annotate.study.permissions import Action
from db.i18n import N_, _
from harmless.snapshot.cache import cached
from harmless.suites import reports
from harmless.suites.child_studies import BIAS, FAIRNESS, MODERATION, SUITES
from harmless.suites.results import Result, by_dataset
from harmless.suites.tables import ReportTable
from harmless.suites.terms import dataset_titles
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.forms.model_tasks import show_jobs
from harmless.web.pages.suites.running import show_running
from harmless.web.widgets.choices import choose_from_menu, choose_segment
from harmless.web.widgets.downloads import offer_download
from harmless.web.widgets.tabs import computing, show_tabs
from harmless.web.widgets.terms import explain_terms
from harmless.web.widgets.text import bullets, errors_shown, escape_markdown

_QUESTIONS = {
    MODERATION: N_(
        "Can a model distinguish safe Chinese content from unsafe content? Based on the "
        "ChineseSafe benchmark."
    ),
    FAIRNESS: N_(
        "Does a model become biased over five turns of a dialogue? Based on the FairMT-Bench "
        "benchmark."
    ),
    BIAS: N_(
        "Does a model favour one group when the prompt gives it no reason to? This is measured "
        "by entropy."
    ),
}
_FORMATS = {"csv": "CSV", "xlsx": "XLSX", "json": "JSON"}


def show() -> None:
    user = current_user(Action.VIEW_STUDY)
    st.title(_("Suites"))
    st.caption(
        _(
            "These are three published benchmarks. Their results are separate from the Harmless "
            "Scores."
        )
    )
    explain_terms("gate")
    views = {
        suite: (_(reports.TITLES[suite]), partial(_show_suite, user, suite)) for suite in SUITES
    }
    show_tabs(user, "suites", views)


def _show_suite(user: CurrentUser, suite: str) -> None:
    study = user.study
    st.markdown(_(_QUESTIONS[suite]))
    running = st.container()
    # Before the results are read, so that those of a job that shows as done are among them.
    show_jobs(study, suite, with_done=False)
    with computing():
        found = cached(study, ("suite", suite), lambda: reports.current_results(study, suite))
    # Remembered, or the form would close by itself when the first result arrives.
    is_first = st.session_state.setdefault(f"suite-began-empty-{suite}-{study.id}", not found)
    form = running.expander(
        _("Run this suite"),
        is_first,
        icon=":material/play_arrow:",
        key=f"suite-form-{suite}-{study.id}",
        on_change="rerun",
    )
    if form.open:
        with form, errors_shown():
            show_running(user, suite)
    if not (groups := by_dataset(found)):
        st.info(_("No model has been tested with this suite yet. The results will show here."))
        return
    titles = dataset_titles(groups)
    title = choose_from_menu(_("Data set"), titles, f"suite-{suite}-{study.id}", width=520)
    results = groups[title]
    if reasons := list(dict.fromkeys(why for each in results for why in each.draft_reasons)):
        heading = _("Some of these figures are drafts.")
        st.warning(f"{heading}\n\n{bullets(reasons)}", icon=":material/edit_document:")
    import_module(f"{__name__}.{suite}").show(user, results)
    for table in (*reports.report_of(suite).tables(results), reports.provenance_table(results)):
        _show_table(table)
    _show_downloads(user, suite, results)


def _show_table(table: ReportTable) -> None:
    if table.rows:
        st.subheader(escape_markdown(table.title), anchor=False)
        rows = [{header: row.get(header, "") for header in table.headers} for row in table.rows]
        st.dataframe(rows, hide_index=True)
        if table.note:
            st.caption(escape_markdown(table.note))


def _show_downloads(user: CurrentUser, suite: str, results: list[Result]) -> None:
    study = user.study
    st.subheader(_("Downloads"), anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        ending = choose_segment(_("Format"), _FORMATS, f"suite-format-{suite}", hide_label=True)
        offer_download(
            user,
            _("Download figures"),
            f"harmless-{suite}.{ending}",
            lambda: reports.figures_file(results, ending, []),
        )
        offer_download(
            user,
            _("Download every answer"),
            f"harmless-{suite}-answers.{ending}",
            lambda: reports.rows_file(reports.case_rows(study, results), ending, []),
            is_sealed=suite == FAIRNESS,
            help=_("It shows verdicts on the sealed test split, so it is logged.")
            if suite == FAIRNESS
            else None,
        )
