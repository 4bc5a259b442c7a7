"""Accounts belong to the database and roles to a study. Tokens are stored only as hashes."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel

from db.tables.base import Loaded, now, one_of, serial


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    ANNOTATOR = "annotator"
    RESEARCHER = "researcher"
    OWNER = "owner"


class Account(Loaded, table=True):
    id: int = serial()
    name: str
    # Case-folded, so that "Amy" and "amy" can never count as two raters.
    name_key: str = Field(unique=True)
    language: str | None = None
    created_at: datetime = Field(default_factory=now)


class Member(Loaded, table=True):
    __table_args__ = (UniqueConstraint("study_id", "account_id"), one_of("role", Role))

    id: int = serial()
    study_id: int = Field(foreign_key="study.id")
    account_id: int = Field(foreign_key="account.id", index=True)
    role: str
    joined_at: datetime | None = None
    revoked_at: datetime | None = None
    excluded_reason: str | None = None
    practice_waived: bool = False
    care: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # their own choices


class Invite(SQLModel, table=True):
    token_hash: str = Field(primary_key=True)
    member_id: int = Field(foreign_key="member.id", index=True)
    # Whoever issues a link could use it. So only one made at the console, where the whole
    # database is open anyway, leads beyond the inviting study.
    all_studies: bool
    expires_at: datetime
    used_at: datetime | None = None


class SignIn(SQLModel, table=True):
    """A browser's right to act as an account: in one study, or in all where `study_id` is null."""

    __tablename__ = "sign_in"

    id: int = serial()
    token_hash: str = Field(index=True)
    account_id: int = Field(foreign_key="account.id", index=True)
    study_id: int | None = Field(default=None, foreign_key="study.id")
    expires_at: datetime
