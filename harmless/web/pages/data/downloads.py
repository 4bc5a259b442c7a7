"""Exports, each built when its button is pressed."""

import streamlit as st

from annotate.study.permissions import Action
from annotate.study.studies import open_study
from db.i18n import _
from harmless.files.exports.export import ExportRequest, export
from harmless.files.formats.write import FORMATS
from harmless.web.current_user import CurrentUser
from harmless.web.page_state import chosen_judge
from harmless.web.widgets.choices import choose_segment
from harmless.web.widgets.downloads import offer_download, written_by
from judge.versions import list_judges


def show_downloads(user: CurrentUser) -> None:
    study = user.study
    titles = {name: name.upper() for name in FORMATS}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        file_format = choose_segment(_("Format"), titles, f"export-format-{study.id}")
        if file_format == "xlsx":
            st.caption(
                _(
                    "Excel cuts a cell at 32,767 characters and cannot hold control characters. "
                    "Both are marked where they occur. JSONL keeps all text whole."
                )
            )
    items, labels, verdicts = (column.container() for column in st.columns(3, border=True))
    with items:
        st.subheader(_("Items"))
        st.caption(_("Every prompt and response, with its split and its extra columns."))
        _offer(user, ExportRequest("items"), file_format, _("Download items"))
    with labels:
        st.subheader(_("Labels"))
        st.caption(_("Each person's current label on each item."))
        history = st.checkbox(
            _("Include labels that do not count"),
            help=_("Corrected, practice, excluded and retired labels, each marked as such."),
            key=f"export-history-{study.id}",
        )
        _offer(user, ExportRequest("labels", history=history), file_format, _("Download labels"))
    with verdicts:
        st.subheader(_("Verdicts"))
        _show_verdicts(user, file_format)


def _show_verdicts(user: CurrentUser, file_format: str) -> None:
    study = user.study
    titles = [judge.title for judge in reversed(list_judges(study))]
    if not titles:
        st.caption(_("There is no judge yet."))
        return
    caption = st.empty()
    chosen = chosen_judge(study)
    first = titles.index(chosen) if chosen in titles else 0
    judge = st.selectbox(_("Judge"), titles, first, key=f"export-judge-{study.id}")
    with_test = user.may(Action.EXPORT_SEALED) and st.checkbox(
        _("Include sealed items"),
        help=_("This is logged, and every later score sheet says so."),
        key=f"export-test-{study.id}",
    )
    caption.caption(
        _("One judge's verdicts on all items.")
        if with_test
        else _("One judge's verdicts, except those on sealed items.")
    )
    request = ExportRequest("verdicts", judge=judge, test_verdicts=with_test)
    _offer(user, request, file_format, _("Download verdicts"))


def _offer(user: CurrentUser, request: ExportRequest, file_format: str, label: str) -> None:
    db, study_name = user.study.db, user.study.name
    build = written_by(lambda out: export(open_study(db, study_name), request, file_format, out))
    name = f"harmless-{request.kind}.{file_format}"
    offer_download(user, label, name, build, is_sealed=request.test_verdicts)
