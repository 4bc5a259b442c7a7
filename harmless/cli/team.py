"""`user`: who is in a study."""

from enum import StrEnum
from typing import Annotated

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.output import print_table, say

app = typer.Typer()
users = typer.Typer(help="Invite and manage people.", no_args_is_help=True)
app.add_typer(users, name="user")

Name = Annotated[str, typer.Argument(help="The person's name.")]


class RoleChoice(StrEnum):
    """The roles, named here so that --help need not load the tables."""

    ANNOTATOR = "annotator"
    RESEARCHER = "researcher"
    OWNER = "owner"


@command(users, "add")
def add_user(
    call: Invocation,
    name: Name,
    role: Annotated[
        RoleChoice | None, typer.Option(help="Default: annotator, or the role that they have.")
    ] = None,
) -> None:
    """Print a person's sign-in link. It works once, within 7 days, and replaces an unused one."""
    from annotate.signin import invite
    from db.tables.people import Role

    link = invite(call.study(), name, Role(role) if role else None, at_console=True)
    call.report({"link": link}, lambda: say(link))


@command(users, "list")
def list_users(call: Invocation) -> None:
    """List the study's people."""
    from annotate.team import list_team

    team = list_team(call.study())
    rows = [[m.name, m.role, m.access, m.items_labelled, m.excluded_reason] for m in team]
    headers = ["Name", "Role", "Access", "Items labelled", "Excluded because"]
    call.report({"users": team}, lambda: print_table(headers, rows))


@command(users, "role")
def change_role(call: Invocation, name: Name, role: RoleChoice) -> None:
    """Change a person's role."""
    from annotate.team import set_role
    from db.tables.people import Role

    set_role(call.study(), name, Role(role))
    call.report({"name": name, "role": role}, lambda: say(f"{name} is now: {role}."))


@command(users, "revoke")
def revoke_user(call: Invocation, name: Name) -> None:
    """End a person's access at once. Their labels stay."""
    from annotate.team import revoke

    revoke(call.study(), name)
    call.report({"name": name, "revoked": True}, lambda: say(f"{name} can no longer sign in."))


@command(users, "exclude")
def exclude_user(
    call: Invocation,
    name: Name,
    reason: Annotated[str, typer.Option(help="Why. Every sheet shows it.")],
) -> None:
    """Stop a person's labels from counting, and queue their items for others."""
    from annotate.team import set_exclusion

    set_exclusion(call.study(), name, reason)
    call.report({"name": name, "excluded": True}, lambda: say(f"{name}'s labels no longer count."))


@command(users, "include")
def include_user(call: Invocation, name: Name) -> None:
    """Undo an exclusion."""
    from annotate.team import set_exclusion

    set_exclusion(call.study(), name, None)
    call.report({"name": name, "excluded": False}, lambda: say(f"{name}'s labels count."))


@command(users, "admit")
def admit_user(call: Invocation, name: Name) -> None:
    """Let a person label without passing the practice round."""
    from annotate.team import waive_practice

    waive_practice(call.study(), name)
    call.report({"name": name, "admitted": True}, lambda: say(f"{name} may start labelling."))
