"""Which labels count. Every figure and the queue ask here, so they cannot disagree."""

from sqlalchemy import ColumnElement, and_, func, select
from sqlmodel import col

from annotate.studies import Study
from db.tables.labelling import Label, Purpose
from db.tables.people import Member


def counted(study: Study) -> ColumnElement[bool]:
    """Labels made for the study itself, since its last breaking rubric, by people not excluded.

    A person's earlier labels on an item match too: see `current`.
    """
    excluded = select(col(Member.account_id)).where(
        col(Member.study_id) == study.id, col(Member.excluded_reason).is_not(None)
    )
    return and_(
        col(Label.study_id) == study.id,
        col(Label.purpose) == Purpose.STUDY,
        col(Label.rubric_version) >= study.era,
        col(Label.account_id).not_in(excluded),
    )


def current(study: Study) -> ColumnElement[bool]:
    """Of the counted labels, each person's latest on each item."""
    latest = (
        select(func.max(Label.id))
        .where(counted(study))
        .group_by(col(Label.item_id), col(Label.account_id))
    )
    return col(Label.id).in_(latest)
