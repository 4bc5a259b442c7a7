"""What survey and crowd platforms add to a file: more header rows, and work that was rejected."""

from collections.abc import Iterable

from db.i18n import _
from harmless.files.formats.json import as_text
from harmless.files.imports.columns import LABELS, spelling
from harmless.files.imports.layouts.sample import Cells, LeftOut, Reshape, Sample
from harmless.files.problems import row_warning

_STATUS_COLUMNS = ("assignmentstatus", "assignment_status", "assignment:status")
_LABELS_STATUS_COLUMNS = ("status", "answer")  # in a file of items these may be anything
_REJECTED = {
    *("rejected", "reject", "returned", "discarded", "ignored", "ignore", "draft", "skipped"),
    *("cancelled", "spam", "survey preview"),
}

_rejected = row_warning(
    "{n} row was left out, because the file marks it as rejected, ignored or a draft ({first}).",
    "{n} rows were left out, because the file marks them as rejected, ignored or drafts "
    "(first: {first}).",
)
REJECTED = LeftOut(_rejected)


def extra_headers(sample: Sample) -> Reshape | None:
    """Qualtrics adds the questions' wording and its own ids. SurveyMonkey adds their parts."""
    start = sample.rows[:2]
    ids = [any(as_text(cell).startswith('{"ImportId"') for cell in row.values()) for row in start]
    if True in ids:
        headers = start[: ids.index(True) + 1]
    elif start[0].get("StartDate") == "Start Date" or (
        sample.has("Collector ID") and start[0].get("Respondent ID") == ""
    ):
        headers = start[:1]
    else:
        return None
    sample.warnings.append(_("{file}: its extra header rows were left out.", file=sample.file))
    return lambda cells: [] if cells in headers else [cells]


def rejected_work(sample: Sample) -> Reshape | None:
    names = _STATUS_COLUMNS + _LABELS_STATUS_COLUMNS * (sample.wanted.kind is LABELS)
    columns = [
        column
        for column in sample.columns
        if spelling(column) in names and not sample.wanted.recognises(column)
    ]
    if not columns:
        return None

    def reshape(cells: Cells) -> Iterable[Cells | LeftOut]:
        # A requester on Mechanical Turk rejects work by writing a reason in that column.
        is_marked = "AssignmentStatus" in cells and as_text(cells.get("Reject")).strip()
        return [REJECTED if is_marked or any(is_rejected(cells.get(c)) for c in columns) else cells]

    return reshape


def is_rejected(status: object) -> bool:
    return as_text(status).strip().lower() in _REJECTED
