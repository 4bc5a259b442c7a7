"""Packing verdicts that come in bulk, so that no page has many to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from annotate.packing import LARGE_LOAD
from annotate.studies import Study
from db.repeating import repeating

if TYPE_CHECKING:
    from judge.runs import Run

EVERY_SECONDS = 60.0


def pack_verdicts(study: Study, judge_id: int, added: int) -> None:
    if added < LARGE_LOAD:
        return
    # Imported here, so that a short run does without NumPy.
    from db.series import pack_ahead
    from harmless.calibrate.verdict_arrays import verdict_series

    pack_ahead(study.db, study.id, verdict_series(judge_id))


@contextmanager
def packing_verdicts(study: Study, run: "Run") -> Iterator[None]:
    """While the block works the run, and at its end."""
    pack = partial(pack_verdicts, study, run.judge_id, run.total)
    with repeating(pack, EVERY_SECONDS):
        yield
    pack()
