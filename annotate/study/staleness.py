"""Refusing a write whose earlier reads no longer hold.

Most changes only add rows, so a write that follows them might as well have come first. A few are
allowed only because nothing rests on what they remove or redefine, and a write that was prepared
before one of those must not land after it. A `Study` records them as they were when it was opened,
which is before anything was read with it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import IntegrityError, NoResultFound
from sqlalchemy.orm import Session

from annotate.study.studies import Study, reopened
from db.bulk_load.loads import PendingLoad, pending_load
from db.errors import UserError
from db.i18n import _


class StaleStudyError(UserError):
    """Nothing was stored. The same request may succeed with the study opened anew."""


def require_current(session: Session, study: Study) -> None:
    """Raise if what was read with `study` may be gone, or may now mean something else."""
    if reopened(session, study).last_undo != study.last_undo:
        raise StaleStudyError(
            _(
                "An import was undone or a judge was removed in the meantime, so nothing was "
                "saved. Try again."
            )
        )
    require_same_rubric(session, study)


def require_same_rubric(session: Session, study: Study) -> None:
    """Enough for a load that reads only once it has its turn, since an undo needs that turn."""
    if _meaning(reopened(session, study)) != _meaning(study):
        raise StaleStudyError(
            _("The rubric changed in the meantime, so nothing was saved. Try again.")
        )


@contextmanager
def write_if_current(study: Study) -> Iterator[Session]:
    """In place of `Database.write`, for a write that rests on reads in other transactions."""
    with study.db.write() as session:
        require_current(session, study)
        yield session


@contextmanager
def load_if_current(study: Study, kind: str) -> Iterator[PendingLoad]:
    """In place of `pending_load`. It checks when its turn comes, and again as it finishes."""
    with pending_load(study.db, study.id, kind) as load:
        with study.db.read() as session:
            require_current(session, study)
        load.at_finish(lambda session: require_current(session, study))
        yield load


@contextmanager
def staleness_explained(study: Study) -> Iterator[None]:
    """For work that reads in several transactions, between which an undo can delete its rows."""
    try:
        yield
    except (LookupError, NoResultFound, IntegrityError):
        with study.db.read() as session:
            require_current(session, study)
        raise


def _meaning(study: Study) -> object:
    """Other edits of the rubric leave labels and verdicts as valid as they were."""
    return study.first_counted_version, study.rubric.level_keys, study.rubric.points
