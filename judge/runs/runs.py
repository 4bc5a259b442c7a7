"""Runs as jobs in the database: starting, pausing, resuming, cancelling and watching them."""

import math
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, or_, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.staleness import write_if_current
from annotate.study.studies import Study
from db.database import Database
from db.errors import UserError
from db.i18n import _
from db.stray_keys import without_named_key
from db.tables.base import now
from db.tables.items import Split
from db.tables.judging import Outcome
from db.tables.runs import ProviderBatch, RunRow, RunState, Worker
from db.tables.studies import StudyRow
from judge.client.credentials import read_credentials
from judge.client.prices import find_price, price_for_cap
from judge.kinds.model_judge import endpoint_of
from judge.runs.pending import PendingItems, last_item_id
from judge.versions import Judge, judge_by_id, stored_version, with_members

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256
DEAD_AFTER = timedelta(seconds=5)
ACTIVE = (RunState.QUEUED, RunState.RUNNING, RunState.CANCELLING)
RESUMABLE = (RunState.PAUSED, RunState.STOPPED)
UNFINISHED = (*ACTIVE, *RESUMABLE)
_MAY_GO_ON = (RunState.QUEUED, RunState.RUNNING, *RESUMABLE)  # not one that is being cancelled


@dataclass(frozen=True)
class RunOptions:
    split: str | None = None  # None for both
    labelled: bool = False
    limit: int | None = None
    concurrency: int = DEFAULT_CONCURRENCY
    max_cost: float | None = None
    batch: bool = False
    retry_failed: bool = False

    def is_same_work(self, other: "RunOptions") -> bool:
        return replace(self, concurrency=other.concurrency) == other


@dataclass(frozen=True)
class Run:
    id: int
    judge_id: int
    state: RunState
    options: RunOptions
    done: int  # failures included
    total: int
    outcomes: dict[str, int]
    cost_usd: float | None  # None where the model has no price
    unsure_usd: float
    seconds_left: float | None
    message: str
    created_at: datetime


def start_run(study: Study, judge: Judge, options: RunOptions, *, queued: bool = False) -> Run:
    """Begin a run, or take up the unfinished one with the same options, its spending included.

    A `queued` run waits for a server's background worker. Otherwise the caller works it.
    """
    check_runnable(study, judge, options)
    is_priced = has_price(study, judge)
    with study.db.read() as session:
        earlier = _unfinished(session, judge, options)
        scope = new_scope(session, study, judge, options, earlier.created_at if earlier else now())
        waiting = scope.count(session)
        answered = _done(earlier) - earlier.outcomes.get(Outcome.ERROR, 0) if earlier else 0
    total = min(answered + waiting, options.limit or answered + waiting)
    with write_if_current(study) as session:
        stored_version(session, judge)
        row = _unfinished(session, judge, options, lock=True) or RunRow(
            study_id=study.id,
            judge_id=judge.id,
            state=RunState.PAUSED,
            options={},
            last_item_id=0,
            total=0,
            priced=is_priced,
        )
        if row.state in RESUMABLE or row.heartbeat_at < now() - DEAD_AFTER:
            row.resumed_at, row.done_at_resume, row.message = now(), _done(row), ""
            row.state = RunState.QUEUED
        if not queued:
            row.state, row.heartbeat_at = RunState.RUNNING, now()
        row.options, row.total, row.last_item_id = asdict(options), total, scope.last_item_id
        session.add(row)
        session.flush()
        return as_run(row)


def check_runnable(study: Study, judge: Judge, options: RunOptions) -> None:
    """Refuse what is sure to fail, before anything is stored or called."""
    check_options(study, judge, options)
    for each in models_of(study, judge):
        read_credentials(endpoint_of(study, each))


def check_options(study: Study, judge: Judge, options: RunOptions) -> None:
    if judge.spec.is_imported:
        raise UserError(
            _(
                "{title} was recorded elsewhere, so it cannot run. Import its verdicts instead.",
                title=judge.title,
            )
        )
    if options.split not in (None, *Split):
        raise UserError(_("The split must be tune, test or all."))
    check_concurrency(options.concurrency)
    if options.limit is not None and options.limit < 1:
        raise UserError(_("The limit must be at least 1."))
    if options.batch and not judge.spec.can_batch:
        raise UserError(_("Only a chat judge can use the Batch API. Run this one without it."))
    if options.max_cost is None:
        return
    if not (math.isfinite(options.max_cost) and options.max_cost >= 0):
        raise UserError(_("The cost cap must be a number of US dollars, 0 or more."))
    for each in models_of(study, judge):
        price_for_cap(study.db, each.spec.endpoint, each.spec.model, options.max_cost)


def models_of(study: Study, judge: Judge) -> list[Judge]:
    """The versions that a run of this one calls: itself, then its members."""
    return [each for each in with_members(study, judge) if each.spec.calls_model]


def has_price(study: Study, judge: Judge) -> bool:
    if not judge.spec.calls_model:
        return all(has_price(study, each) for each in models_of(study, judge))
    return find_price(study.db, judge.spec.endpoint, judge.spec.model) is not None


def new_scope(
    session: Session, study: Study, judge: Judge, options: RunOptions, began: datetime
) -> PendingItems:
    failures_before = began if options.retry_failed else None
    newest = last_item_id(session, study)
    return PendingItems(
        study, judge.id, options.split, options.labelled, newest, now(), failures_before
    )


def pause_run(study: Study, run_id: int) -> Run:
    """Calls under way finish, and their verdicts are stored."""
    with study.db.write() as session:
        row = _row(session, study, run_id, lock=True)
        if row.state in (RunState.QUEUED, RunState.RUNNING):
            row.state = RunState.PAUSED
        return as_run(row)


def resume_run(study: Study, run_id: int, *, queued: bool = False) -> Run:
    run = find_run(study, run_id)
    if run.state not in _MAY_GO_ON:
        raise UserError(_("Run {id} has ended, so it cannot resume. Start another.", id=run_id))
    return start_run(study, judge_by_id(study, run.judge_id), run.options, queued=queued)


def cancel_run(study: Study, run_id: int) -> Run:
    """Stored verdicts stay. A run with batches at the provider ends once they are handed back."""
    with study.db.write() as session:
        row = _row(session, study, run_id, lock=True)
        if row.state in UNFINISHED:
            batches = select(col(ProviderBatch.id)).where(col(ProviderBatch.run_id) == run_id)
            row.state = RunState.CANCELLING if session.scalar(batches) else RunState.CANCELLED
            row.message = ""
        return as_run(row)


def find_run(study: Study, run_id: int) -> Run:
    with study.db.read() as session:
        return as_run(_row(session, study, run_id))


def list_runs(study: Study, recent: int = 20) -> list[Run]:
    """The unfinished runs and the most recent ones, newest first."""
    ours, run_id = col(RunRow.study_id) == study.id, col(RunRow.id)
    latest = select(run_id).where(ours).order_by(run_id.desc()).limit(recent)
    shown = or_(run_id.in_(latest), col(RunRow.state).in_(UNFINISHED))
    with study.db.read() as session:
        rows = session.scalars(select(RunRow).where(ours, shown).order_by(run_id.desc()))
        return [as_run(row) for row in rows]


def unfinished_runs(study: Study, judge: Judge) -> list[Run]:
    """Those of this version that are under way or can resume, newest first."""
    query = _runs(col(RunRow.judge_id) == judge.id, col(RunRow.state).in_(_MAY_GO_ON), lock=False)
    with study.db.read() as session:
        return [as_run(row) for row in session.scalars(query)][::-1]


def changing_runs(study: Study) -> set[int]:
    """The ids of the runs whose figures can still move: after a pause, calls under way finish."""
    is_worked = col(RunRow.id).in_(
        select(col(Worker.run_id)).where(col(Worker.heartbeat_at) > now() - DEAD_AFTER)
    )
    query = select(col(RunRow.id)).where(
        col(RunRow.study_id) == study.id, or_(col(RunRow.state).in_(ACTIVE), is_worked)
    )
    with study.db.read() as session:
        return set(session.scalars(query))


def runs_to_work(db: Database, *, joining: bool) -> list[tuple[str, int]]:
    """The study's name and the id of each run that is queued or whose workers have died.

    With `joining`, those that others work too, unless they only wait for a provider's batches.
    """
    query = (
        select(col(StudyRow.name), RunRow)
        .join(StudyRow, col(StudyRow.id) == RunRow.study_id)
        .where(col(RunRow.state).in_(ACTIVE))
        .order_by(col(RunRow.id))
    )
    with db.read() as session:
        return [
            (name, row.id)
            for name, row in session.execute(query)
            if row.state == RunState.QUEUED
            or row.heartbeat_at < now() - DEAD_AFTER
            or (joining and not row.options["batch"])
        ]


def as_run(row: RunRow) -> Run:
    done, options = _done(row), RunOptions(**row.options)
    total, lately = max(row.total, done), done - row.done_at_resume
    is_timed = row.state == RunState.RUNNING and lately > 0 and not options.batch
    seconds = (now() - row.resumed_at).total_seconds()
    return Run(
        id=row.id,
        judge_id=row.judge_id,
        state=RunState(row.state),
        options=options,
        done=done,
        total=total,
        outcomes={str(each): row.outcomes[each] for each in Outcome if row.outcomes.get(each)},
        cost_usd=row.spent_usd if row.priced else None,
        unsure_usd=row.unsure_usd,
        seconds_left=(total - done) * seconds / lately if is_timed else None,
        message=without_named_key(row.message),
        created_at=row.created_at,
    )


def _done(row: RunRow) -> int:
    return sum(row.outcomes.values())


def _runs(*conditions: ColumnElement[bool], lock: bool) -> Select[RunRow]:
    """Workers take no turn on PostgreSQL, so whoever changes a run must lock it as they do."""
    query = select(RunRow).where(*conditions).order_by(col(RunRow.id))
    return query.with_for_update(key_share=True) if lock else query


def _row(session: Session, study: Study, run_id: int, *, lock: bool = False) -> RunRow:
    is_an_id = 0 < run_id < 2**31
    row = session.scalar(_runs(col(RunRow.id) == run_id, lock=lock)) if is_an_id else None
    if row is None or row.study_id != study.id:
        raise UserError(
            _(
                "This study has no run {id}. (Command line: `harmless runs list` shows the runs.)",
                id=run_id,
            )
        )
    return row


def _unfinished(
    session: Session, judge: Judge, options: RunOptions, *, lock: bool = False
) -> RunRow | None:
    rows = session.scalars(
        _runs(col(RunRow.judge_id) == judge.id, col(RunRow.state).in_(_MAY_GO_ON), lock=lock)
    )
    return next(
        (row for row in rows.all() if options.is_same_work(RunOptions(**row.options))), None
    )


def check_concurrency(concurrency: int) -> None:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UserError(_("The concurrency must be between 1 and {most}.", most=MAX_CONCURRENCY))
