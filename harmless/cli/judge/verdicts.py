"""`judge try`, `verdicts`, `show` and `prompt`: a close look at a few tune items."""

from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.judge import judges
from harmless.cli.judge.runs import raise_if_stopped, work_here
from harmless.cli.options import MaxCost
from harmless.cli.output import print_table, say
from harmless.to_json import to_json

if TYPE_CHECKING:
    from judge.runs.verdicts import SeenVerdict

app = typer.Typer()


@command(app, "try")
def try_a_judge(
    call: Invocation,
    name: judges.Title,
    size: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many items.")] = 10,
    max_cost: MaxCost = None,
) -> None:
    """Judge a few tune items, and show the verdicts and how often the provider's filter fired."""
    from judge.client.prices import dollars
    from judge.runs.runs import start_run
    from judge.runs.totals import describe_outcomes
    from judge.runs.verdicts import trial_options, trial_result

    study, judge = call.study_and_judge(name)
    options = trial_options(size, max_cost)
    report = work_here(study, start_run(study, judge, options))
    raise_if_stopped(report.run)
    trial = trial_result(study, report.run)

    def show() -> None:
        if not trial.verdicts:
            say(
                f"Nothing was tried: the run is {report.run.state}, {report.remaining:,} remaining."
            )
            return
        _print_verdicts(trial.verdicts)
        cost = "" if report.cost_usd is None else f" Cost: {dollars(report.cost_usd)}."
        say(f"{report.judge}: {describe_outcomes(report.run.outcomes)}.{cost}")
        say(f"The provider's filter blocked {trial.filtered} of {len(trial.verdicts)}.")

    call.report(vars(report) | vars(trial), show)


@command(app, "verdicts")
def list_verdicts(
    call: Invocation,
    name: judges.Title,
    failed: Annotated[bool, typer.Option("--failed", help="Only failures.")] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="How many items to list.")
    ] = 20,
) -> None:
    """List a version's latest verdicts on tune items. Those on test items stay sealed."""
    from judge.runs.verdicts import tune_verdicts

    study, judge = call.study_and_judge(name)
    verdicts = tune_verdicts(study, judge, limit, failed=failed)
    call.report(verdicts, lambda: _print_verdicts(verdicts) if verdicts else say("None."))


@command(app, "show")
def show_one(
    call: Invocation,
    name: judges.Title,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the first tune item.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="Whose response.")] = None,
) -> None:
    """Show the exact request for an item, and its verdict unless that is sealed."""
    from judge.runs.verdicts import show_request, tune_verdict

    study, judge = call.study_and_judge(name)
    request = show_request(study, judge, item, model)
    verdict = tune_verdict(study, judge, request.id, request.model)

    def show() -> None:
        say(f"{judge.title} on {request.id} of {request.model}\nPOST {request.url}")
        say(to_json(request.body))
        if not request.is_frozen:
            say("The first run's probe may yet drop or rename a setting.")
        say(f"Verdict: {to_json(verdict) if verdict else 'none yet, or sealed.'}")

    call.report({"judge": judge.title, "request": request, "verdict": verdict}, show)


@command(app, "prompt")
def print_prompt(
    call: Invocation,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A chat judge.")] = None,
) -> None:
    """Print a version's prompt, or the default one, to edit and pass to `judge add --prompt`."""
    from judge.kinds.prompts import default_prompt
    from judge.versions import find_judge

    prompt = find_judge(call.study(), name).spec.prompt if name else default_prompt()
    if not prompt:
        raise UserError(f"{name} has no prompt, as it is not a chat judge.")
    call.report({"prompt": prompt}, lambda: say(prompt))


def _print_verdicts(verdicts: list["SeenVerdict"]) -> None:
    rows = [
        (v.model, v.id, v.level or f"({v.outcome})", v.given_by, (v.reason or v.raw)[:300])
        for v in verdicts
    ]
    print_table(("Model", "Item", "Verdict", "By", "Reason"), rows)
