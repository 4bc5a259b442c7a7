"""Checking the queue's counts of open places against the labels and leases themselves."""

from sqlalchemy import ColumnElement, Select, and_, distinct, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.data.labels import counted
from annotate.queue import leases
from annotate.queue.audit_items import drawn_item_ids, wants_of
from annotate.study.studies import Study
from db.tables.labelling import Assignment, Batch, BatchKind, BatchState, Label, Purpose, Slot
from db.visibility import in_use, is_finished


def count_hidden_items(study: Study) -> int:
    """Items that want another rater, and that the queue would never hand out."""
    with study.db.read() as session:
        count = select(func.count()).select_from(_hidden(study).subquery())
        return (session.connection().scalar(count) or 0) + len(_hidden_in_audits(session, study))


def recount_hidden_items(study: Study) -> None:
    with study.db.write() as session:
        leases.reopen_many(session, study, _hidden(study))
        leases.reopen(session, study, _hidden_in_audits(session, study))


def lacks_a_rater(study: Study) -> ColumnElement[bool]:
    """Of a slot and its batch: fewer people have labelled or hold its item than are wanted."""
    labellers = select(func.count(distinct(col(Label.account_id)))).where(
        col(Label.item_id) == Slot.item_id, counted(study), is_finished(Label)
    )
    return labellers.scalar_subquery() + _holders(study) < Batch.raters


def _hidden(study: Study) -> Select[int]:
    return _without_places(study).where(~_is_drawn(study), lacks_a_rater(study))


def _hidden_in_audits(session: Session, study: Study) -> list[int]:
    """An audit with the gate wants a different number of labels for each item."""
    query = _without_places(study).add_columns(_holders(study)).where(_is_drawn(study))
    holders: dict[int, int] = {row[0]: row[1] for row in session.connection().execute(query)}
    return [
        item
        for item, wants in wants_of(session, study, holders).items()
        if wants.labels > holders[item]
    ]


def _is_drawn(study: Study) -> ColumnElement[bool]:
    return and_(col(Batch.kind) == BatchKind.AUDIT, col(Slot.item_id).in_(drawn_item_ids(study)))


def _holders(study: Study) -> ColumnElement[int]:
    return (
        select(func.count())
        .where(
            col(Assignment.item_id) == Slot.item_id,
            col(Assignment.purpose) == Purpose.STUDY,
            col(Assignment.era) == study.first_counted_version,
            leases.IS_HELD,
        )
        .scalar_subquery()
    )


def _without_places(study: Study) -> Select[int]:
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
        )
        .correlate(None)
    )
