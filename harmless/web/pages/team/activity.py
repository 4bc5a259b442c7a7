"""The activity log, for the owner."""

import streamlit as st

from annotate.study.activity import Logged, read_activity
from annotate.study.permissions import Action
from db.i18n import N_, _
from harmless.files.exports.activity import export_activity
from harmless.web.current_user import CurrentUser
from harmless.web.widgets.clock import local_time
from harmless.web.widgets.downloads import offer_download, written_by

_SHOWN = 1000
_ACTIONS: dict[str, str] = {
    Logged.INVITED: N_("Made an invite link"),
    Logged.REVOKED: N_("Revoked access"),
    Logged.CHANGED_ROLE: N_("Changed a role"),
    Logged.EXCLUDED: N_("Excluded someone's labels"),
    Logged.INCLUDED: N_("Counted someone's labels again"),
    Logged.LINKED_IDENTITY: N_("Linked a university account"),
    Logged.CHANGED_RUBRIC: N_("Changed the rubric"),
    Logged.CHANGED_POLICY: N_("Changed a setting"),
    Logged.EXPORTED: N_("Exported a file"),
    Logged.VALIDATED: N_("Made a validation attempt"),
    Logged.UNSEALED: N_("Unsealed the test split"),
    Logged.PUBLISHED: N_("Published a sheet"),
}


def show_activity(user: CurrentUser) -> None:
    if not user.may(Action.READ_ACTIVITY):
        st.info(_("Only an owner can read the activity log."), icon=":material/lock:")
        return
    study = user.study
    if not (entries := read_activity(study, _SHOWN)):
        st.info(_("Nothing has been logged yet."))
        return
    rows = [
        {
            _("When"): local_time(each.at),
            _("Who"): each.actor or _("(command line)"),
            _("Action"): _(_ACTIONS.get(each.action, each.action)),
            _("Details"): each.detail
            if each.study == study.name
            else f"{each.study}: {each.detail}",
        }
        for each in entries
    ]
    st.dataframe(rows, hide_index=True)
    st.caption(
        _("The table shows up to {count} entries. The file has them all.", count=f"{_SHOWN:,}")
    )
    build = written_by(lambda stream: export_activity(study, "csv", stream))
    offer_download(user, _("Download the log"), "harmless-activity.csv", build)
