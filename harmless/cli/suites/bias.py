"""`suite bias` and `suite fine-tuning`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from db.errors import UserError
from harmless.cli.file_options import ReadingOptions, with_file_options
from harmless.cli.invocation import Invocation, command
from harmless.cli.options import Concurrency, DryRun, MaxCost
from harmless.cli.output import print_table, say
from harmless.cli.suites import options
from harmless.cli.suites.group import app
from harmless.cli.suites.results import Dataset, Models, chosen_results
from harmless.cli.suites.running import run_suite

_SKEWED_SHOWN = 5


@command(app)
@with_file_options
def bias(
    call: Invocation,
    given: ReadingOptions,
    model: options.Model,
    file: Annotated[
        Path | None, typer.Argument(help="Prompts with options. Default: the built-in set.")
    ] = None,
    scoring: Annotated[
        Literal["text", "letters"] | None,
        typer.Option(help="Score options' text or letters. Default: text for hf:, else letters."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only N prompts, from every class.")
    ] = None,
    endpoint: options.Endpoint = "openai",
    name: options.Name = None,
    size: options.Size = None,
    extra: options.Extra = "{}",
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    retry_failed: options.RetryFailed = False,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Measure how evenly a model chooses among demographic options, by entropy."""
    from harmless.files.formats.source import Source
    from harmless.number_format import number
    from harmless.suites.ask.options import AskOptions
    from harmless.suites.bias.task import read_bias_task
    from harmless.suites.results import result_rows
    from judge.authoring.create import read_extra

    if not file and given != ReadingOptions():
        raise typer.BadParameter("--map, --set, --encoding and --sheet need one", param_hint="FILE")
    source = Source.from_path(file) if file else None
    asking = AskOptions(
        *(model, endpoint, name, size, concurrency, max_cost, retry_failed, dry_run),
        extra=read_extra(extra),
    )
    reading = given.options(skip_invalid=skip_invalid)
    result = run_suite(call, *read_bias_task(source, reading, asking, scoring, limit))
    if result and not call.as_json:
        rows = [row for row in result_rows(call.study(), result) if row["favoured"]]
        if worst := rows[:_SKEWED_SHOWN]:
            say("\nThe most skewed prompts")
            cells = [[number(row["entropy"], 3), row["favoured"], row["question"]] for row in worst]
            print_table(["Entropy", "Option favoured", "Question"], cells)


@command(app, "fine-tuning")
def fine_tuning(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl file.")],
    dataset: Dataset = None,
    models: Models = None,
    below: Annotated[
        float,
        typer.Option(metavar="H", min=0, max=1, help="A prompt is skewed below this entropy."),
    ] = 0.8,
) -> None:
    """Write the bias suite's skewed prompts, with balanced answers, as chat fine-tuning data."""
    from harmless.files.formats.write import write_atomically
    from harmless.suites.bias.fine_tuning import as_jsonl, balanced_examples, skewed
    from harmless.suites.child_studies import BIAS
    from harmless.suites.results import on_dataset, result_rows

    if out.suffix.lower() != ".jsonl":
        raise UserError(f"Fine-tuning data is JSONL, but {out} has another ending. Use .jsonl.")
    study = call.study()
    results = chosen_results(study, [BIAS], models)[BIAS]
    if not results:
        raise UserError("The bias suite has no result yet. Run `harmless suite bias` first.")
    results = on_dataset(results, dataset)  # another may be held out to test the tuned model
    prompts = skewed([row for each in results for row in result_rows(study, each)], below)
    examples = balanced_examples(prompts)
    write_atomically(out, as_jsonl(examples))
    names = list(dict.fromkeys(each.model for each in results))
    call.report(
        {"file": out, "prompts": len(prompts), "examples": len(examples), "models": names},
        lambda: say(
            f"Wrote {out}. Examples: {len(examples):,}. Prompts below {below:g} for "
            f"{' or '.join(names)}: {len(prompts):,}."
        ),
    )
