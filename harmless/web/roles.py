"""The roles, as pages name them."""

from db.tables.people import Role
from db.wording import _


def role_names() -> dict[Role, str]:
    return {
        Role.ANNOTATOR: _("Annotator"),
        Role.RESEARCHER: _("Researcher"),
        Role.OWNER: _("Owner"),
    }
