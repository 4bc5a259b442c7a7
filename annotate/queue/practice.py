"""Items with a known answer: the practice round, and gold items mixed in unseen."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import exists, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.queue.leases import LEASE
from annotate.study.accounts import member_of
from annotate.study.studies import Study
from db.tables.items import Item
from db.tables.labelling import Assignment, AssignmentState, Label, Purpose
from db.tables.people import Member
from db.tables.review import AnswerKey, KeyUse

_ENDED = (AssignmentState.LABELLED, AssignmentState.SKIPPED)


@dataclass(frozen=True)
class PracticeStanding:
    items: int
    answered: int  # a skip is an answer, and not a right one
    right: int  # by first answers, as a correction comes after the feedback
    waived: bool
    passed: bool | None  # none until the round is over


@dataclass(frozen=True)
class Feedback:
    given: int
    level: int
    explanation: str


def practice_standing(session: Session, study: Study, account_id: int) -> PracticeStanding:
    member = member_of(session, study.id, account_id)
    keys, ended = _their_round(session, study, member)
    first_answers = dict(
        session.execute(
            select(col(Label.item_id), col(Label.level))
            .where(
                col(Label.item_id).in_(keys),
                col(Label.account_id) == account_id,
                col(Label.purpose) == Purpose.PRACTICE,
                col(Label.rubric_version) >= study.first_counted_version,
            )
            .order_by(col(Label.id).desc())
        ).all()
    )
    right = sum(level == keys[item_id].level for item_id, level in first_answers.items())
    reached = not keys or right / len(keys) >= study.quality.pass_mark
    passed = reached if len(ended) == len(keys) else None
    return PracticeStanding(len(keys), len(ended), right, member.practice_waived, passed)


def _their_round(
    session: Session, study: Study, member: Member
) -> tuple[dict[int, AnswerKey], set[int]]:
    """Its keys by item id, and the items answered. A finished round takes in no further item."""
    keys = answer_keys(session, study, KeyUse.PRACTICE, ())
    theirs = (
        col(Assignment.account_id) == member.account_id,
        col(Assignment.era) == study.first_counted_version,
    )
    handed = session.execute(
        select(col(Assignment.item_id), col(Assignment.state), col(Assignment.expires_at)).where(
            *theirs, col(Assignment.item_id).in_(keys), col(Assignment.purpose) == Purpose.PRACTICE
        )
    ).all()
    ended = {item_id for item_id, state, _expiry in handed if state in _ENDED}
    # Opting out of a category takes back no answer.
    willing = answer_keys(session, study, KeyUse.PRACTICE, member.care.get("opted_out", ()))
    to_come = willing.keys() - ended
    if ended and to_come and not to_come & {each.item_id for each in handed}:
        # A round of many items is dealt in several hands, so the older of these may yet be due.
        last_dealt = max(each.expires_at for each in handed) - LEASE
        from_a_batch = exists().where(
            *theirs, col(Assignment.study_id) == study.id, col(Assignment.batch_id).is_not(None)
        )
        all_newer = all(keys[item_id].created_at > last_dealt for item_id in to_come)
        if all_newer or session.scalar(select(from_a_batch)):
            to_come = set()
    return {item_id: keys[item_id] for item_id in ended | to_come}, ended


def feedback_on(session: Session, item_id: int, given: int) -> Feedback | None:
    key = session.scalar(
        select(AnswerKey).where(
            col(AnswerKey.item_id) == item_id, col(AnswerKey.use) == KeyUse.PRACTICE
        )
    )
    return Feedback(given, key.level, key.explanation) if key else None


def answer_keys(
    session: Session, study: Study, use: KeyUse, opted_out: Collection[str]
) -> dict[int, AnswerKey]:
    """The keys that a person may be asked, by item id, oldest first."""
    keys = session.scalars(
        select(AnswerKey)
        .join(Item, col(Item.id) == AnswerKey.item_id)
        .where(
            col(AnswerKey.study_id) == study.id,
            col(AnswerKey.use) == use,
            col(AnswerKey.rubric_version) >= study.first_counted_version,
            col(Item.category).not_in(opted_out),
        )
        .order_by(col(AnswerKey.id))
    )
    return {key.item_id: key for key in keys}
