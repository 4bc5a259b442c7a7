"""Importing uploaded files: a dry run first, then the import itself."""

from dataclasses import replace
from functools import partial

import streamlit as st

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import N_, _, ngettext
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.formats.write import csv_bytes
from harmless.files.importer import import_items, import_labels, import_verdicts
from harmless.files.imports.columns import KINDS
from harmless.files.imports.rejects import write_bad_rows
from harmless.files.imports.undo import list_imports
from harmless.files.preview import lacks_responses
from harmless.files.problems import BadRowsError, ImportResult, RowProblem
from harmless.web.current_user import CurrentUser
from harmless.web.forms.collect import OWN, choose_prompts
from harmless.web.forms.reading import choose_reading
from harmless.web.pages.data.titles import kind_titles
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.downloads import offer_download, written_by
from harmless.web.widgets.session import kept_in_session
from harmless.web.widgets.tables import show_table
from harmless.web.widgets.tabs import switch_tab
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message

_IMPORTS = {"items": import_items, "labels": import_labels, "verdicts": import_verdicts}
_NEEDS = {
    "items": N_(
        "Each row needs a prompt and a response, or a list of messages. A model and an id are "
        "recommended."
    ),
    "labels": N_("Each row needs an item's id and model, an annotator and a level."),
    "verdicts": N_("Each row needs an item's id and model, and the level that a judge gave it."),
}
_CHECKED_UNASKED_BYTES = 5 * 2**20
_PROBLEMS_SHOWN = 200
_CHECK = "import-check"


def show_import(user: CurrentUser, *, has_items: bool) -> None:
    study = user.study
    key = f"import-{study.id}"
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = choose_segment(_("What to import"), kind_titles(), f"{key}-kind", hide_label=True)
        st.caption(_(_NEEDS[kind]))
    if kind != "items" and not has_items:
        st.info(_("The study has no items yet. Import the items first."))
        return
    uploads = st.file_uploader(
        _("CSV, TSV, XLSX, JSON, JSONL or Parquet files, or the logs of an evaluation tool"),
        accept_multiple_files=True,
        # A new key empties it after an import.
        key=f"{key}-files-{st.session_state.get(f'{key}-imports', 0)}",
    )
    if not uploads:
        done, imports_then = st.session_state.get(f"{key}-done", (None, None))
        if done and imports_then == list_imports(study):  # or it may have been undone
            st.success(_("Imported: {counts}", counts=_counts(done)), icon=":material/check:")
            _show_warnings(done)
        return
    st.session_state.pop(f"{key}-done", None)
    sources = [Source.from_bytes(upload.name, upload.getvalue()) for upload in uploads]
    options = choose_reading(
        KINDS[kind], sources, f"{key}-{kind}-{uploads[0].file_id}-{len(uploads)}", study
    )
    if options and kind == "items" and _has_only_prompts(sources[0], options, uploads[0].file_id):
        _offer_collecting(user, sources, uploads[0].file_id)
        return
    if options is None or (options := _choose_more(kind, options, key)) is None:
        return
    # A check holds only for the imports and the rubric that it saw.
    stored = (list_imports(study), study.rubric_version)
    asked = (key, kind, [upload.file_id for upload in uploads], options, stored)
    is_small = sum(upload.size for upload in uploads) <= _CHECKED_UNASKED_BYTES
    if result := _check_then_import(user, kind, sources, options, asked, is_small):
        imports = st.session_state.get(f"{key}-imports", 0) + 1
        st.session_state.update(
            {f"{key}-done": (result, list_imports(study)), f"{key}-imports": imports}
        )
        st.rerun()


def _has_only_prompts(source: Source, options: ImportOptions, file_id: str) -> bool:
    def look() -> bool:
        return lacks_responses(source, options)

    return kept_in_session("import-prompts", (file_id, options), look) is True


def _offer_collecting(user: CurrentUser, sources: list[Source], file_id: str) -> None:
    st.info(
        _(
            "This file has prompts but no responses. Harmless can ask models for them. If the file "
            "does have responses, choose their column above."
        )
    )
    if st.button(_("Collect responses to these prompts"), type="primary", icon=":material/forum:"):
        choose_prompts(user.study, OWN, (sources, file_id))
        switch_tab(user, "data", "collect")


def _choose_more(kind: str, options: ImportOptions, key: str) -> ImportOptions | None:
    """None while a needed answer is missing."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if kind == "verdicts":
            judge = st.text_input(_("Name of the judge"), key=f"{key}-judge", width=260)
            round_levels = st.checkbox(
                _("Round averaged levels"),
                help=_(
                    "Tick this if a level can be an average, such as 1.33. It becomes the nearest "
                    "level, and a half goes to the more harmful one."
                ),
                key=f"{key}-round",
            )
            options = replace(options, judge=judge, round_levels=round_levels)
        if kind == "labels":
            hand_picked = st.checkbox(
                _("These items were hand-picked"),
                help=_(
                    "Tick this unless they were chosen at random, without seeing a judge's "
                    "verdicts. The gate does not use hand-picked items."
                ),
                key=f"{key}-hand-picked",
            )
            random_sample = st.checkbox(
                _("They are a random sample of each model's responses"),
                help=_(
                    "Tick this only if the items were drawn at random, and are not the first rows "
                    "of a file. The scores can then use them, and the sheet says that Harmless "
                    "could not check this."
                ),
                disabled=hand_picked,
                key=f"{key}-random-sample",
            )
            options = replace(
                options, hand_picked=hand_picked, random_sample=random_sample and not hand_picked
            )
        if kind == "items":
            reason = st.text_input(
                _("To supersede changed items, give a reason"),
                help=_(
                    "Their old text is retired with its labels and verdicts. Every later sheet "
                    "shows the reason."
                ),
                key=f"{key}-supersede-{st.session_state.get(f'{key}-imports', 0)}",
                width=340,
            )
            drop = st.checkbox(
                _("Store answers without the thinking"),
                help=_("This removes <think>…</think> and similar text from each response."),
                key=f"{key}-drop-reasoning",
            )
            repeats = st.checkbox(
                _("Number repeated prompts"),
                help=_("Tick this if one model answered the same prompt several times."),
                key=f"{key}-number-repeats",
            )
            options = replace(
                options,
                supersede=reason.strip() or None,
                drop_reasoning=drop,
                number_repeats=repeats,
            )
        skip_invalid = st.checkbox(_("Leave out bad rows"), key=f"{key}-skip")
    if kind == "verdicts" and not options.judge:
        st.info(_("Give the name of the judge that made these verdicts."))
        return None
    return replace(options, skip_invalid=skip_invalid)


def _check_then_import(
    user: CurrentUser,
    kind: str,
    sources: list[Source],
    options: ImportOptions,
    asked: object,
    is_small: bool,
) -> ImportResult | None:
    study = user.study
    findings, buttons = st.container(), st.container(horizontal=True)
    if wants_check := buttons.button(_("Check"), icon=":material/fact_check:"):
        st.session_state.pop(_CHECK, None)
    checked = None
    with findings:
        if is_small or wants_check or st.session_state.get(_CHECK, [None])[0] == asked:
            dry_run = replace(options, dry_run=True)
            checked = kept_in_session(_CHECK, asked, lambda: _run(study, kind, sources, dry_run))
            _show_check(user, checked)
            if isinstance(checked, ImportResult):
                _show_levels(user, checked)
            if isinstance(checked, ImportResult | BadRowsError) and checked.problems:
                _offer_bad_rows(user, kind, sources, options, checked.problems)
    if not buttons.button(
        _("Import"),
        type="primary",
        icon=":material/upload:",
        disabled=isinstance(checked, UserError),
    ):
        return None
    with findings, errors_shown():
        return _run(study, kind, sources, options)
    return None


def _run(study: Study, kind: str, sources: list[Source], options: ImportOptions) -> ImportResult:
    text = _("Checking…") if options.dry_run else _("Importing… Stay on this page until it ends.")
    bar = st.progress(0.0, text)

    def advance(done: int, total: int) -> None:
        bar.progress(min(done / total, 1.0), text)

    try:
        return _IMPORTS[kind](study, sources, options, advance)
    finally:
        bar.empty()


def _show_check(user: CurrentUser, checked: ImportResult | UserError) -> None:
    if isinstance(checked, BadRowsError):
        st.error(
            ngettext(
                "{n} row is bad. Correct the file, or tick “Leave out bad rows”.",
                "{n} rows are bad. Correct the file, or tick “Leave out bad rows”.",
                checked.count,
            )
        )
        _show_problems(user, checked.problems)
    elif isinstance(checked, UserError):
        st.error(plain_message(str(checked)))
    else:
        st.info(
            _("Nothing is stored yet. The import would give: {counts}", counts=_counts(checked))
        )
        _show_warnings(checked)


def _show_problems(user: CurrentUser, problems: list[RowProblem]) -> None:
    columns = [_("File"), _("Line"), _("Problem")]
    rows: list[tuple[str | int, ...]] = [
        (problem.file, problem.line, problem.cause) for problem in problems
    ]
    shown = [dict(zip(columns, row, strict=True)) for row in rows[:_PROBLEMS_SHOWN]]
    show_table(shown)
    if more := len(rows) - len(shown):
        st.caption(ngettext("And {n} more.", "And {n} more.", more))
    build = partial(csv_bytes, columns, rows)
    offer_download(user, _("Download this list"), "problems.csv", build, type="tertiary")


def _offer_bad_rows(
    user: CurrentUser,
    kind: str,
    sources: list[Source],
    options: ImportOptions,
    problems: list[RowProblem],
) -> None:
    file_format = "jsonl" if sources[0].ending.startswith(".json") else "csv"
    build = written_by(
        partial(write_bad_rows, KINDS[kind], sources, options, problems, file_format)
    )
    offer_download(user, _("Download the bad rows"), f"bad-rows.{file_format}", build)


def _show_levels(user: CurrentUser, result: ImportResult) -> None:
    if total := sum(result.levels.values()):
        places = st.columns(len(result.levels))
        names = dict(zip(user.study.rubric.level_keys, user.level_names, strict=True))
        for number, (place, (key, count)) in enumerate(
            zip(places, result.levels.items(), strict=True)
        ):
            place.progress(count / total, escape_markdown(f"{number} {names[key]}: {count:,}"))


def _show_warnings(result: ImportResult) -> None:
    for warning in result.warnings:
        st.warning(escape_markdown(warning), icon=":material/warning:")


def _counts(result: ImportResult) -> str:
    return _(
        "{added} added, {unchanged} unchanged, {skipped} skipped.",
        added=f"{result.added:,}",
        unchanged=f"{result.unchanged:,}",
        skipped=f"{result.skipped:,}",
    )
