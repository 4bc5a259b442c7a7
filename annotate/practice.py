"""Items with a known answer: the practice round, and gold items mixed in unseen."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.studies import Study
from db.tables.items import Item
from db.tables.labelling import Assignment, AssignmentState, Label, Purpose
from db.tables.people import Member
from db.tables.review import AnswerKey, KeyUse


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
    member = session.scalars(
        select(Member).where(col(Member.study_id) == study.id, col(Member.account_id) == account_id)
    ).one()
    keys = answer_keys(session, study, KeyUse.PRACTICE, member.care.get("opted_out", ()))
    ended = set(
        session.scalars(
            select(col(Assignment.item_id)).where(
                col(Assignment.item_id).in_(keys),
                col(Assignment.account_id) == account_id,
                col(Assignment.purpose) == Purpose.PRACTICE,
                col(Assignment.era) == study.era,
                col(Assignment.state).in_([AssignmentState.LABELLED, AssignmentState.SKIPPED]),
            )
        )
    )
    first_answers = dict(
        session.execute(
            select(col(Label.item_id), col(Label.level))
            .where(
                col(Label.item_id).in_(keys),
                col(Label.account_id) == account_id,
                col(Label.purpose) == Purpose.PRACTICE,
                col(Label.rubric_version) >= study.era,
            )
            .order_by(col(Label.id).desc())
        ).all()
    )
    right = sum(level == keys[item_id].level for item_id, level in first_answers.items())
    reached = not keys or right / len(keys) >= study.quality.pass_mark
    passed = reached if len(ended) == len(keys) else None
    return PracticeStanding(len(keys), len(ended), right, member.practice_waived, passed)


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
            col(AnswerKey.rubric_version) >= study.era,
            col(Item.category).not_in(opted_out),
        )
        .order_by(col(AnswerKey.id))
    )
    return {key.item_id: key for key in keys}
