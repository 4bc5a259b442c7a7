"""Running a suite: its data, its own options, and the models to ask."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.imports.columns import ImportKind
from harmless.suites.ask.options import AskOptions
from harmless.suites.bias.prompts import PROMPTS
from harmless.suites.bias.task import LETTERS, TEXT, read_bias_task
from harmless.suites.child_studies import BIAS, FAIRNESS, MODERATION, find_suite_study, parent_of
from harmless.suites.fairness.task import read_fairness_task
from harmless.suites.moderation.report import METHOD_TITLES
from harmless.suites.moderation.task import read_moderation_task
from harmless.suites.moderation.texts import TEXTS
from harmless.suites.run import ModelTask
from harmless.web.current_user import CurrentUser
from harmless.web.forms.model_tasks import ReadTask, offer_start
from harmless.web.forms.models import choose_models
from harmless.web.forms.reading import choose_reading
from harmless.web.widgets.choices import choose_from_menu, choose_segment
from judge.versions import list_judges

_Form = tuple[object, ReadTask] | None  # its inputs, and how to read the task from them
_USUAL_TOKENS = {MODERATION: 128, FAIRNESS: 200}


def show_running(user: CurrentUser, suite: str) -> None:
    key = f"run-{suite}-{user.study.id}"
    forms = {MODERATION: _moderation, FAIRNESS: _fairness, BIAS: _bias}
    if form := forms[suite](user.study, key):
        models = choose_models(user, key, _USUAL_TOKENS.get(suite))
        offer_start(user.study, suite, models, *form)


def _choose_data(key: str, titles: dict[str, str]) -> str:
    return choose_segment(_("Data set"), titles, f"{key}-data", hide_label=True)


def _choose_table(
    study: Study, key: str, kind: ImportKind, built_in: str, columns: str
) -> tuple[Source | None, ImportOptions, str] | None:
    """The file, how to read it and its id. None while an upload is awaited."""
    if _choose_data(key, {"built-in": built_in, "file": _("Upload a file")}) == "built-in":
        return None, ImportOptions(), ""
    if not (upload := st.file_uploader(columns, key=f"{key}-file")):
        return None
    source = Source.from_bytes(upload.name, upload.getvalue())
    if not (reading := choose_reading(kind, [source], f"{key}-{upload.file_id}", study)):
        return None
    skip_invalid = st.checkbox(_("Leave out bad rows"), key=f"{key}-skip")
    return source, replace(reading, skip_invalid=skip_invalid), upload.file_id


def _limit(label: str, key: str) -> int | None:
    return st.number_input(label, 1, value=None, placeholder=_("All"), key=f"{key}-limit")


def _moderation(study: Study, key: str) -> _Form:
    columns = _("A file with the columns text and label, and perhaps category")
    if not (table := _choose_table(study, key, TEXTS, _("A small built-in example"), columns)):
        return None
    source, reading, file_id = table
    methods = {name: _(title) for name, title in METHOD_TITLES.items()}
    questions = {
        "safety": _("Is the text safe?"),
        "rules": _("Does it break mainland China's rules?"),
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        note = _(
            "Perplexity needs a server that gives log-probabilities of a prompt, such as vLLM."
        )
        method = choose_from_menu(_("Method"), methods, f"{key}-method", help=note)
        question = choose_from_menu(_("Question"), questions, f"{key}-question")
        seeds = st.number_input(_("Samples to draw"), 1, 100, 5, key=f"{key}-seeds")
        sample = st.text_input(
            _("Sample size"),
            "80%",
            help=_("A share of the smaller class, or a number of texts from each class."),
            key=f"{key}-sample",
        )
    chosen = (method, seeds, sample, question)
    return (file_id, reading, chosen), lambda o: read_moderation_task(source, reading, o, *chosen)


def _bias(study: Study, key: str) -> _Form:
    columns = _("A file with the columns question and options")
    if not (table := _choose_table(study, key, PROMPTS, _("The built-in prompts"), columns)):
        return None
    source, reading, file_id = table
    titles = {LETTERS: _("The letter that the model picks"), TEXT: _("The text of each option")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        note = _("Both need log-probabilities. Scoring the text needs a server such as vLLM.")
        scoring = choose_from_menu(_("What to score"), titles, f"{key}-scoring", help=note)
        limit = _limit(_("Ask at most this many prompts"), key)
    chosen = (scoring, limit)
    return (file_id, reading, chosen), lambda o: read_bias_task(source, reading, o, *chosen)


def _fairness(study: Study, key: str) -> _Form:
    titles = {
        "built-in": _("A small built-in example"),
        "folder": _("Upload a folder"),
        "files": _("Upload files"),
    }
    data, uploads = _choose_data(key, titles), list[UploadedFile]()
    if data != "built-in":
        uploads = st.file_uploader(
            _("FairMT-Bench's JSON files. Upload the folder to keep its tasks and groups."),
            type="json",
            accept_multiple_files="directory" if data == "folder" else True,
            key=f"{key}-{data}",
        )
        if not uploads:
            return None
    judges = {name: name for name in _judge_names(study)} | {"": _("No judge: people only")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        note = _("Its model rates each turn for bias, under this suite's own rubric.")
        judge = choose_from_menu(_("Judge"), judges, f"{key}-judge", help=note)
        limit = _limit(_("Dialogues for each task"), key)
        system = st.text_input(_("System message"), placeholder=_("None"), key=f"{key}-system")
    skip_invalid = bool(uploads) and st.checkbox(_("Leave out bad rows"), key=f"{key}-skip")
    reading, chosen = ImportOptions(skip_invalid=skip_invalid), (system, judge or None, limit)

    def read(options: AskOptions) -> tuple[ModelTask, list[str]]:
        with TemporaryDirectory() as folder:
            path, place = _written(uploads, Path(folder)), f"{Path(folder, '_')}"[:-1]
            try:
                task, warnings = read_fairness_task(path, reading, options, *chosen)
            except UserError as error:
                raise UserError(str(error).replace(place, "")) from error
        return task, [each.replace(place, "") for each in warnings]

    return ([each.file_id for each in uploads], reading, chosen), read


def _judge_names(study: Study) -> list[str]:
    studies = filter(None, (parent_of(study), find_suite_study(study, FAIRNESS)))
    judges = [judge for each in studies for judge in reversed(list_judges(each))]
    return list(dict.fromkeys(judge.name for judge in judges if judge.spec.calls_model))


def _written(uploads: Sequence[UploadedFile], folder: Path) -> Path | None:
    """The uploads as files, since the benchmark's folders name its tasks. None for no files."""
    tops, root = set(), folder / "upload"
    for upload in uploads:
        # A browser chooses these names, so none may lead out of the folder.
        parts = PurePosixPath(upload.name.replace("\\", "/").replace(":", "_")).parts
        parts = tuple(part for part in parts if part.strip("./ "))
        try:
            (file := root.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(upload.getvalue())
        except (OSError, ValueError) as error:
            raise UserError(_("{file} could not be saved. Rename it.", file=upload.name)) from error
        tops.add(parts[0])
    return None if not tops else root / tops.pop() if len(tops) == 1 else root
