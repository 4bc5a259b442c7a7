"""The study's people. Only an owner may invite or change them."""

import streamlit as st

from annotate.accounts import CONSOLE_OWNER
from annotate.signin import invite
from annotate.team import TeamMember, list_team, revoke, set_role
from db.tables.people import Role
from db.wording import N_, _
from harmless.web.roles import role_names
from harmless.web.text import errors_shown, plain
from harmless.web.visitor import Visitor, current_visitor

_ACCESS = {
    "joined": N_("Signed in"),
    "invited": N_("Invited"),
    "revoked": N_("Revoked"),
    "none": N_("No link"),
}


def show_people(visitor: Visitor) -> None:
    left, right = st.columns([3, 2])
    if visitor.person.may(Role.OWNER):
        with right:
            _show_invite_form(visitor)
            _show_member_controls(visitor)
    else:
        right.caption(_("Only an owner can invite people or change their roles."))
    roles = role_names()
    left.dataframe(
        [
            {
                _("Name"): member.name,
                _("Role"): roles[member.role],
                _("Access"): _(_ACCESS[member.access]),
                _("Items labelled"): member.items_labelled,
            }
            for member in list_team(visitor.study)
        ],
        hide_index=True,
    )


def _show_invite_form(visitor: Visitor) -> None:
    roles = role_names()
    with st.form(f"invite-{visitor.study.id}", clear_on_submit=True):
        st.subheader(_("Invite someone"))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(_("Name"))
            role = st.selectbox(_("Role"), list(roles), format_func=roles.__getitem__, width=150)
        if st.form_submit_button(_("Make a link"), type="primary", icon=":material/link:"):
            _show_link(name, role)


def _show_link(name: str, role: Role | None) -> None:
    with errors_shown():
        link = invite(current_visitor(Role.OWNER).study, name, role, at_console=False)
        st.code(link, language=None, wrap_lines=True)
        st.caption(plain(_("Send this to {name} alone. It works once, within 7 days.", name=name)))
        if "://127.0.0.1" in link:
            st.caption(
                _(
                    "This link works only on this computer. To let a team in, start Harmless with "
                    "`harmless serve --host 0.0.0.0`."
                )
            )


def _show_member_controls(visitor: Visitor) -> None:
    others = {
        member.name: member
        for member in list_team(visitor.study)
        if member.name not in (CONSOLE_OWNER, visitor.person.name)
    }
    if not others:
        return
    with st.container(border=True):
        st.subheader(_("Change someone"))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            member = others[
                st.selectbox(_("Person"), list(others), key=f"member-{visitor.study.id}")
            ]
            _show_role_menu(visitor, member)
        with st.container(horizontal=True):
            reissue = st.button(_("Make a new link"), icon=":material/link:")
            st.button(
                _("Revoke access"),
                icon=":material/block:",
                disabled=member.access == "revoked",
                help=_("It ends at once, in open tabs too. Their labels stay."),
                on_click=lambda: revoke(current_visitor(Role.OWNER).study, member.name),
            )
        if reissue:
            _show_link(member.name, None)


def _show_role_menu(visitor: Visitor, member: TeamMember) -> None:
    roles, key = role_names(), f"role-{visitor.study.id}-{member.name}-{member.role}"
    st.selectbox(
        _("Their role"),
        list(roles),
        index=list(roles).index(member.role),
        format_func=roles.__getitem__,
        key=key,
        width=150,
        on_change=lambda: set_role(
            current_visitor(Role.OWNER).study, member.name, st.session_state[key]
        ),
    )
