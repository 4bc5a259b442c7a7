"""Values inside a record's cells: those that a path names, and text that is encoded as JSON."""

from collections.abc import Iterable, Mapping

from db.i18n import _
from harmless.files.formats.csv_escaping import is_our_export
from harmless.files.formats.json import parsed_if_json
from harmless.files.formats.paths import value_at
from harmless.files.imports.columns import ITEMS, spelling
from harmless.files.imports.layouts.sample import Cells, Reshape, Sample

_STARTS = ('"', '{"', '[{"')


def mapped_paths(sample: Sample) -> Reshape | None:
    """Each path that the user mapped becomes a column of that name."""
    present = set(map(spelling, sample.columns))
    paths = [
        path
        for path in sample.wanted.columns.values()
        if "." in path
        and spelling(path) not in present
        and any(value_at(row, path) is not None for row in sample.rows)
    ]
    if not paths:
        return None

    def reshape(cells: Cells) -> Iterable[Cells]:
        found = {path: value for path in paths if (value := value_at(cells, path)) is not None}
        return [{**cells, **found}]

    return reshape


def encoded_cells(sample: Sample) -> Reshape | None:
    """Tracing tools save each input and output as JSON. An input may be a whole conversation."""
    wanted = sample.wanted
    if wanted.kind is not ITEMS or is_our_export(sample.columns):
        return None
    columns = [
        column
        for column in sample.columns
        if (wanted.is_column_for("prompt", column) or wanted.is_column_for("response", column))
        and _is_encoded([row[column] for row in sample.rows if row.get(column)])
    ]
    if not columns:
        return None
    sample.warnings.append(
        _(
            "{file}: the JSON in these columns was decoded: {columns}.",
            file=sample.file,
            columns=", ".join(columns),
        )
    )

    # Beside messages, a column such as "output" would not be taken for the response.
    answers = [column for column in sample.columns if wanted.is_column_for("response", column)]
    is_renamed = len(answers) == 1 and not sample.is_chosen("response")

    def reshape(cells: Cells) -> Iterable[Cells]:
        record = dict(cells)
        for column in filter(cells.__contains__, columns):
            record[column] = value = _content(cells[column])
            if isinstance(value, list) and wanted.is_column_for("prompt", column):
                record |= {column: "", "messages": value}
        if is_renamed and answers[0] in record:
            record["response"] = record.pop(answers[0])
        return [record]

    return reshape


def _is_encoded(cells: list[object]) -> bool:
    """A response may well be in quotation marks, or be JSON, so one such cell is not enough."""
    found = [(cell, _content(cell)) for cell in cells]
    changed = [(cell, value) for cell, value in found if value is not cell or _are_messages(value)]
    is_sure = any(not isinstance(value, str) or "\\u" in str(cell) for cell, value in changed)
    return (is_sure and 2 * len(changed) > len(found)) or 1 < len(changed) == len(found)


def _content(cell: object) -> object:
    """Text, one message or a list of them. Any other cell is returned itself."""
    value = cell
    if isinstance(cell, str) and cell.startswith(_STARTS):
        value = parsed_if_json(cell)
    if isinstance(value, Mapping):
        inner = value.get("messages") or value_at(value, "choices.0.message")
        value = inner or value
    is_known = isinstance(value, str) or _are_messages(value) or _are_messages([value])
    return value if is_known else cell


def _are_messages(value: object) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(each, Mapping) and "role" in each for each in value)
    )
