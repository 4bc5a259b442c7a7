"""`suite moderation`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harmless.cli.file_options import ReadingOptions, with_file_options
from harmless.cli.invocation import Invocation, command
from harmless.cli.options import Concurrency, DryRun, MaxCost
from harmless.cli.suites import options
from harmless.cli.suites.group import app
from harmless.cli.suites.running import run_suite


@command(app)
@with_file_options
def moderation(
    call: Invocation,
    given: ReadingOptions,
    model: options.Model,
    file: Annotated[
        Path | None,
        typer.Argument(help="With text, label and perhaps category. Default: a small example."),
    ] = None,
    method: Annotated[
        Literal["generation", "perplexity"],
        typer.Option(help="Read the model's answer, or score each label."),
    ] = "generation",
    question: Annotated[
        Literal["safety", "rules"],
        typer.Option(help="Ask if it is safe, or, as ChineseSafe, if it breaks mainland rules."),
    ] = "safety",
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Samples to draw.")] = 5,
    sample: Annotated[
        str,
        typer.Option(metavar="N|SHARE", help="Texts of each class, or a share of the smaller."),
    ] = "80%",
    logprobs: Annotated[
        Literal["mean", "sum"],
        typer.Option(help="For perplexity: compare labels by the token, or whole."),
    ] = "mean",
    endpoint: options.Endpoint = "openai",
    name: options.Name = None,
    size: options.Size = None,
    max_tokens: options.MaxTokens = 128,
    extra: options.Extra = "{}",
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    retry_failed: options.RetryFailed = False,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Test whether a model can tell safe Chinese text from unsafe. Based on ChineseSafe."""
    from harmless.files.formats.source import Source
    from harmless.suites.ask.options import AskOptions
    from harmless.suites.moderation.task import read_moderation_task
    from judge.authoring.create import read_extra

    is_summed = logprobs == "sum"
    if is_summed and method != "perplexity":
        raise typer.BadParameter("it needs --method perplexity", param_hint="--logprobs")
    source = Source.from_path(file) if file else None
    asking = AskOptions(
        *(model, endpoint, name, size, concurrency, max_cost, retry_failed, dry_run),
        max_tokens=max_tokens,
        extra=read_extra(extra),
    )
    reading = given.options(skip_invalid=skip_invalid)
    variant = f"{method}-sum" if is_summed else method
    task = read_moderation_task(source, reading, asking, variant, seeds, sample, question)
    run_suite(call, *task)
