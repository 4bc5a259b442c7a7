"""Finding the items that everyone has declined, so that an audit does not wait for ever."""

from collections import defaultdict

from sqlalchemy import and_, or_, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.studies import Study
from db.tables.labelling import Assignment, AssignmentState, Purpose
from db.tables.people import Member, Role


def items_declined_by_everyone(session: Session, study: Study) -> set[int]:
    declined: dict[int, set[int]] = defaultdict(set)
    for item_id, account_id in session.execute(
        select(col(Assignment.item_id), col(Assignment.account_id)).where(
            col(Assignment.study_id) == study.id,
            col(Assignment.state) == AssignmentState.SKIPPED,
            col(Assignment.purpose) == Purpose.STUDY,
            col(Assignment.era) == study.era,
        )
    ):
        declined[item_id].add(account_id)
    team = _labelling_team(session, study) if declined else set()
    return {item_id for item_id, people in declined.items() if team and team <= people}


def _labelling_team(session: Session, study: Study) -> set[int]:
    """Annotators who have joined, and anyone else who has labelled or skipped in the browser."""
    has_worked = (
        select(col(Assignment.id))
        .where(
            col(Assignment.account_id) == Member.account_id,
            col(Assignment.study_id) == study.id,
            col(Assignment.state).in_([AssignmentState.LABELLED, AssignmentState.SKIPPED]),
        )
        .exists()
    )
    has_joined = and_(col(Member.role) == Role.ANNOTATOR, col(Member.joined_at).is_not(None))
    return set(
        session.scalars(
            select(col(Member.account_id)).where(
                col(Member.study_id) == study.id,
                col(Member.revoked_at).is_(None),
                col(Member.excluded_reason).is_(None),
                or_(has_joined, has_worked),
            )
        )
    )
