"""How far one person has come, as their card shows it."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import and_, distinct, func, literal_column, select
from sqlalchemy.orm import Session, aliased
from sqlmodel import col

from annotate.labels import counted
from annotate.studies import Study
from db.tables.labelling import Assignment, AssignmentState, Batch, BatchState, Cursor, Label, Slot

MOST_COUNTED = 1000  # so that counting costs the same in a study of any size


@dataclass(frozen=True)
class Progress:
    labelled: int
    # Not yet handed to them, and an upper bound, as others may take some. None if very many.
    waiting: int | None


def own_progress(study: Study, account_id: int, since: datetime) -> Progress:
    """Items that this person first labelled in the browser since `since`, and what is left."""
    with study.db.read() as session:
        waiting = _waiting(session, study, account_id)
        labelled = _labelled(session, study, account_id, since)
    return Progress(labelled, waiting if waiting < MOST_COUNTED else None)


def _labelled(session: Session, study: Study, account_id: int, since: datetime) -> int:
    earlier = aliased(Label)
    is_a_correction = select(col(earlier.id)).where(
        col(earlier.item_id) == Label.item_id,
        col(earlier.account_id) == account_id,
        col(earlier.rubric_version) >= study.era,
        col(earlier.created_at) < since,
    )
    return session.scalars(
        select(func.count(distinct(col(Label.item_id)))).where(
            col(Label.study_id) == study.id,
            col(Label.account_id) == account_id,
            col(Label.created_at) >= since,
            col(Label.operation_id).is_not(None),
            ~is_a_correction.exists(),
        )
    ).one()


def _waiting(session: Session, study: Study, account_id: int) -> int:
    handed = select(col(Assignment.id)).where(
        col(Assignment.item_id) == Slot.item_id,
        col(Assignment.account_id) == account_id,
        col(Assignment.era) == study.era,
        col(Assignment.state) != AssignmentState.LAPSED,
    )
    labelled = select(col(Label.id)).where(
        col(Label.item_id) == Slot.item_id, col(Label.account_id) == account_id, counted(study)
    )
    theirs = and_(col(Cursor.batch_id) == Batch.id, col(Cursor.account_id) == account_id)
    batches = session.execute(
        select(col(Batch.id), func.coalesce(Cursor.slot_id, 0))
        .outerjoin(Cursor, theirs)
        .where(col(Batch.study_id) == study.id, col(Batch.state) == BatchState.OPEN)
    ).all()
    items: set[int] = set()
    for batch_id, cursor in batches:
        open_slots = select(col(Slot.item_id)).where(
            col(Slot.batch_id) == batch_id,
            col(Slot.id) > cursor,
            col(Slot.places) > literal_column("0"),  # a literal, for the partial index
            ~handed.exists(),
            ~labelled.exists(),
        )
        items.update(session.scalars(open_slots.limit(MOST_COUNTED)))
        if len(items) >= MOST_COUNTED:
            break
    return len(items)
