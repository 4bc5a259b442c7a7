"""Working one job: holding it, storing what it reports, and recording how it ended."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar, cast

from annotate.study.studies import Study
from db.errors import StorageError, UserError
from db.heartbeat import repeating
from db.i18n import _
from db.tables.base import now
from db.tables.jobs import JobData, JobRow
from db.tables.runs import RunState
from db.text import sanitise_text
from harmless.jobs.kinds import KINDS
from harmless.jobs.records import Job, claim_job, end_job, find_job, job_data, release
from judge.client.budget import Budget
from judge.client.errors import CapReachedError, HaltedError
from judge.client.retry import Throttle
from judge.runs.runs import ACTIVE, DEAD_AFTER, UNFINISHED

T = TypeVar("T")
Watch = Callable[[float], None]  # of the share that is done

HEARTBEAT_SECONDS = 0.5


class JobContext:
    """What a job's code uses and reports to. The heartbeat stores what it has reported."""

    def __init__(
        self, study: Study, job: Job, worker: str, watch: Watch, leave: threading.Event
    ) -> None:
        self.study, self.job = study, job
        self.findings, self.progress, self.run_id = job.findings, job.progress, job.run_id
        self.data: dict[str, Any] = {}  # its inputs, and what it has kept
        self.throttle, self.budget = Throttle(self._may_call), Budget(job.max_cost)
        self.budget.spent, self.budget.unsure = job.cost_usd or 0.0, job.unsure_usd
        self._worker, self._watch, self._leave = worker, watch, leave
        self._unsaved: list[str] = []
        self._saved_at, self._saved_usd, self._lock = now(), 0.0, threading.RLock()

    def stage(self, start: float, end: float) -> Watch:
        """A function of the share done of a step that runs from `start` to `end` of the whole."""

        def advance(share: float) -> None:
            self.progress = max(self.progress, min(start + share * (end - start), 1.0))
            self._watch(self.progress)
            self._halt_if_leaving()

        advance(0)
        return advance

    def keep(self, key: str, value: T) -> T:
        """Keep a JSON value for a resumed job. Returns the first that was kept under `key`."""
        if key not in self.data:
            self.data[key] = value
            self._unsaved.append(key)
        return cast(T, self.data[key])

    def save(self, *, last: bool = False, state: RunState | None = None, message: str = "") -> None:
        """Store all that was reported, and halt if the job was paused, cancelled or taken over."""
        with self._lock:
            # In this order, so that no finding lacks its data and no call's cost is missed.
            findings, unsaved = self.findings, list(self._unsaved)
            reserved, spent, unsure = self.budget.under_way, self.budget.spent, self.budget.unsure
            with self.study.db.write() as session:
                row = session.get_one(JobRow, self.job.id)
                if row.worker != self._worker or row.state != RunState.RUNNING:
                    self.throttle.halt.set()
                if row.worker != self._worker:
                    return
                row.findings, row.progress, row.run_id = findings, self.progress, self.run_id
                row.heartbeat_at = saved_at = now()
                if row.spent_usd is not None:
                    row.spent_usd, row.unsure_usd, row.reserved_usd = spent, unsure, reserved
                if row.state in UNFINISHED:
                    session.add_all(
                        JobData(job_id=row.id, key=key, value=self.data[key]) for key in unsaved
                    )
                    if state:
                        end_job(session, row, state, sanitise_text(message))
                if last:
                    release(row)
            del self._unsaved[: len(unsaved)]
            self._saved_at, self._saved_usd = saved_at, reserved + spent + unsure

    def beat(self) -> None:
        self._halt_if_leaving()
        with suppress(StorageError):
            self.save()

    def _halt_if_leaving(self) -> None:
        if self._leave.is_set():
            self.throttle.halt.set()

    def _may_call(self) -> bool:
        if not self._is_covered():
            with self._lock:
                if not self._is_covered():  # another thread's write often covers this call too
                    self.beat()
        return self._is_covered()

    def _is_covered(self) -> bool:
        """Nobody can have taken the job over, and after a kill its cap would count this call."""
        committed = self.budget.under_way + self.budget.spent + self.budget.unsure
        is_counted = self.job.max_cost is None or committed <= self._saved_usd
        return is_counted and self._saved_at > now() - DEAD_AFTER


class JobKind(Protocol):
    """A module or a class."""

    def check_job(self, study: Study, job: Job) -> None:
        """Raise `UserError` if this process lacks something that the job needs, such as a key."""

    def run_job(self, context: JobContext) -> None:
        """Do what is left of the job. To end early, raise what the model client raises."""


def job_kind(name: str) -> JobKind:
    if name not in KINDS:  # a new kind needs no migration, so an older worker can meet one
        raise UserError(_("This job needs a newer Harmless. Upgrade, then resume it."))
    return cast(JobKind, resolve_name(KINDS[name]))


def work_job(
    study: Study,
    job_id: int,
    watch: Watch = lambda _share: None,
    leave: threading.Event | None = None,
) -> Job:
    """Work a job in this thread until it ends, pauses or stops, or `leave` is set.

    It waits while another process holds the job or its resource.
    """
    leave, worker = leave or threading.Event(), secrets.token_hex(8)
    while (job := find_job(study, job_id)).state in ACTIVE and not leave.is_set():
        if claimed := claim_job(study, job_id, worker):
            _work(JobContext(study, claimed, worker, watch, leave), leave)
        else:
            watch(job.progress)
            leave.wait(HEARTBEAT_SECONDS)
    return job


def _work(context: JobContext, leave: threading.Event) -> None:
    state, message = None, ""  # no state leaves it to whoever halted it, or to the next worker
    try:
        with repeating(context.beat, HEARTBEAT_SECONDS):
            try:
                context.data = job_data(context.study, context.job.id)
                context.save()  # if it was cancelled meanwhile, its data is gone
                context.throttle.sleep(0)
                job_kind(context.job.kind).run_job(context)
                state, context.progress = RunState.DONE, 1.0
            finally:
                context.throttle.halt.set()
    except HaltedError:
        pass
    except CapReachedError:
        state = RunState.CAPPED
    except KeyboardInterrupt:
        if leave.is_set():  # the first Ctrl-C asked for a pause, and this one quits at once
            state = RunState.PAUSED
            raise
        state = RunState.CANCELLED
    except StorageError:
        raise
    except UserError as error:
        state, message = RunState.STOPPED, str(error)
    except Exception:
        state = RunState.STOPPED
        message = _("An error in Harmless stopped the run. The server's log has the details.")
        raise
    finally:
        context.save(last=True, state=state, message=message)
