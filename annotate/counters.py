"""Checking the queue's counts of open places against the labels and leases themselves."""

from sqlalchemy import Select, distinct, func, select
from sqlmodel import col

from annotate import leases
from annotate.labels import counted
from annotate.studies import Study
from db.tables.labelling import Assignment, Batch, BatchKind, BatchState, Label, Purpose, Slot
from db.visibility import in_use, is_finished


def count_hidden_items(study: Study) -> int:
    """Items that want another rater, and that the queue would never hand out."""
    with study.db.read() as session:
        count = select(func.count()).select_from(_hidden(study).subquery())
        return session.connection().scalar(count) or 0


def recount_hidden_items(study: Study) -> None:
    with study.db.write() as session:
        leases.reopen_many(session, study, _hidden(study))


def _hidden(study: Study) -> Select[int]:
    labellers = select(func.count(distinct(col(Label.account_id)))).where(
        col(Label.item_id) == Slot.item_id, counted(study), is_finished(Label)
    )
    holders = select(func.count()).where(
        col(Assignment.item_id) == Slot.item_id,
        col(Assignment.purpose) == Purpose.STUDY,
        col(Assignment.era) == study.era,
        leases.IS_HELD,
    )
    return (
        select(col(Slot.item_id))
        .join(Batch, col(Batch.id) == Slot.batch_id)
        .where(
            col(Batch.study_id) == study.id,
            col(Batch.state) != BatchState.CLOSED,
            col(Batch.kind) != BatchKind.PILOT,
            is_finished(Batch),
            in_use(col(Slot.item_id)),
            col(Slot.places) == 0,
            labellers.scalar_subquery() + holders.scalar_subquery() < Batch.raters,
        )
        .correlate(None)
    )
