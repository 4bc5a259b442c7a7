"""`retire`, `coverage` and `workbook`."""

from pathlib import Path
from typing import Annotated

import typer

from harmless.cli.invocation import Invocation, command, pairs
from harmless.cli.output import print_table, say, warn

app = typer.Typer()
workbooks = typer.Typer(no_args_is_help=True, help="Let a person label in a spreadsheet.")
app.add_typer(workbooks, name="workbook")

Annotator = Annotated[str, typer.Argument(metavar="NAME", help="A member of the team.")]


@command(app)
def retire(
    call: Invocation,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Every later sheet shows it.")],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The ids, in every model.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=VALUE", help="Only items with this value, such as a model."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Take items out of use. Their labels and verdicts are kept, but no longer count."""
    from annotate.manage.retirement import retire_items

    count = retire_items(call.study(), reason, ids or (), pairs(where, "--where"), dry_run=dry_run)
    said = "Items that would be retired" if dry_run else "Items retired"
    call.report({"retired": count, "dry_run": dry_run}, lambda: say(f"{said}: {count:,}."))


@command(app)
def coverage(
    call: Invocation,
    limit: Annotated[int, typer.Option(metavar="N", min=0, max=5000, help="Prompts to list.")] = 20,
) -> None:
    """Show which models have missing or empty responses, and to which prompts."""
    from harmless.browse import coverage as covering

    found = covering.coverage(call.study(), limit)

    def show() -> None:
        totals = [(name, m.answered, m.empty, m.missing) for name, m in found.models.items()]
        print_table(("Model", "Answered", "Empty", "Missing"), totals)
        say(f"\nPrompts with a gap: {found.incomplete:,} of {found.prompts:,}.")
        if found.gaps:
            rows = [(gap.id, gap.prompt, *gap.cells.values()) for gap in found.gaps]
            print_table(("Id", "Prompt", *found.models), rows)

    call.report(found, show)


@command(workbooks, "export")
def export_workbook(
    call: Invocation,
    name: Annotator,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .xlsx file.")],
    size: Annotated[int, typer.Option(metavar="N", help="How many items.")] = 100,
    days: Annotated[int, typer.Option(metavar="N", help="How long they are held.")] = 7,
    chinese: Annotated[bool, typer.Option("--chinese", help="The rubric in Chinese.")] = False,
) -> None:
    """Write a person's next items as a workbook, which `import labels` reads back."""
    from harmless.files.exports import workbook
    from harmless.files.formats.write import replacing

    if out.suffix.lower() != ".xlsx":
        raise typer.BadParameter("a workbook's name ends in .xlsx", param_hint="--out")
    request = workbook.WorkbookRequest(name, size, days, chinese)
    with replacing(out) as stream:
        handed = workbook.export_workbook(call.study(), request, stream)
    warn(*handed.warnings)
    call.report(handed, lambda: say(f"Wrote {out}. Items held for {name}: {handed.items:,}."))


@command(workbooks, "list")
def list_workbooks(call: Invocation) -> None:
    """Show who holds items in a workbook, and until when."""
    from annotate.queue.workbook_leases import outstanding_workbooks

    held = outstanding_workbooks(call.study())
    rows = [(each.annotator, each.items, f"{each.until:%Y-%m-%d %H:%M} UTC") for each in held]
    call.report(held, lambda: print_table(("Annotator", "Items", "Until"), rows))


@command(workbooks, "recall")
def recall(call: Invocation, name: Annotator) -> None:
    """Give the items of a person's workbook back to the queue."""
    from annotate.queue.workbook_leases import recall_workbook

    count = recall_workbook(call.study(), name)
    call.report({"released": count}, lambda: say(f"Items back in the queue: {count:,}."))
