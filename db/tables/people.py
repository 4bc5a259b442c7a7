"""Accounts belong to the database and roles to a study."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field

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
