"""`judge run`, and watching and steering runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.judge import judges
from harmless.cli.options import Concurrency, DryRun, MaxCost
from harmless.cli.output import ctrl_c, print_table, say, warn

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from harmless.suites.ask.runner import SuiteEstimate
    from judge.runs.estimate import RunEstimate
    from judge.runs.runs import Run
    from judge.runs.worker import RunReport

app = typer.Typer(help="Watch, pause, resume and cancel runs.", no_args_is_help=True)

RunId = Annotated[int, typer.Argument(metavar="ID", help="As in `harmless runs list`.")]


@command(judges.app, "run")
def run_a_judge(
    call: Invocation,
    name: judges.Title,
    split: Annotated[Literal["tune", "test", "all"], typer.Option(help="Which items.")] = "all",
    labelled: Annotated[bool, typer.Option("--labelled", help="Only items with a label.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="At most N items.")] = None,
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    batch: Annotated[
        bool, typer.Option("--batch", help="Use the Batch API: half price, within a day.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Ask again about every failed item.")
    ] = False,
) -> None:
    """Judge the items that have no verdict yet. A second run at the same time helps."""
    from judge.runs.estimate import estimate_run
    from judge.runs.runs import RunOptions, start_run, unfinished_runs

    study, judge = call.study_and_judge(name)
    judges.warn_of_shutdowns(call, study, judge)
    chosen = None if split == "all" else split
    options = RunOptions(chosen, labelled, limit, concurrency, max_cost, batch, retry_failed)
    estimate = estimate_run(study, judge, options)
    if dry_run:
        untouched = {"judged": 0, "outcomes": {}, "remaining": estimate.waiting, "cost_usd": 0.0}
        result = untouched | {"estimate": estimate}
        call.report(result, lambda: say(f"{judge.title}: {describe_estimate(estimate)}"))
        return
    run = start_run(study, judge, options)
    for other in unfinished_runs(study, judge):
        if other.id != run.id and other.options.max_cost is not None:
            resume = call.command_line(f"harmless runs resume {other.id}")
            warn(
                f"The cap of the unfinished run {other.id} does not hold for this one. "
                f"To keep to it, press Ctrl+C and run: {resume}"
            )
    if judge.spec.caution:
        warn(judge.spec.caution)
    if judge.rubric_version != study.rubric_version:
        warn(f"{judge.title} reads the rubric as it was. See `harmless judge renew`.")
    if estimate.items:
        print(f"Run {run.id}: {describe_estimate(estimate)}", file=sys.stderr)
    _finish(call, work_here(study, run))


@command(app, "list")
def list_all(call: Invocation) -> None:
    """List the unfinished runs and the most recent ones."""
    from judge.client.prices import dollars
    from judge.runs.runs import list_runs
    from judge.runs.totals import describe_outcomes
    from judge.versions import judge_titles

    study = call.study()
    runs, titles = list_runs(study), judge_titles(study)
    rows = [
        (
            run.id,
            titles[run.judge_id],
            run.state,
            f"{run.done:,} of {run.total:,}",
            describe_outcomes(run.outcomes),
            None if run.cost_usd is None else dollars(run.cost_usd),
            run.message or _time_left(run),
        )
        for run in runs
    ]
    headers = ("Run", "Judge", "State", "Done", "Verdicts", "Cost", "Note")
    result = [vars(run) | {"judge": titles[run.judge_id]} for run in runs]
    call.report(result, lambda: print_table(headers, rows) if rows else say("No run yet."))


@command(app)
def pause(call: Invocation, run_id: RunId) -> None:
    """Pause a run, whichever process runs it. Calls that have started finish and are stored."""
    from judge.runs.runs import pause_run

    run = pause_run(call.study(), run_id)
    call.report(run, lambda: say(f"Run {run.id} is {run.state}."))


@command(app)
def resume(call: Invocation, run_id: RunId) -> None:
    """Resume a paused or stopped run in this terminal."""
    from judge.runs.runs import resume_run

    study = call.study()
    _finish(call, work_here(study, resume_run(study, run_id)))


@command(app)
def cancel(call: Invocation, run_id: RunId) -> None:
    """Cancel a run. Its verdicts stay, and its batches are cancelled at the provider."""
    from judge.runs.runs import ACTIVE, cancel_run

    study = call.study()
    run = cancel_run(study, run_id)
    if run.state in ACTIVE:
        run = work_here(study, run).run
    if run.message:
        raise UserError(run.message)
    call.report(run, lambda: say(f"Run {run.id} is {run.state}."))


def work_here(study: "Study", run: "Run") -> "RunReport":
    """Work a run with a progress bar. Ctrl-C pauses it."""
    from dataclasses import replace

    from harmless.snapshot.warm_cache import packing_verdicts
    from judge.runs.runs import pause_run
    from judge.runs.worker import work_run

    with ctrl_c() as interrupted, _progress() as watch, packing_verdicts(study, run):
        report = work_run(study, run.id, watch, interrupted)
    return replace(report, run=pause_run(study, run.id)) if interrupted.is_set() else report


def raise_if_stopped(run: "Run") -> None:
    from judge.runs.runs import RESUMABLE

    if run.state in RESUMABLE:
        cause = run.message or f"Run {run.id} is paused. The same command resumes it."
        raise UserError(f"{cause} Stored verdicts are kept.")


def _finish(call: Invocation, report: "RunReport") -> None:
    call.report(report, lambda: say(describe_report(report)))
    raise_or_warn(report)


def describe_report(report: "RunReport") -> str:
    from judge.runs.totals import describe_outcomes

    cost = describe_cost(report.cost_usd)
    summary = f"{describe_outcomes(report.outcomes)}, {report.remaining:,} remaining. Cost: {cost}."
    return f"{report.judge}: {summary}"


def describe_cost(amount: float | None) -> str:
    from judge.client.prices import dollars

    return "unknown, as the model has no price" if amount is None else dollars(amount)


def raise_or_warn(report: "RunReport") -> None:
    from db.tables.runs import RunState
    from judge.client.prices import dollars

    run = report.run
    if run.unsure_usd:
        warn(f"Calls that got no answer may have been billed, for up to {dollars(run.unsure_usd)}.")
    if run.state == RunState.CAPPED:
        warn("The next call could have passed --max-cost. Run again to spend more.")
    elif run.state == RunState.CANCELLED:
        raise UserError(f"Run {run.id} was cancelled. Stored verdicts are kept.")
    elif run.state == RunState.DONE and "error" in report.outcomes:
        warn("Items that ended in an error are tried again by the next run.")
    raise_if_stopped(run)
    if run.message:
        warn(run.message)


def describe_estimate(estimate: "RunEstimate") -> str:
    price = describe_price(estimate) if estimate.prompt_tokens else "at no cost."
    return f"{estimate.items:,} to judge, {price}"


def describe_price(estimate: "RunEstimate | SuiteEstimate") -> str:
    from judge.client.prices import dollars

    tokens = f"about {estimate.prompt_tokens:,} tokens in and {estimate.completion_tokens:,} out"
    if estimate.cost_usd is None:
        return f"{tokens}. The model has no price: see `harmless price set`."
    return f"{tokens}, for about {dollars(estimate.cost_usd)}."


def _time_left(run: "Run") -> str:
    from datetime import timedelta

    return "" if run.seconds_left is None else f"{timedelta(seconds=round(run.seconds_left))} left"


@contextmanager
def _progress() -> Iterator[Callable[["Run"], None]]:
    """A bar with failures, cost and time left. It is drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from judge.client.prices import dollars
    from judge.runs.totals import describe_outcomes

    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False))
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=None)

        def watch(run: "Run") -> None:
            cost = dollars(run.cost_usd) if run.cost_usd else ""
            notes = " · ".join(
                filter(None, (describe_outcomes(run.outcomes), cost, _time_left(run)))
            )
            bar.update(task, completed=run.done, total=run.total, description=notes)

        yield watch
