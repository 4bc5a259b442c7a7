"""Invite links, and the sign-ins that they are exchanged for."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import timedelta

from sqlalchemy import Select, and_, bindparam, delete, func, or_, select
from sqlalchemy.orm import Session, aliased
from sqlmodel import col

from annotate.study.accounts import (
    CONSOLE_OWNER,
    Person,
    ensure_console_owner,
    ensure_member,
    member_named,
    refuse_console_owner,
)
from annotate.study.activity import Logged, log_activity
from annotate.study.names import checked_name
from annotate.study.studies import Study
from annotate.study.suite_members import pass_on_membership
from db.database import Database
from db.errors import UserError
from db.i18n import _
from db.tables.base import now
from db.tables.people import Account, Member, Role
from db.tables.signin import Identity, Invite, SignIn
from db.tables.studies import Setting, StudyRow, SuiteStudy
from db.visibility import is_finished

INVITE_LIFETIME = timedelta(days=7)
SIGN_IN_LIFETIME = timedelta(days=60)
SSO_LIFETIME = timedelta(days=7)  # so that a closed university account soon loses its access
DEFAULT_ADDRESS = "http://127.0.0.1:8501"
_LAST_ADDRESS = "last_address"
_PARENT = aliased(StudyRow)
# The console's owner is exempt, so that no setting and no outage can lock everyone out.
_NEEDS_SSO = and_(
    or_(col(StudyRow.requires_sso), func.coalesce(_PARENT.requires_sso, False)),
    col(Account.name_key) != CONSOLE_OWNER,
)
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
    .outerjoin(_PARENT, col(_PARENT.id) == SuiteStudy.parent_id)
    .where(
        col(SignIn.expires_at) > bindparam("now"),
        or_(col(SignIn.by_sso), ~_NEEDS_SSO),
        or_(
            col(SignIn.study_id) == Member.study_id,
            and_(col(SignIn.study_id) == SuiteStudy.parent_id, col(Member.follows_parent)),
            and_(col(SignIn.study_id).is_(None), col(Member.accepts_unscoped)),
        ),
        col(Member.revoked_at).is_(None),
        is_finished(Member),
    )
    .order_by(col(StudyRow.id))
)
_OF_TOKENS = _MEMBERSHIPS.where(col(SignIn.token_hash).in_(bindparam("tokens", expanding=True)))


@dataclass(frozen=True)
class Invitation:
    study: str
    person: Person
    needs_sso: bool


@dataclass(frozen=True)
class OidcIdentity:
    """A person as an OpenID provider knows them. An email address can pass to someone else."""

    issuer: str
    subject: str


@dataclass(frozen=True)
class IssuedLink:
    link: str
    name: str  # as the account spells it
    role: Role
    previous_role: Role | None  # none for someone new to the study
    was_revoked: bool


def invite(study: Study, name: str, role: Role | None = None, *, at_console: bool) -> str:
    """The link alone, of `issue_link`."""
    return issue_link(study, name, role, at_console=at_console).link


def issue_link(
    study: Study,
    name: str,
    role: Role | None = None,
    *,
    only_if_new: bool = False,
    at_console: bool = False,
) -> IssuedLink:
    """Add or restore a person, and make their link. Without `role`, a member keeps theirs.

    Only the console may name the console's owner, whose link opens every study.
    """
    if not at_console or only_if_new or role not in (None, Role.OWNER):
        refuse_console_owner(name)
    with study.db.write() as session:
        before = member_named(session, study.id, checked_name(name))
        if before and only_if_new:
            raise UserError(
                _(
                    "The name “{name}” is taken in this study, so nothing was changed. For another "
                    "person, choose another name. To give this person a link or a new role, choose "
                    "them under “Change someone”.",
                    name=name.strip(),
                )
            )
        previous_role = Role(before.role) if before else None
        was_revoked = bool(before and before.revoked_at)
        member = ensure_member(session, study.id, name)
        member.role, member.revoked_at = role or member.role, None
        pass_on_membership(session, member)
        token, person = _issue(session, member), _invitation(session, member).person
        if previous_role not in (None, person.role):
            change = f"{person.name}: {previous_role} → {person.role}"
            log_activity(session, study.id, Logged.CHANGED_ROLE, change)
        log_activity(session, study.id, Logged.INVITED, f"{person.name} ({person.role})")
    link = f"{public_address(study.db)}/join/{token}"
    return IssuedLink(link, person.name, person.role, previous_role, was_revoked)


def console_owner_link(study: Study) -> str:
    with study.db.write() as session:
        token = _issue(session, ensure_console_owner(session, study.id))
    return f"{public_address(study.db)}/join/{token}"


def find_invitation(db: Database, token: str) -> Invitation:
    """Who a link is for. Looking does not use it up, so a chat app's preview cannot."""
    with db.read() as session:
        return _invitation(session, _usable(session, token)[1])


def accept_invitation(
    db: Database, token: str, cookie: str | None, identity: OidcIdentity | None = None
) -> tuple[Invitation, str]:
    """Use the link up and return a new cookie, which keeps what the old one opened.

    With `identity`, that person can sign in as this member from then on, with no link.
    """
    with db.write() as session:
        offer, member = _usable(session, token)
        if identity:
            _tie(session, member, identity)
        elif _invitation(session, member).needs_sso:
            raise UserError(
                _("This study requires a university account. Open your link again and use yours.")
            )
        offer.used_at = now()
        member.joined_at = member.joined_at or now()
        pass_on_membership(session, member)
        opens_all = offer.all_studies and _is_console_owner(session, member)
        fresh = secrets.token_urlsafe(32)
        old = select(SignIn).where(col(SignIn.token_hash) == _hashed(cookie or ""))
        for earlier in session.scalars(old).all():
            if earlier.account_id == member.account_id:
                earlier.token_hash = _hashed(fresh)
            else:  # a browser is one account at a time, so this one is signed out
                session.delete(earlier)
        session.add(
            SignIn(
                token_hash=_hashed(fresh),
                account_id=member.account_id,
                study_id=None if opens_all else member.study_id,
                expires_at=now() + (SSO_LIFETIME if identity else SIGN_IN_LIFETIME),
                by_sso=bool(identity),
            )
        )
        return _invitation(session, member), fresh


def sign_in_by_sso(db: Database, identity: OidcIdentity, cookie: str | None) -> str:
    """A new cookie for every membership that an invite has tied to this identity."""
    with db.write() as session:
        members = session.scalars(_members_with(identity)).all()
        if not members:
            raise UserError(
                _(
                    "Your university account is not linked to any study here. Ask the study's "
                    "owner for an invite link, open it, and sign in from there."
                )
            )
        session.execute(delete(SignIn).filter_by(token_hash=_hashed(cookie or "")))
        fresh = secrets.token_urlsafe(32)
        session.add_all(
            SignIn(
                token_hash=_hashed(fresh),
                account_id=member.account_id,
                study_id=None if _is_console_owner(session, member) else member.study_id,
                expires_at=now() + SSO_LIFETIME,
                by_sso=True,
            )
            for member in members
        )
        return fresh


def _members_with(identity: OidcIdentity) -> Select[Member]:
    return (
        select(Member)
        .join(Identity, col(Identity.member_id) == Member.id)
        .filter_by(issuer=identity.issuer, subject=identity.subject)
        .where(col(Member.revoked_at).is_(None))
    )


def _tie(session: Session, member: Member, identity: OidcIdentity) -> None:
    """One person must not be two annotators of a study, who would then seem to agree."""
    others = _members_with(identity).where(
        col(Member.study_id) == member.study_id, col(Member.id) != member.id
    )
    if other := session.scalar(others):
        raise UserError(
            _(
                "This university account is already linked to “{name}” in this study. Sign out at "
                "your university, then open the link again with your own account.",
                name=session.get_one(Account, other.account_id).name,
            )
        )
    earlier = session.get(Identity, member.id)
    if earlier and (earlier.issuer, earlier.subject) != astuple(identity):
        theirs = {"account_id": member.account_id, "study_id": member.study_id, "by_sso": True}
        session.execute(delete(SignIn).filter_by(**theirs))
    session.merge(Identity(member_id=member.id, **vars(identity)))
    name = session.get_one(Account, member.account_id).name
    log_activity(session, member.study_id, Logged.LINKED_IDENTITY, identity.issuer, actor=name)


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
        rows = connection.execute(_OF_TOKENS, {"tokens": list(people), "now": now()}).all()
    for token, study, account_id, name, role, language in rows:
        people[token][study] = Person(account_id, name, Role(role), language)
    return [people[token] for token in tokens]


def is_by_sso(study: Study, cookie: str) -> bool:
    """Whether this browser would still open the study if it required single sign-on."""
    query = _OF_TOKENS.where(col(SignIn.by_sso), col(StudyRow.id) == study.id)
    with study.db.read() as session:
        found = session.connection().execute(query, {"tokens": [_hashed(cookie)], "now": now()})
        return found.first() is not None


def sign_out(db: Database, cookie: str) -> None:
    with db.write() as session:
        session.execute(delete(SignIn).where(col(SignIn.token_hash) == _hashed(cookie)))


def close_access(session: Session, member: Member) -> None:
    """End a person's links and sign-ins to one study, so that no later invite revives them."""
    member.accepts_unscoped = False
    session.execute(delete(Identity).filter_by(member_id=member.id))
    session.execute(delete(Invite).filter_by(member_id=member.id))
    session.execute(
        delete(SignIn).filter_by(account_id=member.account_id, study_id=member.study_id)
    )


def signed_in_accounts(session: Session, study_id: int) -> set[int]:
    """Those that some browser can open the study as."""
    query = _MEMBERSHIPS.with_only_columns(col(Account.id)).where(col(StudyRow.id) == study_id)
    return set(session.connection().scalars(query, {"now": now()}))


def signed_in_by_name(session: Session) -> list[tuple[str, str]]:
    """Each study and person where an unscoped sign-in opens it, though no link to it was used."""
    query = _MEMBERSHIPS.with_only_columns(col(StudyRow.name), col(Account.name)).where(
        col(SignIn.study_id).is_(None),
        col(Member.joined_at).is_(None),
        col(Account.name_key) != CONSOLE_OWNER,
    )
    return sorted(
        {(study, name) for study, name in session.connection().execute(query, {"now": now()})}
    )


def invited_accounts(session: Session, study_id: int) -> set[int]:
    """Those with a link that still works and would open the study."""
    invited = aliased(Member)
    query = (
        select(col(Member.account_id))
        .join(invited, col(invited.account_id) == Member.account_id)
        .join(Invite, col(Invite.member_id) == invited.id)
        .outerjoin(SuiteStudy, col(SuiteStudy.study_id) == Member.study_id)
        .where(
            col(Member.study_id) == study_id,
            col(Invite.used_at).is_(None),
            col(Invite.expires_at) > now(),
            or_(
                col(invited.id) == Member.id,
                and_(col(invited.study_id) == SuiteStudy.parent_id, col(Member.follows_parent)),
            ),
        )
    )
    return set(session.connection().scalars(query))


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


def _issue(session: Session, member: Member) -> str:
    """A new link, which replaces any that the person has not used."""
    session.execute(delete(Invite).where(col(Invite.member_id) == member.id))
    token = secrets.token_urlsafe(24)
    session.add(
        Invite(
            token_hash=_hashed(token),
            member_id=member.id,
            all_studies=_is_console_owner(session, member),
            expires_at=now() + INVITE_LIFETIME,
        )
    )
    return token


def _is_console_owner(session: Session, member: Member) -> bool:
    return session.get_one(Account, member.account_id).name_key == CONSOLE_OWNER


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
    study, needs_sso = session.execute(
        select(col(StudyRow.name), _NEEDS_SSO)
        .join(Account, col(Account.id) == account.id)
        .outerjoin(SuiteStudy, col(SuiteStudy.study_id) == StudyRow.id)
        .outerjoin(_PARENT, col(_PARENT.id) == SuiteStudy.parent_id)
        .where(col(StudyRow.id) == member.study_id)
    ).one()
    person = Person(account.id, account.name, Role(member.role), account.language)
    return Invitation(study, person, bool(needs_sso))
