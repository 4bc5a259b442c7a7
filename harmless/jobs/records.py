"""Jobs in the database: adding, finding, pausing, resuming, cancelling and claiming them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.studies import Study, as_study
from db.database import Database
from db.errors import UserError
from db.i18n import N_, _
from db.tables.base import now
from db.tables.jobs import JobData, JobRow
from db.tables.runs import RunRow, RunState
from db.tables.studies import StudyRow
from judge.runs.runs import ACTIVE, DEAD_AFTER, RESUMABLE, UNFINISHED, cancel_run, pause_run

_ENDINGS = {
    RunState.PAUSED: N_("It is paused. What it has done so far is kept."),
    RunState.CAPPED: N_("It ended early, because the next call could have exceeded the cost cap."),
    RunState.CANCELLED: N_("It was stopped before it finished."),
    RunState.STOPPED: N_("It was cut off, because its process ended. Start it again."),
}


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    judge_id: int | None
    run_id: int | None
    state: RunState  # one whose process has died is queued again
    options: dict[str, Any]
    max_cost: float | None
    cost_usd: float | None  # none where a model has no price
    unsure_usd: float
    progress: float
    message: str  # why it ended early, if it did
    findings: dict[str, Any]
    accepted_id: int | None
    created_at: datetime
    can_resume: bool
    is_finishing: bool  # it was paused or cancelled, but calls under way can still add to its cost


def add_job(
    session: Session, row: JobRow, data: dict[str, Any] | None = None, *, queued: bool
) -> Job:
    """Store a job, or restart one. If `queued` it waits for a worker, else the caller works it."""
    if not is_held(row):
        release(row)
        row.heartbeat_at = now()
    row.state, row.message = RunState.QUEUED if queued else RunState.RUNNING, ""
    session.add(row)
    session.flush()
    session.add_all(JobData(job_id=row.id, key=k, value=v) for k, v in (data or {}).items())
    return as_job(row)


def unfinished_jobs(session: Session, resource: str) -> list[JobRow]:
    query = select(JobRow).filter_by(resource=resource).where(col(JobRow.state).in_(UNFINISHED))
    return list(session.scalars(query))


def end_job(session: Session, row: JobRow, state: RunState, message: str = "") -> None:
    """Set the state. A job that can no longer resume loses the data that it kept for that."""
    row.state, row.message = state, message
    if not is_held(row):
        release(row)
    if state not in UNFINISHED:
        session.execute(delete(JobData).filter_by(job_id=row.id))


def cancel_earlier_copies(study: Study, job_id: int) -> None:
    """Cancel the older jobs that have this one's options, unless a process waits to work them."""
    with study.db.write() as session:
        row = _row(session, study, job_id)
        for other in unfinished_jobs(session, row.resource or ""):
            is_copy = other.id < row.id and other.options == row.options
            if is_copy and as_job(other).state != RunState.RUNNING:
                end_job(session, other, RunState.CANCELLED, _("A later job took its place."))


def pause_job(study: Study, job_id: int) -> Job:
    """Pause a job, whichever process works it. Calls under way finish, and are kept."""
    return _interrupt(study, job_id, RunState.PAUSED, ACTIVE, pause_run)


def cancel_job(study: Study, job_id: int) -> Job:
    """End a job for good. Its findings and stored answers stay."""
    return _interrupt(study, job_id, RunState.CANCELLED, UNFINISHED, cancel_run)


def _interrupt(
    study: Study,
    job_id: int,
    state: RunState,
    from_states: tuple[RunState, ...],
    interrupt_run: Callable[[Study, int], object],
) -> Job:
    with study.db.write() as session:
        row = _row(session, study, job_id)
        if row.resource is None or row.state not in from_states:
            return as_job(row)
        end_job(session, row, state)
        run = session.get(RunRow, row.run_id or 0)
        its_study = run and as_study(study.db, session, session.get_one(StudyRow, run.study_id))
    if run and its_study:
        interrupt_run(its_study, run.id)
    return as_job(row)


def resume_job(study: Study, job_id: int, *, queued: bool = False) -> Job:
    """Let a paused, stopped or orphaned job go on, under its old cap."""
    with study.db.write() as session:
        row = _row(session, study, job_id)
        if row.resource is None or row.state not in UNFINISHED:
            raise UserError(_("Job {id} has ended, so it cannot resume. Start another.", id=job_id))
        job = as_job(row)
        return job if job.state == RunState.RUNNING else add_job(session, row, queued=queued)


def find_job(study: Study, job_id: int) -> Job:
    with study.db.read() as session:
        return as_job(_row(session, study, job_id))


def latest_job(study: Study, judge_id: int, kind: str) -> Job | None:
    query = select(JobRow).filter_by(judge_id=judge_id, kind=kind).order_by(col(JobRow.id).desc())
    with study.db.read() as session:
        row = session.scalar(query.limit(1))
        return as_job(row) if row else None


def list_jobs(study: Study, recent: int = 20) -> list[Job]:
    """The unfinished jobs and the most recent ones, newest first."""
    ours, job_id = col(JobRow.study_id) == study.id, col(JobRow.id)
    latest = select(job_id).where(ours).order_by(job_id.desc()).limit(recent)
    shown = or_(job_id.in_(latest), col(JobRow.state).in_(UNFINISHED))
    with study.db.read() as session:
        rows = session.scalars(select(JobRow).where(ours, shown).order_by(job_id.desc()))
        return [as_job(row) for row in rows]


def job_data(study: Study, job_id: int) -> dict[str, Any]:
    with study.db.read() as session:
        rows = session.connection().execute(select(JobData).filter_by(job_id=job_id))
        return {row.key: row.value for row in rows}


def jobs_to_work(db: Database, *, joining: bool) -> list[tuple[str, int]]:
    """The study's name and the id of each job that is queued or whose worker has died.

    One that loads a model is listed only with `joining`, as it could exhaust a server's memory.
    """
    query = select(col(StudyRow.name), JobRow).join(StudyRow, col(StudyRow.id) == JobRow.study_id)
    with db.read() as session:
        return [
            (name, row.id)
            for name, row in session.execute(query.where(col(JobRow.state).in_(ACTIVE)))
            if as_job(row).state == RunState.QUEUED and (joining or not row.options.get("local"))
        ]


def claim_job(study: Study, job_id: int, worker: str) -> Job | None:
    """Take an active job. None while anyone holds it, or another job on its resource."""
    with study.db.write() as session:
        row = _row(session, study, job_id)
        if row.state not in ACTIVE or is_held(row):
            return None
        release(row)
        row.heartbeat_at = now()  # even to wait, so that no server takes it for an orphan
        rivals = select(JobRow).filter_by(resource=row.resource).where(col(JobRow.worker) != "")
        for rival in session.scalars(rivals).all():
            if is_held(rival):
                return None
            release(rival)  # or a worker that has only stalled would go on beside this one
        row.state, row.worker = RunState.RUNNING, worker
        return as_job(row)


def is_held(row: JobRow) -> bool:
    return row.worker is not None and _is_alive(row)


def release(row: JobRow) -> None:
    """Take the job from its worker, whose calls under way may have been billed."""
    row.worker, row.unsure_usd, row.reserved_usd = None, row.unsure_usd + row.reserved_usd, 0.0


def as_job(row: JobRow) -> Job:
    state = RunState(row.state)
    return Job(
        id=row.id,
        kind=row.kind,
        judge_id=row.judge_id,
        run_id=row.run_id,
        state=RunState.QUEUED if state in ACTIVE and not _is_alive(row) else state,
        options=row.options,
        max_cost=row.max_cost,
        cost_usd=row.spent_usd,
        unsure_usd=row.unsure_usd + (0 if is_held(row) else row.reserved_usd),
        progress=row.progress,
        message=row.message or (_(_ENDINGS[state]) if state in _ENDINGS else ""),
        findings=row.findings,
        accepted_id=row.accepted_id,
        created_at=row.created_at,
        can_resume=state in RESUMABLE and row.resource is not None,
        is_finishing=state not in ACTIVE and is_held(row),
    )


def _is_alive(row: JobRow) -> bool:
    return row.heartbeat_at > now() - DEAD_AFTER


def _row(session: Session, study: Study, job_id: int) -> JobRow:
    row = session.get(JobRow, job_id) if 0 < job_id < 2**31 else None
    if row is None or row.study_id != study.id:
        raise UserError(
            _(
                "This study has no job {id}. (Command line: `harmless jobs list` shows the jobs.)",
                id=job_id,
            )
        )
    return row
