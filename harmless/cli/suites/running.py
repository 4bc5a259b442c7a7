"""What the commands that ask a model share: the study, the estimate, progress and the ending."""

import sys
from typing import TYPE_CHECKING, Any

from db.errors import UserError
from harmless.cli.invocation import Invocation
from harmless.cli.jobs import work_here
from harmless.cli.judge import runs as judging
from harmless.cli.output import say, warn
from harmless.cli.suites.results import show_results

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from harmless.suites.ask.options import AskOptions
    from harmless.suites.ask.runner import Spending, SuiteEstimate
    from harmless.suites.results import Result
    from harmless.suites.run import ModelTask, TaskOutcome


def run_suite(
    call: Invocation, task: "ModelTask", warnings: list[str], **more: object
) -> "Result | None":
    """Run the task and print its result. A dry or capped run has none."""
    from harmless.suites.reports import described, report_of

    report = report_of(task.kind).BLANK | more
    outcome = run_task(call, study_to_plan_in(call), task, warnings, report)
    if outcome is None:
        return None
    report |= vars(outcome.spending) | {"study": outcome.study}
    spending = describe_spending(task.options, outcome.spending)
    if judged := outcome.judging:
        costs: list[Any] = [report["cost_usd"], judged.cost_usd]
        report |= {"cost_usd": None if None in costs else sum(costs), "judging": judged}
        spending += f"\n{judging.describe_report(judged)}"
    result = task.result(call.study(), outcome)

    def show() -> None:
        show_results([result] if result else [])
        say(spending)

    call.report(report | (described(result) if result else {}), show)
    return result


def study_to_plan_in(call: Invocation) -> "Study":
    from annotate.study.studies import find_study
    from harmless.suites.scratch import scratch_study

    database = call.existing_database()
    study = database and find_study(database, call.study_name)
    return study or call.cleanup.enter_context(scratch_study(database, call.study_name))


def run_task(
    call: Invocation, study: "Study", task: "ModelTask", warnings: list[str], report: dict[str, Any]
) -> "TaskOutcome | None":
    """Plan in `study`, adding to `report`, and work the job. A dry run prints the report."""
    from annotate.study.studies import ensure_study
    from harmless.suites.ask.runner import Spending

    warn(*warnings)
    options, plan = task.options, task.plan(study)
    report |= {"model": options.title, "warnings": warnings}
    if plan.judge and plan.judge_estimate:
        report["judge_estimate"] = plan.judge_estimate
        estimate = judging.describe_estimate(plan.judge_estimate)
        print(f"{plan.judge.name}: {estimate}", file=sys.stderr)
    if options.dry_run:
        untouched = vars(Spending(remaining=plan.estimate.cases)) | {"estimate": plan.estimate}
        call.report(report | untouched, lambda: say(describe_estimate(options, plan.estimate)))
        return None
    task.check_ready(study)
    if plan.estimate.requests:
        print(describe_estimate(options, plan.estimate), file=sys.stderr)
    if plan.judge and plan.judge.spec.caution:
        warn(plan.judge.spec.caution)
    return _work(ensure_study(call.database(create=True), call.study_name), task)


def _work(study: "Study", task: "ModelTask") -> "TaskOutcome":
    from db.tables.runs import RunState
    from harmless.jobs.records import find_job
    from harmless.suites.run import outcome_of
    from judge.client.prices import dollars

    job_id = task.start(study).id
    work_here(study, f"job-{job_id}", task.options.title)
    job = find_job(study, job_id)
    outcome = outcome_of(job)
    spending = outcome.spending
    if unsure := spending.unsure_usd:
        warn(f"Calls that got no answer may have been billed, for up to {dollars(unsure)}.")
    if spending.capped:
        warn("The next call could have passed --max-cost. Run again to spend more.")
    elif "error" in spending.outcomes:
        warn("Requests that ended in an error are tried again by the next run.")
    warn(*outcome.warnings)
    if outcome.judging:
        judging.raise_or_warn(outcome.judging)
    if job.state not in (RunState.DONE, RunState.CAPPED):
        is_paused = job.state == RunState.PAUSED
        cause = "The run is paused. The same command resumes it." if is_paused else job.message
        raise UserError(f"{cause} The answers so far are kept." if spending.outcomes else cause)
    return outcome


def describe_estimate(options: "AskOptions", expected: "SuiteEstimate") -> str:
    is_free = options.is_local or not expected.requests
    price = "at no cost." if is_free else judging.describe_price(expected)
    return f"{options.title}: {expected.requests:,} to ask, {price}"


def describe_spending(options: "AskOptions", spending: "Spending") -> str:
    from harmless.number_format import tally

    return (
        f"{options.title}: {spending.asked:,} asked and {spending.reused:,} reused "
        f"({tally(spending.outcomes)}), {spending.remaining:,} remaining. "
        f"Cost: {judging.describe_cost(spending.cost_usd)}."
    )
