"""Handing a person many items at once, to label in a spreadsheet.

They come from the queue, as on the card, so batches get no more raters than they want.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.queue import leases
from annotate.queue.first_labels import workbook_limit
from annotate.queue.refill import Lease, LeasedItems, refill_leases
from annotate.study.accounts import member_named
from annotate.study.staleness import write_if_current
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.base import now
from db.tables.labelling import Assignment, AssignmentState, Purpose
from db.tables.people import Account, Member

DEFAULT_SIZE, MAX_SIZE = 100, 5000
DEFAULT_DAYS, MAX_DAYS = 7, 90

_IN_WORKBOOK = col(Assignment.state) == AssignmentState.IN_WORKBOOK


@dataclass(frozen=True)
class Outstanding:
    annotator: str
    items: int
    until: datetime


def lease_for_workbook(study: Study, name: str, size: int, days: int) -> list[Lease]:
    """What the person already holds in a workbook comes first, so a lost file can be made again."""
    if not (1 <= size <= MAX_SIZE and 1 <= days <= MAX_DAYS):
        raise UserError(
            _(
                "A workbook holds 1 to {items} items, for 1 to {days} days.",
                items=f"{MAX_SIZE:,}",
                days=MAX_DAYS,
            )
        )
    until = now() + timedelta(days=days)
    with write_if_current(study) as session:
        account_id = _member(session, study, name).account_id
        leases.release_expired(session, study)
        taken = _held(session, study, account_id)[:size]
        _hold(session, taken, until)
        limit = workbook_limit(session, study, account_id)
    while len(taken) < size:
        # A transaction a hand, so that people at the card never wait.
        with write_if_current(study) as session:
            hand = refill_leases(session, study, account_id, limit)
            _require_free_hand(hand, name)
            room = size - len(taken)
            _hold(session, hand.leases[:room], until)
            leases.release_assignments(session, study, [each.id for each in hand.leases[room:]])
            searched = limit
            if (
                not taken and not hand.leases
            ):  # the search may have shown that no other work is left
                limit = workbook_limit(session, study, account_id)
        taken += hand.leases[:room]
        if not hand.leases and not hand.ask_again and limit == searched:
            break
    if not taken:
        raise UserError(_("There are no items for {name} to label. Add a batch first.", name=name))
    return taken


def recall_workbook(study: Study, name: str) -> int:
    """Give a person's unreturned items back to the queue. Labels that come later are still kept."""
    with write_if_current(study) as session:
        held = _held(session, study, _member(session, study, name).account_id)
        leases.release_assignments(session, study, [each.id for each in held])
    return len(held)


def outstanding_workbooks(study: Study) -> list[Outstanding]:
    query = (
        select(col(Account.name), func.count(), func.max(Assignment.expires_at))
        .join(Assignment, col(Assignment.account_id) == Account.id)
        .where(col(Assignment.study_id) == study.id, _IN_WORKBOOK)
        .where(col(Assignment.expires_at) > now())
        .group_by(col(Account.name))
        .order_by(col(Account.name))
    )
    with study.db.read() as session:
        return [Outstanding(*row) for row in session.execute(query)]


def _member(session: Session, study: Study, name: str) -> Member:
    member = member_named(session, study.id, name)
    if member is None or member.revoked_at:
        raise UserError(
            _(
                "{name} is not on this study's team. Invite them on the Team page. (Command "
                "line: `harmless user add`.)",
                name=name,
            )
        )
    return member


def _require_free_hand(hand: LeasedItems, name: str) -> None:
    is_practising = any(each.purpose == Purpose.PRACTICE for each in hand.leases)
    if hand.halt or is_practising or hand.severe_left is not None:
        raise UserError(
            _(
                "{name} cannot have a workbook: they are excluded, have not passed the practice "
                "round, or have a daily cap, which a spreadsheet cannot enforce.",
                name=name,
            )
        )


def _held(session: Session, study: Study, account_id: int) -> list[Lease]:
    query = (
        select(col(Assignment.id), col(Assignment.item_id), col(Assignment.purpose))
        .where(col(Assignment.account_id) == account_id, col(Assignment.study_id) == study.id)
        .where(_IN_WORKBOOK)
        .order_by(col(Assignment.id))
    )
    return [Lease(*row) for row in session.execute(query)]


def _hold(session: Session, taken: list[Lease], until: datetime) -> None:
    session.execute(
        update(Assignment)
        .where(col(Assignment.id).in_([each.id for each in taken]))
        .values(state=AssignmentState.IN_WORKBOOK, expires_at=until)
    )
