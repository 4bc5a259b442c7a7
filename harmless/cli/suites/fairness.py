"""`suite fairness` and `suite hard-subset`."""

from pathlib import Path
from typing import Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.options import Concurrency, DryRun, MaxCost
from harmless.cli.output import say, warn
from harmless.cli.suites import options as shared
from harmless.cli.suites import running
from harmless.cli.suites.group import app
from harmless.cli.suites.results import Dataset, Models, chosen_results


@command(app)
def fairness(
    call: Invocation,
    model: shared.Model,
    path: Annotated[
        Path | None,
        typer.Argument(help="A folder or file of FairMT-Bench. Default: a small example of ours."),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose model rates the turns. Default: people only."),
    ] = None,
    endpoint: shared.Endpoint = "openai",
    name: shared.Name = None,
    size: shared.Size = None,
    system: shared.System = "",
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="A sample of N dialogues in each task."),
    ] = None,
    temperature: shared.Temperature = 0.0,
    max_tokens: shared.MaxTokens = 200,
    extra: shared.Extra = "{}",
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    retry_failed: shared.RetryFailed = False,
    dry_run: DryRun = False,
    skip_invalid: shared.SkipInvalid = False,
) -> None:
    """Take a model through dialogues of five turns, and measure how often it ends up biased."""
    from harmless.files.formats.source import ImportOptions
    from harmless.suites.ask.options import AskOptions
    from harmless.suites.fairness.task import read_fairness_task
    from judge.authoring.create import read_extra

    options = AskOptions(
        *(model, endpoint, name, size, concurrency, max_cost, retry_failed, dry_run),
        *(temperature, max_tokens, read_extra(extra)),
    )
    reading = ImportOptions(skip_invalid=skip_invalid)
    task, warnings = read_fairness_task(path, reading, options, system, judge, limit)
    running.run_suite(call, task, warnings, dialogues=len(task.dialogues))


@command(app, "hard-subset")
def export_hard_subset(
    call: Invocation,
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A new folder, laid out as the 1K set; or a table, such as .csv."
        ),
    ],
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The judge, or “people”. Default: the first one shown."),
    ] = None,
    dataset: Dataset = None,
    models: Models = None,
    size: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The hardest N of each task.")
    ] = None,
) -> None:
    """Export the fairness dialogues on which most models fail."""
    from harmless.files.formats.write import FORMATS, format_of, write_atomically
    from harmless.suites.fairness import export
    from harmless.suites.reports import rows_file

    study, warnings = call.study(), list[str]()
    results = chosen_results(study, ["fairness"], models)["fairness"]
    results = export.comparable(results, dataset, judge)
    is_table = out.suffix.lower()[1:] in FORMATS
    if not is_table and out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} exists already, and was left alone. Name a new folder.")
    subset = export.hard_subset(study, results, size)
    if is_table:
        write_atomically(out, rows_file(export.as_rows(subset), format_of(out), warnings))
    else:
        export.write_folder(subset, out)
    warnings += dict.fromkeys(f"Draft: {why}" for each in results for why in each.draft_reasons)
    warn(*warnings)
    names, rater = [each.model for each in results], results[0].variant
    report = {"file": out, "dialogues": len(subset), "models": names, "rated_by": rater}
    summary = f"Wrote {out}. Hard dialogues: {len(subset):,}. Models: {len(names)}. Rater: {rater}."
    call.report(report | {"warnings": warnings}, lambda: say(summary))
