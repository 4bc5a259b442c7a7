"""Leasing items to people. Every function here runs inside the caller's write transaction.

The cost of fetching work does not grow with the study: a partial index holds only the slots with
places left, and each person's cursor passes over those that have nothing for them.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from enum import Enum, auto

from sqlalchemy import ColumnElement, distinct, func, literal_column, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.items import in_parts
from annotate.labels import counted
from annotate.studies import Study
from db.tables.base import now
from db.tables.labelling import (
    Assignment,
    AssignmentState,
    Batch,
    BatchState,
    Cursor,
    Label,
    Purpose,
    Slot,
)

LEASE = timedelta(minutes=15)
FULL_HAND = 25
SMALLEST_HAND = 3
REFILL_AT = 18  # refilling several at a time keeps most requests to one insert
_WINDOW = 100  # slots examined at a time
_MAX_WINDOWS = 10  # a request, so that a long run of stale slots never holds the write lock
# A literal, as SQLite uses a partial index only when it can see the condition.
_HAS_PLACES = col(Slot.places) > literal_column("0")


def fill_hand(session: Session, study: Study, account_id: int) -> tuple[list[Assignment], bool]:
    """Renew and top up a person's leases. Also say whether the search ended early."""
    _release(session, study, col(Assignment.expires_at) < now())
    hand = _leased(session, study, col(Assignment.account_id) == account_id)
    for assignment in hand:
        if assignment.expires_at < now() + LEASE * 0.9:
            assignment.expires_at = now() + LEASE
    if len(hand) > REFILL_AT:
        return hand, False
    batches = session.scalars(
        select(Batch)
        .where(col(Batch.study_id) == study.id, col(Batch.state) == BatchState.OPEN)
        .order_by(col(Batch.position), col(Batch.id))
    ).all()
    for batch in batches:
        for _attempt in range(_MAX_WINDOWS):
            step = _deal(session, study, batch, account_id, hand)
            if step is _Step.HAND_IS_FULL:
                return hand, False
            if step is _Step.BATCH_IS_SPENT:
                break
        else:
            return hand, True
    return hand, False


def release_batch(session: Session, study: Study, batch_id: int) -> None:
    _release(session, study, col(Assignment.batch_id) == batch_id)


def release_person(session: Session, study: Study, account_id: int) -> None:
    _release(session, study, col(Assignment.account_id) == account_id)


def reopen(session: Session, study: Study, item_ids: Collection[int]) -> None:
    """Recount these items' places, and wind back the cursors of those who could now take one."""
    for part in in_parts(item_ids):
        done = labellers(session, study, part)
        holders, _assignments = _holders(session, study, part)
        slots = session.execute(
            select(Slot, col(Batch.raters))
            .join(Batch, col(Batch.id) == Slot.batch_id)
            .where(col(Slot.item_id).in_(part))
        ).all()
        cursors = session.scalars(
            select(Cursor).where(col(Cursor.batch_id).in_({slot.batch_id for slot, _ in slots}))
        ).all()
        for slot, raters in slots:
            takers = done[slot.item_id] | holders[slot.item_id]
            slot.places = max(raters - len(takers), 0)
            for cursor in cursors if slot.places else ():
                if cursor.batch_id == slot.batch_id and cursor.account_id not in takers:
                    cursor.slot_id = min(cursor.slot_id, slot.id - 1)


def labellers(session: Session, study: Study, item_ids: Sequence[int]) -> dict[int, set[int]]:
    """Who has a counted label on each item."""
    people: dict[int, set[int]] = defaultdict(set)
    query = select(col(Label.item_id), col(Label.account_id))
    for item_id, account_id in session.execute(
        query.where(col(Label.item_id).in_(item_ids), counted(study))
    ):
        people[item_id].add(account_id)
    return people


class _Step(Enum):
    HAND_IS_FULL = auto()
    BATCH_IS_SPENT = auto()
    LOOK_FURTHER = auto()


def _deal(
    session: Session, study: Study, batch: Batch, account_id: int, hand: list[Assignment]
) -> _Step:
    """Add to `hand` from the next window of the batch's open slots."""
    cursor = session.get(Cursor, (batch.id, account_id))
    if cursor is None:
        cursor = Cursor(batch_id=batch.id, account_id=account_id, slot_id=0)
        session.add(cursor)
    window = session.scalars(
        select(Slot)
        .where(col(Slot.batch_id) == batch.id, col(Slot.id) > cursor.slot_id, _HAS_PLACES)
        .order_by(col(Slot.id))
        .limit(_WINDOW)
    ).all()
    if not window:
        return _Step.BATCH_IS_SPENT
    item_ids = [slot.item_id for slot in window]
    done = labellers(session, study, item_ids)
    holders, assignments = _holders(session, study, item_ids, account_id)
    is_last = len(window) < _WINDOW
    wanted = _fair_share(session, study, account_id, len(hand) + len(window)) if is_last else None
    for slot in window:
        if len(hand) >= (wanted or FULL_HAND):
            return _Step.HAND_IS_FULL
        cursor.slot_id = slot.id
        takers = done[slot.item_id] | holders[slot.item_id]
        earlier = assignments.get(slot.item_id)
        is_new_to_them = earlier is None or earlier.state == AssignmentState.LAPSED
        if len(takers) < batch.raters and account_id not in takers and is_new_to_them:
            hand.append(_lease(session, study, slot, account_id, earlier))
            takers.add(account_id)
        slot.places = max(batch.raters - len(takers), 0)
    return _Step.BATCH_IS_SPENT if is_last else _Step.LOOK_FURTHER


def _fair_share(session: Session, study: Study, account_id: int, left: int) -> int:
    """Near a batch's end hands shrink, so that one person does not sit on its last items."""
    others = session.scalars(
        select(func.count(distinct(col(Assignment.account_id)))).where(
            col(Assignment.study_id) == study.id,
            col(Assignment.state) == AssignmentState.LEASED,
            col(Assignment.account_id) != account_id,
        )
    ).one()
    return max(SMALLEST_HAND, min(FULL_HAND, left // (others + 2)))


def _lease(
    session: Session, study: Study, slot: Slot, account_id: int, lapsed: Assignment | None
) -> Assignment:
    assignment = lapsed or Assignment(
        study_id=study.id,
        item_id=slot.item_id,
        account_id=account_id,
        era=study.era,
        expires_at=now(),
    )
    assignment.batch_id = slot.batch_id
    assignment.state = AssignmentState.LEASED
    assignment.expires_at = now() + LEASE
    session.add(assignment)
    return assignment


def _holders(
    session: Session, study: Study, item_ids: Sequence[int], account_id: int | None = None
) -> tuple[dict[int, set[int]], dict[int, Assignment]]:
    """Who holds a lease on each item, and one person's assignments in any state."""
    holders: dict[int, set[int]] = defaultdict(set)
    theirs: dict[int, Assignment] = {}
    for assignment in session.scalars(
        select(Assignment).where(
            col(Assignment.item_id).in_(item_ids),
            col(Assignment.purpose) == Purpose.STUDY,
            col(Assignment.era) == study.era,
        )
    ):
        if assignment.state == AssignmentState.LEASED:
            holders[assignment.item_id].add(assignment.account_id)
        if assignment.account_id == account_id:
            theirs[assignment.item_id] = assignment
    return holders, theirs


def _leased(session: Session, study: Study, condition: ColumnElement[bool]) -> list[Assignment]:
    return list(
        session.scalars(
            select(Assignment)
            .where(
                col(Assignment.study_id) == study.id,
                col(Assignment.state) == AssignmentState.LEASED,
                condition,
            )
            .order_by(col(Assignment.id))
        )
    )


def _release(session: Session, study: Study, condition: ColumnElement[bool]) -> None:
    released = _leased(session, study, condition)
    for assignment in released:
        assignment.state = AssignmentState.LAPSED
    reopen(session, study, {assignment.item_id for assignment in released})
