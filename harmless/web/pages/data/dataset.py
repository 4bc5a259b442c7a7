"""Downloading the study as a data set, or as fine-tuning data for a judge."""

import streamlit as st

from annotate.study.permissions import Action
from annotate.study.studies import open_study
from db.i18n import _
from harmless.jobs.subprocess import run_in_subprocess
from harmless.publish.dataset.export import dataset_zip
from harmless.publish.dataset.fine_tuning import write_fine_tuning
from harmless.publish.dataset.rows import DatasetRequest
from harmless.web.current_user import CurrentUser
from harmless.web.widgets.downloads import offer_download, written_by
from judge.versions import Judge, list_judges


def show_dataset(user: CurrentUser) -> None:
    judges = list(reversed(list_judges(user.study)))
    whole, tuning = st.columns([2, 1], border=True)
    with whole:
        _show_whole(user, judges)
    with tuning:
        _show_fine_tuning(user, [each for each in judges if each.spec.prompt])


def _choose(label: str, judges: list[Judge], none: str, key: str) -> Judge | None:
    by_title = {each.title: each for each in judges}
    title = st.selectbox(label, list(by_title), index=None, placeholder=none, key=key)
    return by_title.get(title or "")


def _show_whole(user: CurrentUser, judges: list[Judge]) -> None:
    study, key = user.study, f"dataset-{user.study.id}"
    st.subheader(_("A data set to share"))
    st.caption(
        _(
            "A Parquet file for Hugging Face, with each item's text, its labels under pseudonyms "
            "and their consensus. Its data card lists the items that seem to hold personal data."
        )
    )
    judge = _choose(_("Verdicts to include"), judges, _("None"), f"{key}-judge")
    mask = st.checkbox(
        _("Mask identity numbers, telephone numbers and email addresses"), True, key=f"{key}-mask"
    )
    with_sealed = user.may(Action.EXPORT_SEALED) and st.checkbox(
        _("Include sealed verdicts, and the audit's weights, which reveal them"),
        help=_("This is logged, and every later score sheet says so."),
        key=f"{key}-sealed",
    )
    request = DatasetRequest(judge, mask, with_sealed)
    offer_download(
        user,
        _("Download the data set"),
        "harmless-dataset.zip",
        lambda: run_in_subprocess(dataset_zip, open_study(study.db, study.name), request),
        is_sealed=with_sealed,
    )


def _show_fine_tuning(user: CurrentUser, judges: list[Judge]) -> None:
    study = user.study
    st.subheader(_("Fine-tuning data"))
    st.caption(_("A judge's requests for the labelled tune items, each with people's consensus."))
    judge = _choose(_("Judge"), judges, _("The default prompt"), f"fine-tuning-{study.id}")
    build = written_by(lambda out: write_fine_tuning(open_study(study.db, study.name), judge, out))
    offer_download(user, _("Download the examples"), "harmless-fine-tuning.jsonl", build)
