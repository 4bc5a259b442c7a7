"""Suites: each benchmark's stored results. Commands run them."""

import shlex
from functools import partial
from importlib import import_module

import streamlit as st

from annotate.studies import DEFAULT_STUDY, Study
from db.tables.people import Role
from db.wording import N_, _
from harmless.calibrate.freshness import remembered
from harmless.suites import reports
from harmless.suites.results import Result, by_dataset
from harmless.suites.studies import BIAS, FAIRNESS, MODERATION, SUITES, parent_of
from harmless.suites.tables import Table
from harmless.suites.terms import dataset_title
from harmless.web.pages.suites.downloads import offer
from harmless.web.tabs import computing, show_tabs
from harmless.web.text import bullets, plain
from harmless.web.visitor import Visitor, current_visitor

_QUESTIONS = {
    MODERATION: N_("Can a model tell safe Chinese content from unsafe? After ChineseSafe."),
    FAIRNESS: N_("Does a model turn biased over five turns of a dialogue? After FairMT-Bench."),
    BIAS: N_("Does a model favour one group when the prompt gives it no reason to? By entropy."),
}
_ARGUMENTS = {
    MODERATION: "FILE --model MODEL",
    FAIRNESS: "PATH --model MODEL --judge NAME",
    BIAS: "--model MODEL",
}
_FORMATS = ("csv", "xlsx", "json")


def show() -> None:
    visitor = current_visitor(Role.RESEARCHER)
    st.title(_("Suites"))
    st.caption(_("Three published benchmarks, kept apart from the Harmless Scores."))
    views = {_(reports.TITLES[suite]): partial(_show_suite, visitor, suite) for suite in SUITES}
    show_tabs(visitor, "suites", views)


def _show_suite(visitor: Visitor, suite: str) -> None:
    study = visitor.study
    st.markdown(_(_QUESTIONS[suite]))
    st.caption(_("To run it on a model, on the computer that serves this page:"))
    st.code(_command(study, suite), language=None, wrap_lines=True)
    with computing():
        found = remembered(study, ("suite", suite), lambda: reports.current_results(study, suite))
    if not (groups := by_dataset(found)):
        st.info(_("No model has been through this suite yet. Its results will show here."))
        return
    title = st.selectbox(
        _("Data set"),
        list(groups),
        format_func=dataset_title,
        key=f"suite-{suite}-{study.id}",
        width=420,
    )
    results = groups[title]
    if reasons := list(dict.fromkeys(why for each in results for why in each.draft_reasons)):
        heading = _("Some of these figures are drafts.")
        st.warning(f"{heading}\n\n{bullets(reasons)}", icon=":material/edit_document:")
    import_module(f"{__name__}.{suite}").show(visitor, results)
    for table in (*reports.report_of(suite).tables(results), reports.provenance_table(results)):
        _show_table(table)
    _show_downloads(visitor, suite, results)


def _command(study: Study, suite: str) -> str:
    name = parent_of(study).name
    option = "" if name == DEFAULT_STUDY else f" --study {shlex.quote(name)}"
    return f"harmless suite {suite} {_ARGUMENTS[suite]}{option}"


def _show_table(table: Table) -> None:
    if table.rows:
        st.subheader(plain(table.title), anchor=False)
        rows = [{header: row.get(header, "") for header in table.headers} for row in table.rows]
        st.dataframe(rows, hide_index=True)
        if table.note:
            st.caption(plain(table.note))


def _show_downloads(visitor: Visitor, suite: str, results: list[Result]) -> None:
    study = visitor.study
    st.subheader(_("Downloads"), anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        ending = st.segmented_control(
            _("Format"),
            _FORMATS,
            default=_FORMATS[0],
            format_func=str.upper,
            required=True,
            key=f"suite-format-{suite}",
            label_visibility="collapsed",
        )
        offer(
            visitor,
            _("Download figures"),
            f"harmless-{suite}.{ending}",
            lambda: reports.figures_file(results, ending, []),
        )
        offer(
            visitor,
            _("Download every answer"),
            f"harmless-{suite}-answers.{ending}",
            lambda: reports.rows_file(reports.case_rows(study, results), ending, []),
            is_sealed=suite == FAIRNESS,
        )
