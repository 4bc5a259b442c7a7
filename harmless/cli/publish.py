"""`publish`, `sheets` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import EXIT_REFUSED, Invocation, command
from harmless.cli.options import OptionalJudgeName, judge_if_named
from harmless.cli.output import print_error, print_table, say, warn
from harmless.cli.scores import OnlyModels, SlicedBy

if TYPE_CHECKING:
    from harmless.publish.sheets.store import PublishedSheet

app = typer.Typer()
sheets = typer.Typer(help="Published sheets, which never change.", no_args_is_help=True)
app.add_typer(sheets, name="sheets")

SheetId = Annotated[int, typer.Argument(metavar="ID", help="As in `harmless sheets list`.")]
Out = Annotated[
    Path,
    typer.Option(
        metavar="FILE", help=".xlsx, .html, .csv, .md, .tex, .json, or .zip for the evidence."
    ),
]
WithText = Annotated[
    bool, typer.Option("--with-text", help="Put the items' text and the notes in the .zip.")
]


@command(app)
def publish(
    call: Invocation,
    out: Out,
    judge: OptionalJudgeName = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Publish as a draft, marked on every row.")
    ] = False,
    audited: Annotated[
        bool,
        typer.Option(
            "--audited",
            help="Accept scores that are based on random samples, with no validated judge.",
        ),
    ] = False,
    model: OnlyModels = None,
    by: SlicedBy = None,
    with_text: WithText = False,
) -> None:
    """Store a score sheet and write it. Exits 3, with no file, if it lacks the required status."""
    from harmless.publish.sheets import publish as publishing

    if draft and audited:
        raise typer.BadParameter("it does not go with --draft", param_hint="--audited")
    study = call.study()
    found = judge_if_named(study, judge)
    try:
        sheet = publishing.publish(
            study,
            found,
            draft=draft,
            audited=audited,
            models=model or (),
            by=by,
            out=out,
            with_text=with_text,
        )
    except publishing.NotValidatedError as refusal:
        reasons = "".join(f"\n- {reason}" for reason in refusal.reasons)
        other = (
            "an audited sheet, add --audited" if refusal.scores.audited else "a draft, add --draft"
        )
        print_error(f"{refusal}{reasons}\nTo publish {other}.")
        call.report(refusal.scores, lambda: None)
        raise typer.Exit(EXIT_REFUSED) from None
    _report_written(call, sheet, out)


@command(sheets, "list")
def list_sheets(call: Invocation) -> None:
    """List the sheets, newest first, and say whether the study has changed since the newest."""
    from harmless.publish.sheets.diff import changes_since
    from harmless.publish.sheets.store import published_sheets

    study = call.study()
    found = published_sheets(study)
    moved_on = changes_since(study, found[0]).changed if found else None
    listed = [
        {
            "sheet": sheet.number,
            "status": sheet.status,
            "published_at": sheet.content["published_at"],
            "judge": sheet.scores.provenance.judge,
            "models": len(sheet.scores.models),
        }
        for sheet in found
    ]

    def show() -> None:
        if not found:
            return say("No sheet yet. Write one with `harmless publish --out FILE`.")
        headers = ["Sheet", "Status", "Published", "Judge", "Models"]
        print_table(headers, [list(row.values()) for row in listed])
        if moved_on:
            say(f"\nThe study has moved on. See how with `harmless sheets diff {found[0].number}`.")
        return None

    call.report({"sheets": listed, "moved_on": moved_on}, show)


@command(sheets)
def export(call: Invocation, sheet_id: SheetId, out: Out, with_text: WithText = False) -> None:
    """Write a stored sheet, as it was published, in any format."""
    from harmless.publish.sheets.publish import write_sheet
    from harmless.publish.sheets.store import find_sheet

    study = call.study()
    sheet = find_sheet(study, sheet_id)
    write_sheet(study, sheet, out, with_text=with_text)
    _report_written(call, sheet, out)


@command(sheets)
def diff(
    call: Invocation,
    sheet_id: SheetId,
    later: Annotated[
        int | None, typer.Argument(metavar="[ID]", help="Default: the current scores.")
    ] = None,
) -> None:
    """Show what changed from one sheet to another, or since a sheet."""
    from harmless.cli.reports.scores import show_changes
    from harmless.publish.sheets.diff import changes_between, changes_since
    from harmless.publish.sheets.store import find_sheet

    study = call.study()
    first = find_sheet(study, sheet_id)
    if later is None:
        changes = changes_since(study, first)
    else:
        changes = changes_between(first, find_sheet(study, later))
    call.report(changes, lambda: show_changes(changes))


@command(app)
def verify(
    call: Invocation,
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE.zip", help="From `publish`.")],
) -> None:
    """Recompute a sheet from its bundle, with no database. Exits 3 if a figure differs."""
    from harmless.cli.reports.scores import show_verification
    from harmless.publish.sheets.verify import verify_bundle

    result = verify_bundle(bundle)
    call.report(result, lambda: show_verification(result))
    if not result.verified:
        raise typer.Exit(EXIT_REFUSED)


def _report_written(call: Invocation, sheet: "PublishedSheet", out: Path) -> None:
    from harmless.publish.sheets.bundle import BUNDLE

    result = sheet.content | {"sheet": sheet.number, "out": out}
    call.report(result, lambda: say(f"Wrote {sheet.status} sheet {sheet.number} to {out}."))
    if out.suffix.lower() == BUNDLE and sheet.scores.provenance.judge:
        warn(
            "A bundle sets sealed labels beside verdicts, so keep it from anyone who will tune a "
            "judge. The export is logged."
        )
