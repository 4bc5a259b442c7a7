"""Working a run to its end. Any number of processes may do so at once."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from annotate.study.studies import Study
from db.errors import StorageError, UserError
from db.i18n import _
from db.tables.base import now
from db.tables.judging import Outcome
from db.tables.runs import RunRow, RunState
from judge.client.errors import CapReachedError, HaltedError, LongWaitError
from judge.client.pool import CallPool
from judge.kinds.model_judge import open_models
from judge.rater import Rater, WorkItem
from judge.runs.claims import Claims
from judge.runs.pending import PendingItems
from judge.runs.prefetch import Prefetcher
from judge.runs.runs import ACTIVE, Run, RunOptions, find_run, new_scope, start_run
from judge.runs.worker_session import WorkerSession, WorkerTotals
from judge.versions import Judge, judge_by_id

_JOBS_A_THREAD = 3
_TICK_SECONDS = 0.25
_SPARE_OFFERS = 32  # to fall back on where other workers hold the first ones
_STORAGE_WAITS = (0.5, 1, 2, 4, 8, 8)  # long enough for PostgreSQL to restart


@dataclass(frozen=True)
class RunReport:
    """What this process did on a run. `remaining` and `run` count every worker's work."""

    judge: str
    judged: int  # verdicts with a level
    failed: int
    outcomes: dict[str, int]
    remaining: int  # items in scope that have no verdict, or an `error`
    cost_usd: float | None
    run: Run


def run_judge(study: Study, judge: Judge, options: RunOptions | None = None) -> RunReport:
    """Start a run, of all items by default, and work it in this thread."""
    return work_run(study, start_run(study, judge, options or RunOptions()).id)


def work_run(
    study: Study,
    run_id: int,
    watch: Callable[[Run], None] = lambda _run: None,
    leave: threading.Event | None = None,
) -> RunReport:
    """Work until the run ends, pauses or stops, or `leave` is set. Its state then says which."""
    leave, totals, began = leave or threading.Event(), WorkerTotals(), now()
    while (run := find_run(study, run_id)).state in ACTIVE and not leave.is_set():
        judge = judge_by_id(study, run.judge_id)
        worker = WorkerSession(_scope(study, judge, run, began), run, totals, watch)
        with worker.registered(leave):
            _work_session(worker, judge)
    judge = judge_by_id(study, run.judge_id)
    with study.db.read() as session:
        remaining = new_scope(session, study, judge, run.options, run.created_at).count(session)
    judged = totals.outcomes[Outcome.OK]
    return RunReport(
        judge=judge.title,
        judged=judged,
        failed=totals.outcomes.total() - judged,
        outcomes={str(each): totals.outcomes[each] for each in Outcome if totals.outcomes[each]},
        remaining=remaining,
        cost_usd=None if run.cost_usd is None else totals.spent,
        run=run,
    )


def _scope(study: Study, judge: Judge, run: Run, began: datetime) -> PendingItems:
    with study.db.read() as session:
        scope = new_scope(session, study, judge, run.options, run.created_at)
        row = session.get_one(RunRow, run.id)
        return replace(scope, last_item_id=row.last_item_id, errors_before=began)


def _work_session(worker: WorkerSession, judge: Judge) -> None:
    try:
        (_work_in_batches if worker.run.options.batch else _work_live)(worker, judge)
    except HaltedError:
        pass
    except CapReachedError as error:
        worker.end_if_spent(error.needed)
        worker.throttle.halt.wait(_TICK_SECONDS)
    except StorageError:
        raise
    except LongWaitError as error:
        worker.end(RunState.PAUSED, str(error))
    except UserError as error:
        worker.end(RunState.STOPPED, str(error))
    except Exception:
        worker.end(
            RunState.STOPPED,
            _("An error in Harmless stopped the run. The server's log has the details."),
        )
        raise


def _work_in_batches(worker: WorkerSession, judge: Judge) -> None:
    from judge.runs.batch_worker import BatchWork

    with open_models(worker.scope.study, judge, worker.throttle) as rater:
        BatchWork(worker, rater).run()


def _work_live(worker: WorkerSession, judge: Judge) -> None:
    if next(worker.scope.items(), None) is None:
        _end_done(worker)
        return
    with judge.open_rater(worker.scope.study, worker.throttle) as rater:
        with worker.open_reservation() as reservation:
            rater.make_ready(reservation)
        size = worker.run.options.concurrency if rater.items_per_call == 1 else 1

        def rate(jobs: Sequence[WorkItem]) -> None:
            worker.throttle.stop_if_halted()
            rater.rate(jobs)

        with closing(CallPool(size, rate, worker.throttle.halt)) as pool:
            # More jobs than threads, so that none waits for a transaction between two calls.
            while _make_pass(worker, rater, pool, _JOBS_A_THREAD * size * rater.items_per_call):
                if next(worker.scope.items(), None) is None:
                    _end_done(worker)
                # What is left is held by others, who will finish it or be found dead.
                worker.throttle.sleep(_TICK_SECONDS)
        if pool.fault:
            raise pool.fault


def _end_done(worker: WorkerSession) -> None:
    with worker.db.read() as session:
        in_batches = worker.scope.count(session)
    message = _(
        "Items left to a batch at the provider: {count}. Resume or cancel its run.",
        count=f"{in_batches:,}",
    )
    worker.end(RunState.DONE, message if in_batches else "")


def _make_pass(
    worker: WorkerSession, rater: Rater, pool: CallPool[WorkItem], capacity: int
) -> bool:
    """Offer every waiting item once. False if the worker was halted on the way."""
    prefetcher, halt = Prefetcher(worker, rater.ceiling_for), worker.throttle.halt
    done: list[WorkItem] = []
    while True:
        wanted = 0 if halt.is_set() else capacity - pool.busy
        offers = prefetcher.take(wanted + _SPARE_OFFERS if wanted else 0)
        claims = _exchange(worker, done, offers, wanted)
        pool.submit(claims.granted, rater.items_per_call)
        prefetcher.put_back(claims.left)
        others_had_some = len(claims.granted) + len(claims.left) < len(offers)
        may_find_more = others_had_some and len(claims.granted) < wanted
        if not pool.busy:
            if halt.is_set() or not offers:
                return not halt.is_set()
            if claims.kept_back:
                worker.end_if_spent(claims.kept_back.reservation.reserved)
            if not may_find_more:
                halt.wait(_TICK_SECONDS)
        done = pool.collect(0 if may_find_more or not pool.busy else _TICK_SECONDS)


def _exchange(
    worker: WorkerSession, done: list[WorkItem], offers: list[WorkItem], wanted: int
) -> Claims:
    """These verdicts are paid for, so a database that falters gets a few more chances."""
    for wait in _STORAGE_WAITS:
        with suppress(StorageError):
            return worker.exchange(done, offers, wanted)
        time.sleep(wait)
    return worker.exchange(done, offers, wanted)
