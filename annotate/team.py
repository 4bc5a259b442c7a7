"""A study's members, and the owner's say over them."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate import leases
from annotate.accounts import pass_on_membership, refuse_console_owner
from annotate.rubric import fold
from annotate.signin import close_sign_ins
from annotate.studies import Study
from db.errors import UserError
from db.tables.base import now
from db.tables.labelling import Label
from db.tables.people import Account, Member, Role
from db.tables.signin import Invite
from db.text import storable
from db.wording import _


@dataclass(frozen=True)
class TeamMember:
    name: str
    role: Role
    access: str  # joined, invited, revoked, or none (named in a file, or the invite expired)
    items_labelled: int
    excluded_reason: str | None


def list_team(study: Study) -> list[TeamMember]:
    # Imported here, so that changing a person's role need not wait for NumPy.
    from annotate.label_arrays import items_labelled
    from db.series import reading

    with reading(study.db, study.id) as source:
        session, labelled = source.session, items_labelled(source, study)
        invited = set(
            session.scalars(
                select(col(Invite.member_id)).where(
                    col(Invite.used_at).is_(None), col(Invite.expires_at) > now()
                )
            )
        )
        return [
            TeamMember(
                name=name,
                role=Role(member.role),
                access=_access(member, member.id in invited),
                items_labelled=labelled[member.account_id],
                excluded_reason=member.excluded_reason,
            )
            for member, name in session.execute(
                select(Member, col(Account.name))
                .join(Account, col(Account.id) == Member.account_id)
                .where(col(Member.study_id) == study.id)
                .order_by(col(Account.name_key))
            )
        ]


def set_role(study: Study, name: str, role: Role) -> None:
    with study.db.write() as session:
        member = _changeable(session, study, name)
        member.role = role
        pass_on_membership(session, member)


def revoke(study: Study, name: str) -> None:
    """End a person's access at once. Their labels stay, and their leases go back to the queue."""
    with study.db.write() as session:
        member = _changeable(session, study, name)
        member.revoked_at = now()
        session.execute(delete(Invite).where(col(Invite.member_id) == member.id))
        close_sign_ins(session, member)
        pass_on_membership(session, member)
        leases.release_person(session, study, member.account_id)


def set_exclusion(study: Study, name: str, reason: str | None) -> None:
    """Stop a person's labels from counting, with a reason that sheets show. None undoes it."""
    if reason is not None and not 0 < len(reason.strip()) <= 1000:
        raise UserError(_("Give a reason of up to 1,000 characters. Sheets will show it."))
    with study.db.write() as session:
        member = find_member(session, study, name)
        member.excluded_reason = reason and storable(reason.strip())
        session.flush()
        leases.release_person(session, study, member.account_id)
        theirs = select(col(Label.item_id)).where(
            col(Label.account_id) == member.account_id, col(Label.study_id) == study.id
        )
        leases.reopen_many(session, study, theirs)


def waive_practice(study: Study, name: str) -> None:
    """Let a person in whatever their practice round says. They have seen its answers by now."""
    with study.db.write() as session:
        member = find_member(session, study, name)
        member.practice_waived = True
        leases.release_person(session, study, member.account_id)


def find_member(session: Session, study: Study, name: str) -> Member:
    member = session.scalar(
        select(Member)
        .join(Account, col(Account.id) == Member.account_id)
        .where(col(Member.study_id) == study.id, col(Account.name_key) == fold(name))
    )
    if member is None:
        raise UserError(
            _(
                "Nobody in this study is called “{name}”. `harmless user list` shows who is.",
                name=name,
            )
        )
    return member


def _changeable(session: Session, study: Study, name: str) -> Member:
    refuse_console_owner(name)
    return find_member(session, study, name)


def _access(member: Member, is_invited: bool) -> str:
    if member.revoked_at:
        return "revoked"
    if member.joined_at:
        return "joined"
    return "invited" if is_invited else "none"
