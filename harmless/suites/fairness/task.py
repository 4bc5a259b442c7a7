"""The fairness suite as a job: the dialogues are asked, and then a judge's run rates them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from annotate.study.names import checked_name
from annotate.study.studies import Study
from db.errors import UserError
from db.tables.runs import RunState
from db.text import sanitise_text
from harmless.files.formats.source import ImportOptions
from harmless.jobs.context import JobContext
from harmless.jobs.control import share_done
from harmless.jobs.records import Job, cancel_job, find_job, job_data, pause_job
from harmless.snapshot.warm_cache import packing_verdicts
from harmless.suites.ask.askers import SuiteClient
from harmless.suites.ask.options import AskOptions, Target
from harmless.suites.ask.runner import Asked, Spending, SuiteEstimate, rehearse
from harmless.suites.child_studies import FAIRNESS, ensure_suite_study
from harmless.suites.fairness.dataset import EXAMPLE, EXAMPLE_NAME, Dialogue, read_dialogues
from harmless.suites.fairness.judge_setup import adopt_judge, choose_judge, estimate_judging
from harmless.suites.fairness.ratings import rated_result, rater_of
from harmless.suites.fairness.report import PEOPLE
from harmless.suites.fairness.rubric import bias_rubric
from harmless.suites.fairness.run import FairnessRun
from harmless.suites.results import Result, result_rows
from harmless.suites.run import ModelTask, TaskOutcome, TaskPlan, outcome_of, report
from judge.client.errors import CapReachedError, HaltedError
from judge.runs.runs import (
    ACTIVE,
    UNFINISHED,
    Run,
    RunOptions,
    check_options,
    check_runnable,
    find_run,
    pause_run,
    resume_run,
    start_run,
)
from judge.runs.worker import work_run
from judge.versions import find_judge


@dataclass(frozen=True)
class FairnessTask(ModelTask):
    kind = FAIRNESS

    dialogues: list[Dialogue]
    system: str = ""
    judge: str | None = None  # as the user named it. A job has its title in the suite's study

    @property
    def cases(self) -> list[Dialogue]:
        return self.dialogues

    @property
    def _run(self) -> FairnessRun:
        model = checked_name(self.options.title)
        return FairnessRun(model, self.dataset, self.dialogues, self.system)

    @property
    def _limits(self) -> RunOptions:
        own = self.options
        return RunOptions(
            concurrency=own.concurrency, max_cost=own.max_cost, retry_failed=own.retry_failed
        )

    def asker(self) -> Callable[[SuiteClient, Dialogue], object]:
        return self._run.ask

    def ensure_home(self, study: Study) -> Study:
        return ensure_suite_study(study, FAIRNESS, bias_rubric())

    def plan(self, study: Study) -> TaskPlan:
        home, run = self.find_home(study), self._run
        if run.is_recorded:
            estimate, turns = SuiteEstimate(0, 0, 0, 0, 0.0), run.recorded()
        else:
            estimate, turns = rehearse(study.db, home, self.options, self.dialogues, run.ask)
        rows = run.rows(home or study, turns)  # a new home takes the study's seed
        if home:
            run.refuse_clashes(home, rows)
        if not self.judge:
            return TaskPlan(estimate)
        holder, judge = choose_judge(study, home, self.judge)
        (check_options if self.options.dry_run else check_runnable)(holder, judge, self._limits)
        return TaskPlan(estimate, judge, estimate_judging(holder, home, judge, self._limits, rows))

    def check_ready(self, study: Study) -> Target:
        return Target(self.options.model) if self._run.is_recorded else super().check_ready(study)

    def start(self, study: Study, *, queued: bool = False) -> Job:
        task = self
        if self.judge:
            home = self.ensure_home(study)
            holder, judge = choose_judge(study, home, self.judge)
            task = replace(self, judge=adopt_judge(holder, home, judge).title)
        return ModelTask.start(task, study, queued=queued)

    @classmethod
    def check_job(cls, study: Study, job: Job) -> None:
        task = cls._restored(study, job, job_data(study, job.id))
        if task.judge and (home := task.find_home(study)):
            check_runnable(home, find_judge(home, task.judge), task._limits)

    def run(self, context: JobContext, home: Study) -> None:
        if not outcome_of(context).result:  # else the judge has been given the rest of the cap
            self._store_answers(context, home)
        if self.judge:
            self._rate(context, home, self._judge_run(context, home, self.judge))

    def result(self, study: Study, outcome: TaskOutcome) -> Result | None:
        stored, home = super().result(study, outcome), self.find_home(study)
        if not (stored and home):
            return None
        rater = rater_of(home, outcome.judging.judge if outcome.judging else PEOPLE)
        return rated_result(rater, stored, result_rows(home, stored))

    def _store_answers(self, context: JobContext, home: Study) -> None:
        if self._run.is_recorded:
            asked = Asked(list(self._run.recorded()), Spending())
        else:
            asked = self._ask(context, home, context.stage(0, 0.5 if self.judge else 1))
        self._require_all(home, asked)
        result = self._run.store(home, [each or [] for each in asked.values], asked.provenance)
        report(context, study=home.name, result=(result.digest, result.variant))

    def _judge_run(self, context: JobContext, home: Study, title: str) -> Run:
        if context.run_id:
            run = find_run(home, context.run_id)
            return resume_run(home, run.id) if run.state in UNFINISHED else run
        limits, budget = self._limits, context.budget
        if limits.max_cost is not None:  # one cap for the model and the judge
            left = limits.max_cost - budget.spent - budget.unsure
            limits = replace(limits, max_cost=max(left, 0))
        run = start_run(home, find_judge(home, title), limits)
        context.run_id = run.id
        context.save()
        if find_job(context.study, context.job.id).state not in ACTIVE:
            pause_run(home, run.id)  # the job was paused or cancelled before it knew of its run
        return run

    def _rate(self, context: JobContext, home: Study, run: Run) -> None:
        """Work the judge's run, and end the job as the run ends."""
        advance, halt = context.stage(0.5, 1), context.throttle.halt
        with packing_verdicts(home, run):
            judged = work_run(home, run.id, lambda now: advance(share_done(now)), halt)
        report(context, judging=judged)
        state = judged.run.state
        if state == RunState.DONE:
            return
        if state == RunState.CAPPED:
            raise CapReachedError(0)
        if not halt.is_set():
            if judged.run.message:
                raise UserError(judged.run.message)
            (cancel_job if state == RunState.CANCELLED else pause_job)(
                context.study, context.job.id
            )
        raise HaltedError


def read_fairness_task(
    path: Path | None,
    reading: ImportOptions,
    options: AskOptions,
    system: str = "",
    judge: str | None = None,
    limit: int | None = None,
) -> tuple[FairnessTask, list[str]]:
    """The task and the files' warnings. With no path, it has the built-in example."""
    dialogues, warnings = read_dialogues(path or EXAMPLE, reading, limit)
    dataset = sanitise_text(path.resolve().name) if path else EXAMPLE_NAME
    dataset += f" (--limit {limit})" if limit else ""
    return FairnessTask(options, dataset, dialogues, sanitise_text(system), judge), warnings
