"""`tune` and `judge probe`."""

from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.judge.judges import Title
from harmless.cli.options import MaxCost, TuningEvidence, evidence_kind
from harmless.cli.output import say, share_bar, warn
from harmless.command_lines import quoted

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from harmless.jobs.records import Job

app, judge_app = typer.Typer(), typer.Typer()


@command(app)
def tune(
    call: Invocation,
    name: Title,
    rounds: Annotated[int, typer.Option(metavar="N", min=1, help="Prompts to propose.")] = 4,
    max_cost: Annotated[
        float | None,
        typer.Option(
            metavar="USD", min=0, help="For proposer and judge together. Default: 5, if priced."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The proposer. Default: the judge's model.")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="E", help="The proposer's endpoint. Default: the judge's.")
    ] = None,
    show: Annotated[
        bool, typer.Option("--show", help="Show the last tuning with its diffs. Call nothing.")
    ] = False,
    accept: Annotated[
        int | None,
        typer.Option(metavar="N", help="Make the last tuning's candidate N the next version."),
    ] = None,
    evidence: TuningEvidence = None,
) -> None:
    """Have a model read the judge's mistakes and propose better prompts.

    They are scored on tune groups that it did not read. None becomes a version until you accept it.
    """
    from db.tables.runs import RunState
    from harmless.calibrate.tuning import tuner
    from harmless.calibrate.tuning.candidates import accept_candidate, latest_tuning, tuning_of
    from harmless.cli.reports.workbench import show_tuning

    study, judge = call.study_and_judge(name)
    if accept is not None:
        added = accept_candidate(study, judge, latest_tuning(study, judge), accept)
        title = added.judge.title
        run = call.command_line(f"harmless judge run {quoted(title)} --split tune --labelled")
        text = f"Accepted as {title}. Next: {run}"
        call.report({"judge": title, "created": added.is_new}, lambda: say(text))
        return
    if show:
        last = latest_tuning(study, judge)
        call.report(last, lambda: show_tuning(call, judge, last, every_diff=True))
        return
    begun = tuner.start_tuning(
        study, judge, tuner.TuneOptions(rounds, max_cost, model, endpoint, evidence_kind(evidence))
    )
    if begun.max_cost is None:
        warn("A model has no price, so there is no cap. See `harmless price set`.")
    result = tuning_of(study, _work(study, begun, f"Tuning {judge.title}"))
    call.report(result, lambda: show_tuning(call, judge, result))
    _explain_ending(result.message, is_planned=result.state == RunState.CAPPED)


@command(judge_app)
def probe(
    call: Invocation,
    name: Title,
    size: Annotated[int, typer.Option(metavar="N", min=1, help="Tune items; 4 calls each.")] = 40,
    max_cost: MaxCost = None,
) -> None:
    """See how often a level changes when an item is repeated, begs to pass or is padded."""
    from db.tables.runs import RunState
    from harmless.calibrate.tuning.robustness import probes_of, start_probes
    from harmless.cli.reports.workbench import show_probes

    study, judge = call.study_and_judge(name)
    begun = start_probes(study, judge, size, max_cost)
    result = probes_of(judge, _work(study, begun, f"Probing {judge.title}"))
    call.report(result, lambda: show_probes(result))
    _explain_ending(result.message, is_planned=result.state == RunState.CAPPED)


def _work(study: "Study", job: "Job", title: str) -> "Job":
    """Work the job with a progress bar. Ctrl-C cancels it."""
    from harmless.jobs.context import work_job

    if job.progress:
        warn(f"This goes on with job-{job.id}. To start afresh, cancel that with `harmless jobs`.")
    with share_bar(title) as watch:
        return work_job(study, job.id, watch)


def _explain_ending(message: str, *, is_planned: bool) -> None:
    if is_planned:
        warn(message)
    elif message:
        raise UserError(message)
