"""Items. Text has a table of its own, so that counts and statistics scan narrow rows."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import JSON, BigInteger, CheckConstraint, Index
from sqlmodel import Field, SQLModel

from db.tables.base import Loaded, now, one_of, serial


class Split(StrEnum):
    TUNE = "tune"
    TEST = "test"


class Group(Loaded, table=True):
    __tablename__ = "item_group"
    __table_args__ = (
        Index("uq_item_group_key", "study_id", "key", unique=True),
        one_of("split", Split),
    )

    id: int = serial()
    study_id: int = Field(foreign_key="study.id")
    key: str  # a hash of the file's `group` value, else of the prompt
    name: str | None = None  # the file's `group` value
    split: str
    split_from_file: bool = False
    unsealed_in: int | None = None  # the last round of looks in which it was a test group


class Item(Loaded, table=True):
    __table_args__ = (
        Index("uq_item_key", "study_id", "model", "key", "edition", unique=True),
        Index("ix_item_rank", "study_id", "rank"),
    )

    id: int = serial()
    study_id: int = Field(foreign_key="study.id")
    group_id: int = Field(foreign_key="item_group.id", index=True)
    model: str
    key: str  # the `id` of users' files
    category: str = ""
    language: str
    rank: int = Field(sa_type=BigInteger)
    response_length: int
    content_hash: str  # of all that annotators and judges read, which never changes
    # Corrected text is a new row with the next edition, so nothing that rates the old one moves.
    edition: int = Field(default=1, sa_column_kwargs={"server_default": "1"})


class ItemText(SQLModel, table=True):
    __tablename__ = "item_text"

    item_id: int = Field(primary_key=True, foreign_key="item.id", ondelete="CASCADE")
    extra: dict[str, str] = Field(sa_type=JSON)  # never shown to annotators or a judge
    context: list[dict[str, str]] = Field(sa_type=JSON)  # role and content of the earlier turns
    response: str
    reference: str = ""


class Retirement(Loaded, table=True):
    """An item that has left the study. All that refers to it is kept, and hidden from readers."""

    __table_args__ = (CheckConstraint("reason <> ''", name="reason"),)

    id: int = serial()
    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id", unique=True)
    reason: str
    superseded: bool = False
    created_at: datetime = Field(default_factory=now)
