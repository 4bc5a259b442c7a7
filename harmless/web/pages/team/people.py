"""The study's people. Only an owner may invite or change them."""

import streamlit as st

from annotate.manage.members import TeamMember, list_team, revoke, set_role
from annotate.study.accounts import CONSOLE_OWNER
from annotate.study.permissions import Action
from annotate.study.rubric import fold
from annotate.study.signin import IssuedLink, find_invitation, issue_link
from db.errors import UserError
from db.i18n import N_, _
from harmless.web.current_user import CurrentUser, current_user
from harmless.web.pages.team.sso import show_sso
from harmless.web.widgets.choices import choose_from_menu
from harmless.web.widgets.roles import role_names
from harmless.web.widgets.text import errors_shown, escape_markdown, plain_message

_ACCESS = {
    "joined": N_("Signed in"),
    "invited": N_("Invited"),
    "revoked": N_("Revoked"),
    "none": N_("No link"),
}
_SIGNED_OUT = N_("Signed out")


def show_people(user: CurrentUser) -> None:
    left, right = st.columns([3, 2])
    if user.may(Action.MANAGE_PEOPLE):
        # A list, as a second click can stop the script at any later use of the session's state.
        made: list[IssuedLink] = st.session_state.setdefault(f"links-{user.study.id}", [])
        with right:
            _show_invite_form(user, made)
            link_place = st.container()
            _show_member_controls(user, made)
            if issued := _unused_link(user, made):
                with link_place, st.container(border=True):
                    _show_link(issued)
    else:
        right.caption(_("Only an owner can invite people or change their roles."))
    with left:
        _show_table(list_team(user.study))
        if user.may(Action.MANAGE_PEOPLE):
            show_sso(user)


def _show_table(team: list[TeamMember]) -> None:
    """It counts the labels that the batches count."""
    roles = role_names()
    counted = [0 if member.excluded_reason else member.items_labelled for member in team]
    set_aside = [
        member.items_labelled + member.items_outdated - count
        for member, count in zip(team, counted, strict=True)
    ]
    columns = {
        _("Name"): [member.name for member in team],
        _("Role"): [roles[member.role] for member in team],
        _("Access"): [_access(member) for member in team],
        _("Items labelled"): counted,
    }
    if not any(set_aside):
        st.dataframe(columns, hide_index=True)
        return
    st.dataframe(columns | {_("No longer counted"): set_aside}, hide_index=True)
    st.caption(
        _(
            "A label stops counting after a breaking change to the rubric, or if its author "
            "is excluded."
        )
    )


def _access(member: TeamMember) -> str:
    has_left = member.access == "none" and member.has_joined
    return _(_SIGNED_OUT if has_left else _ACCESS[member.access])


def _show_invite_form(user: CurrentUser, made: list[IssuedLink]) -> None:
    roles = role_names()
    with st.form(f"invite-{user.study.id}", clear_on_submit=True):
        st.subheader(_("Invite someone"))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(_("Name"))
            role = choose_from_menu(_("Role"), roles, width=150)
        if not st.form_submit_button(_("Make a link"), type="primary", icon=":material/link:"):
            return
        last = _unused_link(user, made)
        is_repeated = (
            last and not last.previous_role and (fold(last.name), last.role) == (fold(name), role)
        )
        # The second of two clicks sends the same form, or the form that the first one emptied.
        if is_repeated or (last and not name):
            return
        with errors_shown():
            study = current_user(Action.MANAGE_PEOPLE).study
            made.clear()  # or the last link could be taken for this person's
            made.append(issue_link(study, name, role, only_if_new=True))


def _unused_link(user: CurrentUser, made: list[IssuedLink]) -> IssuedLink | None:
    """The last one made in this tab, while it works. Only its hash is stored."""
    try:
        for issued in made:
            find_invitation(user.study.db, issued.link.rpartition("/")[2])
            return issued
    except UserError:
        pass
    return None


def _show_link(issued: IssuedLink) -> None:
    st.code(issued.link, language=None, wrap_lines=True)
    st.caption(
        escape_markdown(
            _("Send this to {name} alone. It works once, within 7 days.", name=issued.name)
        )
    )
    if issued.previous_role:
        st.caption(_("It signs in to their existing account, with their role and their labels."))
    if issued.was_revoked:
        st.caption(_("Their access had been revoked, and this link restores it."))
    if "://127.0.0.1" in issued.link:
        advice = _(
            "This link works only on this computer. To let a team in, start Harmless with "
            "`harmless serve --host 0.0.0.0`."
        )
        st.caption(plain_message(advice))


def _show_member_controls(user: CurrentUser, made: list[IssuedLink]) -> None:
    others = {
        member.name: member
        for member in list_team(user.study)
        if fold(member.name) not in (CONSOLE_OWNER, fold(user.person.name))
    }
    if not others:
        return
    with st.container(border=True):
        st.subheader(_("Change someone"))
        member = others[st.selectbox(_("Person"), list(others), key=f"member-{user.study.id}")]
        # With the person in each key, a click can never reach whoever is shown in their place.
        key = f"{user.study.id}-{member.name}"
        _show_role_menu(member, f"role-{key}-{member.role}")

        def reissue() -> None:
            made[:] = [issue_link(current_user(Action.MANAGE_PEOPLE).study, member.name)]

        is_revoked = member.access == "revoked"
        with st.container(horizontal=True):
            st.button(
                _("Restore with a new link") if is_revoked else _("Make a new link"),
                icon=":material/link:",
                key=f"reissue-{key}",
                on_click=reissue,
            )
            st.button(
                _("Revoke access"),
                icon=":material/block:",
                disabled=is_revoked,
                help=_("Their access ends at once, even in open tabs. Their labels are kept."),
                key=f"revoke-{key}",
                on_click=lambda: revoke(current_user(Action.MANAGE_PEOPLE).study, member.name),
            )


def _show_role_menu(member: TeamMember, key: str) -> None:
    roles = role_names()

    def change() -> None:
        role = st.session_state[key]
        set_role(current_user(Action.MANAGE_PEOPLE).study, member.name, role)
        st.toast(
            escape_markdown(
                _("{name} now has the role: {role}.", name=member.name, role=roles[role])
            )
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            _("Their role"),
            list(roles),
            index=list(roles).index(member.role),
            format_func=roles.__getitem__,
            key=key,
        )
        st.button(
            _("Change the role"), key=f"{key}-now", disabled=chosen == member.role, on_click=change
        )
