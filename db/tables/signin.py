"""Invites and signed-in browsers. Tokens are stored only as hashes."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from db.tables.base import serial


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
