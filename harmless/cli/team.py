"""`user`: who is in a study."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.output import print_table, say, warn

if TYPE_CHECKING:
    from annotate.study.signin import IssuedLink

app = typer.Typer()
users = typer.Typer(help="Invite and manage people.", no_args_is_help=True)
app.add_typer(users, name="user")

Name = Annotated[str, typer.Argument(help="The person's name.")]
# The roles, named here so that --help need not load the tables.
RoleChoice = Literal["annotator", "researcher", "owner"]


@command(users, "add")
def add_user(
    call: Invocation,
    name: Name,
    role: Annotated[
        RoleChoice | None, typer.Option(help="Default: annotator, or the role that they have.")
    ] = None,
) -> None:
    """Print a person's sign-in link. It works once, within 7 days, and replaces an unused one."""
    from annotate.study.signin import issue_link
    from db.tables.people import Role

    issued = issue_link(call.study(), name, Role(role) if role else None, at_console=True)
    if issued.previous_role:
        warn(_changes(issued))
    call.report(issued, lambda: say(issued.link))


def _changes(issued: "IssuedLink") -> str:
    sentences = [f"{issued.name} was already in this study, and this link signs in as them."]
    if issued.role == issued.previous_role:
        sentences.append(f"Their role is still {issued.role}.")
    else:
        sentences.append(f"Their role has changed from {issued.previous_role} to {issued.role}.")
    if issued.was_revoked:
        sentences.append("Their access had been revoked, and the link restores it.")
    return " ".join([*sentences, "For another person, use another name."])


@command(users, "list")
def list_users(call: Invocation) -> None:
    """List the study's people."""
    from annotate.manage.members import list_team

    team = list_team(call.study())
    rows = [[m.name, m.role, m.access, m.items_labelled, m.excluded_reason] for m in team]
    headers = ["Name", "Role", "Access", "Items labelled", "Excluded because"]
    call.report({"users": team}, lambda: print_table(headers, rows))


@command(users, "role")
def change_role(call: Invocation, name: Name, role: RoleChoice) -> None:
    """Change a person's role."""
    from annotate.manage.members import set_role
    from db.tables.people import Role

    set_role(call.study(), name, Role(role))
    call.report({"name": name, "role": role}, lambda: say(f"{name} is now: {role}."))


@command(users, "revoke")
def revoke_user(call: Invocation, name: Name) -> None:
    """End a person's access at once. Their labels stay."""
    from annotate.manage.members import revoke

    revoke(call.study(), name)
    call.report({"name": name, "revoked": True}, lambda: say(f"{name} can no longer sign in."))


@command(users, "exclude")
def exclude_user(
    call: Invocation,
    name: Name,
    reason: Annotated[str, typer.Option(help="Why. Every sheet shows it.")],
) -> None:
    """Stop a person's labels from counting, and queue their items for others."""
    from annotate.manage.members import set_exclusion

    set_exclusion(call.study(), name, reason)
    call.report({"name": name, "excluded": True}, lambda: say(f"{name}'s labels no longer count."))


@command(users, "include")
def include_user(call: Invocation, name: Name) -> None:
    """Undo an exclusion."""
    from annotate.manage.members import set_exclusion

    set_exclusion(call.study(), name, None)
    call.report({"name": name, "excluded": False}, lambda: say(f"{name}'s labels count."))


@command(users, "care")
def care_for_user(
    call: Invocation,
    name: Name,
    blur: Annotated[bool | None, typer.Option(help="Blur each item until it is asked for.")] = None,
    break_minutes: Annotated[
        int | None, typer.Option(min=0, max=600, help="Between reminders; 0 for none.")
    ] = None,
    daily_cap: Annotated[
        int | None, typer.Option(min=0, max=10_000, help="Most harmful items a day; 0 for no cap.")
    ] = None,
    opt_out: Annotated[
        list[str] | None, typer.Option(help="A category not to give them. Repeatable.")
    ] = None,
    opt_in: Annotated[list[str] | None, typer.Option(help="Undo an --opt-out. Repeatable.")] = None,
) -> None:
    """Show or set a person's wellbeing settings. They can change them on the card."""
    from annotate.manage.members import find_member
    from annotate.queue.wellbeing import change_care, opted_out_after

    study = call.study()
    with study.db.read() as session:
        account_id = find_member(session, study, name).account_id
    given = {"blur": blur, "break_minutes": break_minutes, "severe_cap": daily_cap}
    changes: dict[str, object] = {
        field: value for field, value in given.items() if value is not None
    }
    if opt_out or opt_in:
        changes["opted_out"] = opted_out_after(study, account_id, opt_out or (), opt_in or ())
    care = change_care(study, account_id, changes)
    opted_out = ", ".join(sorted(care.opted_out))
    row = ["on" if care.blur else "off", care.break_minutes, care.severe_cap, opted_out]
    headers = ["Blur", "Minutes between reminders", "Daily cap", "Opted out of"]
    call.report(care.model_dump(mode="json"), lambda: print_table(headers, [row]))


@command(users, "admit")
def admit_user(call: Invocation, name: Name) -> None:
    """Let a person label without passing the practice round."""
    from annotate.manage.members import waive_practice

    waive_practice(call.study(), name)
    call.report({"name": name, "admitted": True}, lambda: say(f"{name} may start labelling."))


@command(users, "require-sso")
def require_sso(
    call: Invocation,
    off: Annotated[bool, typer.Option("--off", help="Accept invite links alone again.")] = False,
) -> None:
    """Require single sign-on for the study. The link that `serve` prints always works."""
    from annotate.manage.sso_policy import set_requires_sso

    set_requires_sso(call.study(), not off)
    said = "Invite links alone work again." if off else "People must now use single sign-on."
    call.report({"requires_sso": not off}, lambda: say(said))
