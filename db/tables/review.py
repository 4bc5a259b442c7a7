"""Review and quality control. None of this enters agreement or scores."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from db.tables.base import now, on_scale, one_of, serial


class ReviewRequest(SQLModel, table=True):
    """A researcher's wish for a second look. An annotator's is the flag on their label."""

    __tablename__ = "review_request"

    id: int = serial()
    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id", index=True)
    account_id: int = Field(foreign_key="account.id")
    created_at: datetime = Field(default_factory=now)


class Ruling(SQLModel, table=True):
    """A reviewer's decision, kept beside the labels. Append-only: an item's latest stands."""

    __table_args__ = (on_scale("level"),)

    id: int = serial()
    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id", index=True)
    account_id: int = Field(foreign_key="account.id")
    rubric_version: int
    level: int
    tags: list[str] = Field(sa_type=JSON)
    note: str = ""
    # The item's last label and request that the reviewer saw. A later flag or request reopens it.
    seen_label_id: int = 0
    seen_request_id: int = 0
    created_at: datetime = Field(default_factory=now)


class RubricExample(SQLModel, table=True):
    """An item whose text went into the rubric, so that a judge was shown its answer."""

    __tablename__ = "rubric_example"

    id: int = serial()
    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id", index=True)
    rubric_version: int  # the first to hold it


class KeyUse(StrEnum):
    GOLD = "gold"  # mixed in unseen
    PRACTICE = "practice"  # asked first, with feedback


class AnswerKey(SQLModel, table=True):
    """A tune item with a settled level. One from before a breaking rubric is no longer used."""

    __tablename__ = "answer_key"
    __table_args__ = (on_scale("level"), one_of("use", KeyUse))

    id: int = serial()
    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id", unique=True)
    use: str
    level: int
    explanation: str = ""
    rubric_version: int
    created_at: datetime = Field(default_factory=now)
