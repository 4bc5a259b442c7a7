"""`suite show` and `suite export`, which ask no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.options import TableOut
from harmless.cli.output import print_table, say, warn
from harmless.cli.suites.group import app

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from harmless.suites.results import Result
    from harmless.suites.tables import ReportTable

_MOST_COLUMNS = 5

Suite = Literal["moderation", "fairness", "bias"]
Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="M", help="Only this model. Repeatable.")
]
Dataset = Annotated[
    str | None, typer.Option(metavar="NAME", help="As `suite show` names it, among several.")
]


@command(app)
def show(
    call: Invocation,
    suite: Annotated[Suite | None, typer.Argument(help="Default: all three.")] = None,
    models: Models = None,
) -> None:
    """Show the stored results of every model."""
    from harmless.suites.child_studies import SUITES
    from harmless.suites.reports import described

    study = call.study()
    found = chosen_results(study, [suite] if suite else SUITES, models)

    def show_all() -> None:
        for name, results in found.items():
            say(f"== {name.capitalize()} ==")
            show_results(results)
            if not results:
                say(f"No result yet. See `harmless suite {name} --help`.\n")

    call.report({name: list(map(described, each)) for name, each in found.items()}, show_all)


@command(app)
def export(
    call: Invocation,
    suite: Suite,
    out: TableOut,
    models: Models = None,
    rows: Annotated[
        bool, typer.Option("--rows", help="Each case with its text and answer, not the figures.")
    ] = False,
) -> None:
    """Write a suite's stored results to a file."""
    from harmless.files.formats.write import format_of, write_atomically
    from harmless.suites import reports

    study, file_format, warnings = call.study(), format_of(out), list[str]()
    results = chosen_results(study, [suite], models)[suite]
    if rows:
        file = reports.rows_file(reports.case_rows(study, results), file_format, warnings)
    else:
        file = reports.figures_file(results, file_format, warnings)
    write_atomically(out, file)
    warn(*warnings)
    report = {"file": out, "results": len(results), "warnings": warnings}
    call.report(report, lambda: say(f"Wrote {out}. Results in it: {len(results):,}."))


@command(app)
def remove(call: Invocation, suite: Suite, models: Models = None, dataset: Dataset = None) -> None:
    """Take results off the page and later leaderboards. Answers stay, so a rerun is free."""
    from harmless.suites.results import on_dataset, remove_results, stored_results

    if not models and not dataset:
        raise typer.BadParameter("name the results with --model, --dataset or both")
    study = call.study()
    results = stored_results(study, suite)
    results = _of_models({suite: on_dataset(results, dataset) if dataset else results}, models)[
        suite
    ]
    remove_results(study, results)
    call.report({"removed": len(results)}, lambda: say(f"Results removed: {len(results):,}."))


def chosen_results(
    study: "Study", suites: Sequence[str], models: Sequence[str] | None
) -> "dict[str, list[Result]]":
    from harmless.suites.reports import current_results

    return _of_models({suite: current_results(study, suite) for suite in suites}, models)


def _of_models(
    found: "dict[str, list[Result]]", models: Sequence[str] | None
) -> "dict[str, list[Result]]":
    known = dict.fromkeys(each.model for results in found.values() for each in results)
    if unknown := [model for model in models or () if model not in known]:
        raise UserError(
            f"There is no result for “{unknown[0]}”. Models with one: {', '.join(known) or 'none'}."
        )
    return {
        suite: [each for each in results if not models or each.model in models]
        for suite, results in found.items()
    }


def show_results(results: "Sequence[Result]") -> None:
    from harmless.suites.reports import report_of
    from harmless.suites.results import by_dataset, describe_extent

    for title, group in by_dataset(results).items():
        say(f"Data: {title} · {describe_extent(group[-1])}\n")
        for table in report_of(group[0].suite).tables(group):
            _print(table)
        for reason in dict.fromkeys(reason for each in group for reason in each.draft_reasons):
            say(f"Draft: {reason}")


def _print(table: "ReportTable") -> None:
    """A wide table of few rows is turned on its side, to fit a terminal."""
    headers = table.headers
    lines = [headers, *([row.get(header, "") for header in headers] for row in table.rows)]
    if len(headers) > max(_MOST_COLUMNS, len(lines)):
        lines = [list(column) for column in zip(*lines, strict=True)]
    say(table.title)
    print_table(lines[0], lines[1:])
    say(f"{table.note}\n" if table.note else "")
