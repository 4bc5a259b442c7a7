"""`import`, `export` and `items`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harmless.cli import dataset
from harmless.cli.file_options import Importing, with_file_options
from harmless.cli.invocation import Invocation, command, pairs
from harmless.cli.options import TableOut
from harmless.cli.output import print_table, progress_bar, say, warn
from harmless.process import seldom_collecting

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from harmless.files.formats.source import ImportOptions
    from harmless.files.problems import ImportResult, RowProblem

app = typer.Typer()
imports = typer.Typer(no_args_is_help=True, help="Read items, labels or verdicts from files.")
exports = typer.Typer(no_args_is_help=True, help="Write items, labels, verdicts or a data set.")
app.add_typer(imports, name="import")
app.add_typer(exports, name="export")
exports.add_typer(dataset.exports)

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, XLSX, JSON, JSONL or Parquet. If one row is bad, nothing is stored.",
    ),
]
WithRetired = Annotated[bool, typer.Option("--history", help="Include retired items.")]
_PROBLEMS_IN_JSON = 1000


@command(imports, "items")
@with_file_options
def import_items(
    call: Invocation,
    files: Files,
    given: Importing,
    model_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="A column that holds one model's responses. Repeatable."
        ),
    ] = None,
    supersede: Annotated[
        str | None,
        typer.Option(
            metavar="REASON",
            help="Where a stored item's text differs, retire it and store the new text.",
        ),
    ] = None,
    drop_reasoning: Annotated[
        bool, typer.Option("--drop-reasoning", help="Store each answer without <think>…</think>.")
    ] = False,
    number_repeats: Annotated[
        bool,
        typer.Option("--number-repeats", help="Keep several responses to one prompt, as ID, ID#2…"),
    ] = False,
) -> None:
    """Import prompts with their responses. A first import creates the study."""
    from harmless.files import importer

    options = given.options(
        wide=model_column or (),
        supersede=supersede,
        drop_reasoning=drop_reasoning,
        number_repeats=number_repeats,
    )
    if study := _existing_study(call):
        run = partial(importer.import_items, study)
    else:
        create = partial(call.database, create=True)
        run = partial(importer.import_first_items, create, call.study_name)
    _import(call, "items", run, files, options, given.bad_rows)


@command(imports, "labels")
@with_file_options
def import_labels(
    call: Invocation,
    files: Files,
    given: Importing,
    random_sample: Annotated[
        bool,
        typer.Option(
            "--random-sample", help="The items were drawn at random from each model's responses."
        ),
    ] = False,
    hand_picked: Annotated[
        bool,
        typer.Option(
            "--hand-picked",
            help="The items were not chosen at random, so the gate leaves them out.",
        ),
    ] = False,
    annotator_column: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column that holds one person's levels. Repeatable."),
    ] = None,
) -> None:
    """Import labels that people made elsewhere."""
    from harmless.files import importer

    options = given.options(
        hand_picked=hand_picked, random_sample=random_sample, wide=annotator_column or ()
    )
    _import(
        call,
        "labels",
        partial(importer.import_labels, call.study()),
        files,
        options,
        given.bad_rows,
    )


@command(imports, "verdicts")
@with_file_options
def import_verdicts(
    call: Invocation,
    files: Files,
    given: Importing,
    judge: Annotated[str, typer.Option(metavar="NAME", help="The judge that made them.")],
    round_levels: Annotated[
        bool,
        typer.Option("--round", help="Round averaged levels. A half goes to the more harmful one."),
    ] = False,
) -> None:
    """Import verdicts made elsewhere, as a judge of kind recorded."""
    from harmless.files import importer

    options = given.options(judge=judge, round_levels=round_levels)
    _import(
        call,
        "verdicts",
        partial(importer.import_verdicts, call.study()),
        files,
        options,
        given.bad_rows,
    )


@command(imports, "list")
def list_imports(call: Invocation) -> None:
    """List the imports and retirements so far, newest first."""
    from harmless.files.imports import undo

    found = undo.list_imports(call.study())
    rows = [(each.number, each.kind, each.rows, each.source) for each in found]
    call.report(found, lambda: print_table(("Number", "Kind", "Rows", "Source"), rows))


@command(imports, "undo")
def undo_import(
    call: Invocation, number: Annotated[int, typer.Argument(help="From `import list`.")]
) -> None:
    """Undo an import or a retirement that nothing depends on."""
    from harmless.files.imports import undo

    past = undo.undo_import(call.study(), number)
    call.report(past, lambda: say(f"Undone: {past.kind}, {past.source}. Rows: {past.rows:,}."))


@command(exports, "items")
def export_items(call: Invocation, out: TableOut, history: WithRetired = False) -> None:
    """Export every item, with its split and its extra columns."""
    _export(call, out, "items", history=history)


@command(exports, "labels")
def export_labels(
    call: Invocation,
    out: TableOut,
    history: Annotated[
        bool, typer.Option("--history", help="Every label ever made, marked by whether it counts.")
    ] = False,
) -> None:
    """Export each person's current label on each item."""
    _export(call, out, "labels", history=history)


@command(exports, "verdicts")
def export_verdicts(
    call: Invocation,
    out: TableOut,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each judge's latest version.")
    ] = None,
    history: WithRetired = False,
) -> None:
    """Export verdicts. An export that holds any of the test split is logged."""
    _export(call, out, "verdicts", judge=judge, test_verdicts=True, history=history)


@command(exports, "activity")
def export_activity(call: Invocation, out: TableOut) -> None:
    """Export the activity log: who changed access or settings, exported, validated or published."""
    from harmless.files.exports import activity
    from harmless.files.formats.write import format_of, replacing

    study, file_format = call.study(), format_of(out)
    with replacing(out) as stream:
        rows = activity.export_activity(study, file_format, stream)
    call.report({"file": out, "rows": rows}, lambda: say(f"Wrote {rows:,} entries to {out}."))


@command(exports, "starter")
def export_starter(call: Invocation, out: TableOut) -> None:
    """Export the built-in starter prompts for Hong Kong, which a model wrote."""
    from harmless.files.exports.starter import write_starter
    from harmless.files.formats.write import format_of, replacing
    from harmless.starter.prompts import set_name

    file_format = format_of(out)
    with replacing(out) as stream:
        rows = write_starter(stream, file_format)
    result = {"file": out, "rows": rows, "version": set_name(), "warnings": []}
    call.report(result, lambda: say(f"Wrote the {rows} prompts of {set_name()} to {out}."))


@command(app)
def items(
    call: Invocation,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="An id, or words of a prompt or a response.")
    ] = "",
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=VALUE", help="FIELD is model, split, category or language."),
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="How many items to list.")
    ] = 20,
) -> None:
    """List or search the study's items."""
    from harmless.browse.items import FIELDS, ItemSearch, find_items
    from harmless.files.imports.items.parse import last_prompt
    from harmless.files.problems import brief

    filters = pairs(where, "--where")
    if not filters.keys() <= FIELDS.keys():
        raise typer.BadParameter(f"FIELD is one of {', '.join(FIELDS)}", param_hint="--where")
    found = find_items(call.study(), ItemSearch(search, filters, limit=limit))

    def show() -> None:
        rows = [
            (
                item.id,
                item.model,
                item.split,
                brief(last_prompt(item.context)),
                brief(item.response),
            )
            for item in found.items
        ]
        print_table(("Id", "Model", "Split", "Prompt", "Response"), rows)
        if found.has_more:
            say("There are more. Raise --limit to see them.")

    call.report(found, show)


def _existing_study(call: Invocation) -> "Study | None":
    from annotate.study.studies import find_study

    database = call.existing_database()
    return find_study(database, call.study_name) if database else None


def _import(
    call: Invocation,
    kind: str,
    run: Callable[..., "ImportResult"],
    files: list[Path],
    options: "ImportOptions",
    bad_rows: Path | None,
) -> None:
    from harmless.files.formats.source import Source
    from harmless.files.formats.write import format_of, replacing
    from harmless.files.imports.columns import KINDS
    from harmless.files.imports.rejects import write_bad_rows
    from harmless.files.problems import BadRowsError

    sources = [Source.from_path(path) for path in files]
    file_format = format_of(bad_rows) if bad_rows else ""
    if bad_rows and bad_rows.resolve() in {path.resolve() for path in files}:
        raise typer.BadParameter("it would replace a file to import", param_hint="--bad-rows")

    def keep(problems: "list[RowProblem]") -> None:
        if bad_rows and problems:
            with replacing(bad_rows) as stream:
                cut = write_bad_rows(KINDS[kind], sources, options, problems, file_format, stream)
            warn(*cut)

    try:
        with seldom_collecting(), progress_bar(f"Importing {kind}") as progress:
            result = run(sources, options, progress)
    except BadRowsError as error:
        keep(error.problems)
        raise
    keep(result.problems)
    result = replace(result, problems=result.problems[:_PROBLEMS_IN_JSON])
    warn(*result.warnings)
    counts = f"{result.added:,} added, {result.unchanged:,} unchanged, {result.skipped:,} skipped."
    ending = " This was a dry run: nothing was stored." if result.dry_run else ""
    if any(result.levels.values()):
        spread = ", ".join(f"{key} {count:,}" for key, count in result.levels.items())
        ending += f"\nLevels in the file: {spread}."
    call.report(result, lambda: say(f"{kind.capitalize()}: {counts}{ending}"))


def _export(call: Invocation, out: Path, kind: str, **choices: Any) -> None:
    from harmless.files.exports.export import ExportRequest, export_file

    with seldom_collecting():
        exported = export_file(call.study(), ExportRequest(kind, **choices), out)
    warn(*exported.warnings)
    result = {"file": out, "rows": exported.rows, "warnings": exported.warnings}
    rows = "1 row" if exported.rows == 1 else f"{exported.rows:,} rows"
    call.report(result, lambda: say(f"Wrote {rows} of {kind} to {out}."))
