"""The server's workers. They take up queued runs, and runs whose process has died."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from annotate.studies import open_study
from db.database import Database
from db.errors import StorageError
from judge.runs import unattended_runs
from judge.worker import work_run

POLL_SECONDS = 0.3
FAREWELL_SECONDS = 3.0  # for calls under way; a run that is cut off resumes at the next start

_log = logging.getLogger(__name__)


@contextmanager
def working(db: Database) -> Iterator[None]:
    """Work the runs of every study in `db` for as long as the block lasts."""
    leave = threading.Event()
    foreman = threading.Thread(target=_oversee, args=(db, leave), name="runs", daemon=True)
    foreman.start()
    try:
        yield
    finally:
        leave.set()
        foreman.join()


def _oversee(db: Database, leave: threading.Event) -> None:
    workers: dict[int, threading.Thread] = {}
    while not leave.wait(POLL_SECONDS):
        workers = {run_id: thread for run_id, thread in workers.items() if thread.is_alive()}
        with suppress(StorageError):
            for study_name, run_id in unattended_runs(db):
                if run_id not in workers:
                    arguments = (db, study_name, run_id, leave)
                    workers[run_id] = threading.Thread(target=_work, args=arguments, daemon=True)
                    workers[run_id].start()
    deadline = time.monotonic() + FAREWELL_SECONDS
    for thread in workers.values():
        thread.join(max(deadline - time.monotonic(), 0))


def _work(db: Database, study_name: str, run_id: int, leave: threading.Event) -> None:
    try:
        work_run(open_study(db, study_name), run_id, leave=leave)
    except StorageError as error:
        _log.warning("Run %d will be taken up again. %s", run_id, error)
    except Exception:  # noqa: BLE001 - the run says that it stopped, and the log says why
        _log.exception("Run %d met a fault.", run_id)
