"""Checking that nobody's cursor has passed over an item that is theirs to label."""

from sqlalchemy import select
from sqlmodel import col

from annotate.queue.leases import is_new_to
from annotate.queue.repair_counts import lacks_a_rater
from annotate.study.studies import Study
from db.tables.items import Item
from db.tables.labelling import Batch, BatchKind, BatchState, Cursor, Slot
from db.tables.people import Member
from db.visibility import in_use


def count_passed_over(study: Study) -> int:
    """Items of blind batches that want a rater, and are kept from someone who could be one.

    A request that was served by the rubric before a breaking one could leave a cursor so.
    """
    if study.first_counted_version == 1:
        return 0
    with study.db.read() as session:
        found: set[int] = set()
        for member in session.scalars(select(Member).where(col(Member.study_id) == study.id)).all():
            found.update(
                session.scalars(
                    select(col(Slot.item_id))
                    .join(Item, col(Item.id) == Slot.item_id)
                    .join(Batch, col(Batch.id) == Slot.batch_id)
                    .join(Cursor, col(Cursor.batch_id) == Batch.id)
                    .where(
                        col(Batch.study_id) == study.id,
                        col(Batch.kind) == BatchKind.BLIND,
                        col(Batch.state) != BatchState.CLOSED,
                        col(Cursor.account_id) == member.account_id,
                        col(Slot.id) <= Cursor.slot_id,
                        col(Slot.places) > 0,
                        in_use(col(Slot.item_id)),
                        col(Item.category).not_in(member.care.get("opted_out", ())),
                        is_new_to(study, member.account_id),
                        lacks_a_rater(study),
                    )
                )
            )
    return len(found)
