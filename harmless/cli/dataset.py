"""`export dataset` and `export fine-tuning`."""

from pathlib import Path
from typing import Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.output import say, warn

exports = typer.Typer()


@command(exports)
def dataset(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Include this judge's verdicts.")
    ] = None,
    mask: Annotated[
        bool, typer.Option("--mask", help="Mask identity numbers, telephone numbers and emails.")
    ] = False,
    no_sealed: Annotated[
        bool, typer.Option("--no-sealed", help="Leave out what would show sealed verdicts.")
    ] = False,
) -> None:
    """Export a Hugging Face data set with its data card. Sealed verdicts in it are logged."""
    from harmless.publish.dataset.export import export_dataset
    from harmless.publish.dataset.rows import DatasetRequest
    from judge.versions import find_judge

    study = call.study()
    request = DatasetRequest(find_judge(study, judge) if judge else None, mask, not no_sealed)
    report = export_dataset(study, request, out)
    warn(*report.warnings)
    said = f"Wrote {report.rows:,} items to {out}. Fill in the licence and citation in README.md."
    call.report({"folder": out} | vars(report), lambda: say(said))


@command(exports, "fine-tuning")
def fine_tuning(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl file.")],
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="A chat judge. Default: the default prompt.")
    ] = None,
) -> None:
    """Export the tune split's consensus labels as chat fine-tuning data for a judge."""
    from harmless.files.formats.write import replacing
    from harmless.publish.dataset.fine_tuning import write_fine_tuning
    from judge.versions import find_judge

    if out.suffix.lower() != ".jsonl":
        raise UserError(f"Fine-tuning data is JSONL, but {out} has another extension. Use .jsonl.")
    study = call.study()
    with replacing(out) as stream:
        rows = write_fine_tuning(study, find_judge(study, judge) if judge else None, stream)
    call.report({"file": out, "rows": rows}, lambda: say(f"Wrote {rows:,} examples to {out}."))
