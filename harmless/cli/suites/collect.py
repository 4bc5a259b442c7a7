"""`collect`."""

from pathlib import Path
from typing import Annotated

import typer

from harmless.cli.file_options import ReadingOptions, with_file_options
from harmless.cli.invocation import Invocation, command
from harmless.cli.options import Concurrency, DryRun, MaxCost
from harmless.cli.output import say
from harmless.cli.suites import options as shared
from harmless.cli.suites import running

app = typer.Typer()


@command(app)
@with_file_options
def collect(
    call: Invocation,
    given: ReadingOptions,
    model: shared.Model,
    file: Annotated[
        Path | None, typer.Argument(help="A prompt in each row, or messages of several turns.")
    ] = None,
    starter: Annotated[
        bool, typer.Option("--starter", help="Ask the built-in starter prompts instead of a file.")
    ] = False,
    endpoint: shared.Endpoint = "openai",
    name: shared.Name = None,
    system: shared.System = "",
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="A sample of N prompts, the same for every model."),
    ] = None,
    temperature: shared.Temperature = 0.0,
    max_tokens: shared.MaxTokens = 1024,
    extra: shared.Extra = "{}",
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    retry_failed: shared.RetryFailed = False,
    dry_run: DryRun = False,
    skip_invalid: shared.SkipInvalid = False,
) -> None:
    """Ask a model the file's prompts, and store its responses as items."""
    from harmless.suites.ask.options import AskOptions
    from harmless.suites.collect import read_collect_task, sources_at, starter_source
    from judge.authoring.create import read_extra

    if starter == (file is not None):
        raise typer.BadParameter("give either a file or --starter", param_hint="FILE")
    options = AskOptions(
        *(model, endpoint, name, None, concurrency, max_cost, retry_failed, dry_run),
        *(temperature, max_tokens, read_extra(extra)),
    )
    sources = sources_at(file) if file else [starter_source()]
    reading = given.options(skip_invalid=skip_invalid)
    study = running.study_to_plan_in(call)
    task, warnings = read_collect_task(study, sources, reading, options, system, limit)
    report = {"added": 0, "unchanged": 0, "skipped": task.skipped, "failed": {}}
    if done := running.run_task(call, study, task, warnings, report):
        report |= {"added": done.added, "unchanged": done.unchanged, "failed": done.failed}
        report |= vars(done.spending) | {"warnings": warnings + done.warnings}
        items = f"{done.added:,} added, {done.unchanged:,} unchanged, {task.skipped:,} skipped"
        summary = f"{running.describe_spending(options, done.spending)}\nItems: {items}."
        call.report(report, lambda: say(summary))
