"""Invite links, and the sign-ins that they are exchanged for."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, delete, or_, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.accounts import (
    Person,
    ensure_console_owner,
    ensure_member,
    pass_on_membership,
    refuse_console_owner,
)
from annotate.studies import Study
from db.database import Database
from db.errors import UserError
from db.tables.base import now
from db.tables.people import Account, Member, Role
from db.tables.signin import Invite, SignIn
from db.tables.studies import Setting, StudyRow, SuiteStudy
from db.visibility import is_finished
from db.wording import _

INVITE_LIFETIME = timedelta(days=7)
SIGN_IN_LIFETIME = timedelta(days=60)
DEFAULT_ADDRESS = "http://127.0.0.1:8501"
_LAST_ADDRESS = "last_address"
# Built once, as every request asks.
_MEMBERSHIPS = (
    select(
        col(SignIn.token_hash),
        col(StudyRow.name),
        *(col(Account.id), col(Account.name), col(Member.role), col(Account.language)),
    )
    .select_from(SignIn)
    .join(Account, col(Account.id) == SignIn.account_id)
    .join(Member, col(Member.account_id) == Account.id)
    .join(StudyRow, col(StudyRow.id) == Member.study_id)
    .outerjoin(SuiteStudy, col(SuiteStudy.study_id) == Member.study_id)
    .where(
        col(SignIn.token_hash).in_(bindparam("tokens", expanding=True)),
        col(SignIn.expires_at) > bindparam("now"),
        or_(
            col(SignIn.study_id).is_(None),
            col(SignIn.study_id) == Member.study_id,
            col(SignIn.study_id) == SuiteStudy.parent_id,
        ),
        col(Member.revoked_at).is_(None),
        is_finished(Member),
    )
    .order_by(col(StudyRow.id))
)


@dataclass(frozen=True)
class Invitation:
    study: str
    person: Person


def invite(study: Study, name: str, role: Role | None = None, *, at_console: bool) -> str:
    """Add or restore a person and return their link. Without `role`, a member keeps theirs."""
    if not at_console or role not in (None, Role.OWNER):
        refuse_console_owner(name)
    with study.db.write() as session:
        member = ensure_member(session, study.id, name)
        member.role, member.revoked_at = role or member.role, None
        pass_on_membership(session, member)
        token = _issue(session, member, all_studies=at_console)
    return f"{public_address(study.db)}/join/{token}"


def console_owner_link(study: Study) -> str:
    with study.db.write() as session:
        token = _issue(session, ensure_console_owner(session, study.id), all_studies=True)
    return f"{public_address(study.db)}/join/{token}"


def find_invitation(db: Database, token: str) -> Invitation:
    """Who a link is for. Looking does not use it up, so a chat app's preview cannot."""
    with db.read() as session:
        return _invitation(session, _usable(session, token)[1])


def accept_invitation(db: Database, token: str, cookie: str | None) -> tuple[Invitation, str]:
    """Use the link up and return a new cookie, which keeps what the old one opened."""
    with db.write() as session:
        offer, member = _usable(session, token)
        offer.used_at = now()
        member.joined_at = member.joined_at or now()
        pass_on_membership(session, member)
        fresh = secrets.token_urlsafe(32)
        for earlier in session.scalars(
            select(SignIn).where(
                col(SignIn.token_hash) == _hashed(cookie or ""),
                col(SignIn.account_id) == member.account_id,
            )
        ):
            earlier.token_hash = _hashed(fresh)
        session.add(
            SignIn(
                token_hash=_hashed(fresh),
                account_id=member.account_id,
                study_id=None if offer.all_studies else member.study_id,
                expires_at=now() + SIGN_IN_LIFETIME,
            )
        )
        return _invitation(session, member), fresh


def extend_sign_in(session: Session, cookie: str, member: Member) -> None:
    """Let a browser that is signed in as this member's account open the member's study too."""
    present = session.scalar(
        select(SignIn)
        .where(col(SignIn.token_hash) == _hashed(cookie))
        .where(col(SignIn.account_id) == member.account_id)
        .order_by(col(SignIn.expires_at).desc())
    )
    if present:
        kept = present.model_dump(exclude={"id", "study_id"})
        session.add(SignIn(**kept, study_id=member.study_id))


def identify(db: Database, cookie: str | None) -> dict[str, Person]:
    """Who this cookie is in each study that it opens, by study name. Empty for a stranger."""
    return identify_all(db, [cookie])[0] if cookie else {}


def identify_all(db: Database, cookies: Sequence[str]) -> list[dict[str, Person]]:
    """`identify` for each, in one query."""
    tokens = [_hashed(cookie) for cookie in cookies]
    people: dict[str, dict[str, Person]] = {token: {} for token in tokens}
    with db.explained(), db.reader.connect() as connection:
        rows = connection.execute(_MEMBERSHIPS, {"tokens": list(people), "now": now()}).all()
    for token, study, account_id, name, role, language in rows:
        people[token][study] = Person(account_id, name, Role(role), language)
    return [people[token] for token in tokens]


def sign_out(db: Database, cookie: str) -> None:
    with db.write() as session:
        session.execute(delete(SignIn).where(col(SignIn.token_hash) == _hashed(cookie)))


def close_sign_ins(session: Session, member: Member) -> None:
    """Shut a person's browsers out of one study for good: a later invite must not revive them."""
    theirs = col(SignIn.account_id) == member.account_id
    other_studies = session.scalars(
        select(col(Member.study_id)).where(
            col(Member.account_id) == member.account_id, col(Member.id) != member.id
        )
    ).all()
    for sign_in in session.scalars(select(SignIn).where(theirs)).all():
        if sign_in.study_id is None:
            kept = sign_in.model_dump(exclude={"id", "study_id"})
            session.add_all(SignIn(**kept, study_id=study_id) for study_id in other_studies)
        if sign_in.study_id in (None, member.study_id):
            session.delete(sign_in)


def public_address(db: Database) -> str:
    """Where links point: HARMLESS_PUBLIC_URL, else the address last served."""
    if configured := os.environ.get("HARMLESS_PUBLIC_URL", "").strip():
        return configured.rstrip("/")
    with db.read() as session:
        last = session.get(Setting, _LAST_ADDRESS)
        return last.value if last else DEFAULT_ADDRESS


def remember_address(db: Database, address: str) -> None:
    with db.write() as session:
        session.merge(Setting(key=_LAST_ADDRESS, value=address))


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _issue(session: Session, member: Member, *, all_studies: bool) -> str:
    """A new link, which replaces any that the person has not used."""
    session.execute(delete(Invite).where(col(Invite.member_id) == member.id))
    token = secrets.token_urlsafe(24)
    session.add(
        Invite(
            token_hash=_hashed(token),
            member_id=member.id,
            all_studies=all_studies,
            expires_at=now() + INVITE_LIFETIME,
        )
    )
    return token


def _usable(session: Session, token: str) -> tuple[Invite, Member]:
    offer = session.get(Invite, _hashed(token))
    if offer and offer.used_at is None and offer.expires_at > now():
        member = session.get_one(Member, offer.member_id)
        if member.revoked_at is None:
            return offer, member
    raise UserError(
        _("This link has been used or has expired. Ask the study's owner for a new one.")
    )


def _invitation(session: Session, member: Member) -> Invitation:
    account = session.get_one(Account, member.account_id)
    return Invitation(
        session.get_one(StudyRow, member.study_id).name, _person(account, member.role)
    )


def _person(account: Account, role: str) -> Person:
    return Person(account.id, account.name, Role(role), account.language)
