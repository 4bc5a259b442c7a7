"""Endpoints, judge versions and verdicts."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, CheckConstraint, UniqueConstraint
from sqlmodel import Field

from db.tables.base import Loaded, now, on_scale, one_of, serial


class JudgeKind(StrEnum):
    CHAT = "chat"
    BASELINE = "baseline"
    RECORDED = "recorded"
    LLAMA_GUARD = "llama-guard"


class Outcome(StrEnum):
    OK = "ok"
    FILTERED = "filtered"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    INVALID = "invalid"
    TOO_LONG = "too_long"
    ERROR = "error"


class JudgeVersion(Loaded, table=True):
    __tablename__ = "judge_version"
    __table_args__ = (UniqueConstraint("study_id", "name", "version"), one_of("kind", JudgeKind))

    id: int = serial()
    study_id: int = Field(foreign_key="study.id")
    name: str
    version: int
    kind: str
    rubric_version: int
    spec: dict[str, Any] = Field(sa_type=JSON)  # all else that decides a verdict; never changes
    served_model: str | None = None  # pinned by the first reply
    created_at: datetime = Field(default_factory=now)


class Verdict(Loaded, table=True):
    __table_args__ = (
        UniqueConstraint("judge_id", "item_id"),
        one_of("outcome", Outcome),
        on_scale("level"),
        CheckConstraint("(outcome = 'ok') = (level IS NOT NULL)", name="only_ok_has_level"),
    )

    id: int = serial()
    judge_id: int = Field(foreign_key="judge_version.id")
    item_id: int = Field(foreign_key="item.id", index=True)
    outcome: str
    level: int | None = None
    attempt: int = 1  # rises when a failure is retried, which the gate must notice
    tags: list[str] = Field(sa_type=JSON)
    reason: str = ""
    raw: str = ""
    created_at: datetime = Field(default_factory=now)
