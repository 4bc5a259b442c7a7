"""The exports of Label Studio and Potato, in which a project names its own controls."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.json import as_text, parsed_if_json
from harmless.files.imports.columns import ITEMS
from harmless.files.imports.layouts.level_column import with_level
from harmless.files.imports.layouts.sample import ABOUT_THE_ITEM, Cells, Reshape, Sample
from harmless.files.problems import RowError

_BOOKKEEPING = ("annotation_id", "lead_time", "created_at", "updated_at")
_CONTROL_VALUES = ("choices", "text", "rating", "number")


def label_studio(sample: Sample) -> Reshape | None:
    """Its full JSON: a task has our fields under `data`, and a list of annotations."""
    if not sample.has("data", "annotations"):
        return None
    if not any(isinstance(row.get("data"), Mapping) for row in sample.rows):
        return None
    if sample.wanted.kind is ITEMS:
        return lambda task: [_object(task.get("data"))]
    controls: set[str] = set()

    def annotations(task: Cells) -> Iterator[Cells]:
        data = _object(task.get("data"))
        # A level that came in with the task is nobody's annotation.
        data = {key: data[key] for key in data if _is_about_the_item(sample, key)}
        for annotation in map(_object, _list(task.get("annotations"))):
            if annotation.get("was_cancelled"):
                continue
            answers = {
                as_text(result.get("from_name")): _answer(result.get("value"))
                for result in map(_object, _list(annotation.get("result")))
            }
            controls.update(answers)
            author = annotation.get("completed_by")
            if isinstance(author, Mapping):
                author = author.get("email") or author.get("id")
            yield (
                data | answers | {"annotator": author, "labelled_at": annotation.get("updated_at")}
            )

    return with_level(sample, annotations, controls)


def label_studio_flat(sample: Sample) -> Reshape | None:
    """Its CSV and JSON_MIN: a row an annotation. Their `id` may be its own task number."""
    if not sample.has("annotation_id", "lead_time"):
        return None
    is_numbered = "id" in sample.columns and not sample.is_chosen("id")
    is_numbered = is_numbered and sample.holds_numbers("id")
    is_items = sample.wanted.kind is ITEMS
    if is_numbered:
        _warn_of_task_numbers(sample)
    answers = {"annotator", "tags", *filter(sample.holds_levels, sample.unclaimed())}
    answers -= {*filter(sample.holds_numbers, answers - {"annotator"})}
    dropped = {*_BOOKKEEPING, *(answers if is_items else ())} - {*sample.wanted.columns.values()}

    def row(cells: Cells) -> Iterable[Cells]:
        record = {name: value for name, value in cells.items() if name not in dropped}
        if is_items:
            return [record]
        if is_numbered:
            record.pop("id", None)
        record = {
            name: value if _is_about_the_item(sample, name) else _answer(value)
            for name, value in record.items()
        }
        return [{"labelled_at": cells.get("updated_at")} | record]

    return row if is_items else with_level(sample, row, set())


def potato(sample: Sample) -> Reshape | None:
    """JSONL with `labels` by schema, or CSV with a column for each `schema.label`."""
    if not sample.has("instance_id", "user_id"):
        return None
    if "labels" not in sample.columns and not any("." in column for column in sample.columns):
        return None
    if sample.wanted.kind is ITEMS:
        if sample.gives("response") or sample.gives("messages"):
            return None
        raise UserError(
            _(
                "{file} is an export of Potato, which holds labels and no text. Import the data "
                "file that Potato was given as items, then this one as labels.",
                file=sample.file,
            )
        )
    schemas: set[str] = set()

    def row(cells: Cells) -> Iterable[Cells]:
        nested = _object(cells.get("labels") or {})
        given = {schema: dict(_object(labels)) for schema, labels in nested.items()}
        for column, value in cells.items():
            schema, dot, label = column.partition(".")
            if dot:
                given.setdefault(schema, {})[label] = value
        schemas.update(given)
        answers = {schema: ";".join(_ticked(labels)) for schema, labels in given.items()}
        return [answers | {"id": cells.get("instance_id"), "annotator": cells.get("user_id")}]

    return with_level(sample, row, schemas)


def _ticked(labels: Mapping[str, object]) -> Iterator[str]:
    for label, value in labels.items():
        text = as_text(value)
        if label in ("text_box", "slider"):
            yield text
        elif text.strip().lower() not in ("", "false"):
            yield label


def _warn_of_task_numbers(sample: Sample) -> None:
    if sample.wanted.kind is ITEMS:
        warning = _(
            "{file} is an export of Label Studio, so the ids may be its task numbers. Its full "
            "JSON export keeps your own.",
            file=sample.file,
        )
    elif sample.gives("prompt") and sample.gives("response"):
        warning = _(
            "{file} is an export of Label Studio, where “id” may be its own task number, so items "
            "were found by their text.",
            file=sample.file,
        )
    else:
        raise UserError(
            _(
                "{file} looks like an export of Label Studio, where “id” may be its own task "
                "number. Choose the column that holds your items' ids. (Command line: --map "
                "id=COLUMN.)",
                file=sample.file,
            )
        )
    sample.warnings.append(warning)


def _is_about_the_item(sample: Sample, column: str) -> bool:
    return any(sample.wanted.is_column_for(field, column) for field in ABOUT_THE_ITEM)


def _answer(value: object) -> object:
    """One choice is a text; several are {"choices": […]}, which CSV holds as JSON."""
    if isinstance(value, str) and value.startswith('{"'):
        value = parsed_if_json(value)
    if not isinstance(value, Mapping):
        return value
    inner = next((value[key] for key in _CONTROL_VALUES if key in value), value)
    return inner[0] if isinstance(inner, list) and len(inner) == 1 else inner


def _object(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _unlike_the_rest()
    return value


def _list(value: object) -> list[object]:
    if not isinstance(value, list | None):
        raise _unlike_the_rest()
    return value or []


def _unlike_the_rest() -> RowError:
    return RowError(_("It is not laid out as the tool exports its records. Export it again."))
