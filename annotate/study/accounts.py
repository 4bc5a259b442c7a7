"""Accounts and their roles in studies."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.names import checked_name
from annotate.study.rubric import fold
from db.errors import UserError
from db.i18n import _
from db.tables.people import Account, Member, Role

CONSOLE_OWNER = "owner"  # the account of whoever runs the commands


@dataclass(frozen=True)
class Person:
    """An account as a member of one study."""

    account_id: int
    name: str
    role: Role
    language: str | None


def member_named(session: Session, study_id: int, name: str) -> Member | None:
    return session.scalar(
        select(Member)
        .join(Account, col(Account.id) == Member.account_id)
        .where(col(Member.study_id) == study_id, col(Account.name_key) == fold(name))
    )


def member_of(session: Session, study_id: int, account_id: int) -> Member:
    return session.scalars(select(Member).filter_by(study_id=study_id, account_id=account_id)).one()


def ensure_member(
    session: Session, study_id: int, name: str, *, load_id: int | None = None
) -> Member:
    """The study's member of this name. A new one is an annotator who cannot sign in yet."""
    name = checked_name(name)
    # Pending rows hold their names too, so they are taken over rather than collided with.
    account = session.scalar(
        select(Account)
        .where(col(Account.name_key) == fold(name))
        .execution_options(include_pending=True)
    )
    if account is None:
        account = Account(name=name, name_key=fold(name), load_id=load_id)
        session.add(account)
        session.flush()
    member = session.scalar(
        select(Member)
        .where(col(Member.study_id) == study_id, col(Member.account_id) == account.id)
        .execution_options(include_pending=True)
    )
    if member is None:
        member = Member(
            study_id=study_id, account_id=account.id, role=Role.ANNOTATOR, load_id=load_id
        )
        session.add(member)
    for row in (account, member):
        if row.load_id != load_id:
            row.load_id = None
    session.flush()
    return member


def ensure_console_owner(session: Session, study_id: int) -> Member:
    member = ensure_member(session, study_id, CONSOLE_OWNER)
    member.role, member.revoked_at, member.accepts_unscoped = Role.OWNER, None, True
    return member


def refuse_console_owner(name: str) -> None:
    """So that a study can never be left with no owner."""
    if fold(name) == CONSOLE_OWNER:
        raise UserError(
            _(
                "“{name}” is the account of whoever runs the server, and is always an owner.",
                name=CONSOLE_OWNER,
            )
        )


def member_names(session: Session, study_id: int) -> dict[int, str]:
    """Names by account id."""
    rows = session.execute(
        select(col(Account.id), col(Account.name))
        .join(Member, col(Member.account_id) == Account.id)
        .where(col(Member.study_id) == study_id)
    )
    return dict(rows.all())
