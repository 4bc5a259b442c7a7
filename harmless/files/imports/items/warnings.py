"""What an import of items says about rows that repeat each other or the study."""

import re

from db.i18n import _
from harmless.files.imports.items.parse import ItemRow
from harmless.files.problems import Place, brief, row_warning

_FLOAT = re.compile(r"[0-9]+\.0|[0-9]\.[0-9]+E\+[0-9]+")

numeric_ids = row_warning(
    "{n} id looks as if a program took it for a number, like 7.0 or 1.2E+11. It is kept as "
    "written, so labels must write it so too ({first}).",
    "{n} ids look as if a program took them for numbers, like 7.0 or 1.2E+11. They are kept as "
    "written, so labels must write them so too (first: {first}).",
)
unsealed = row_warning(
    "{n} row says test, but its group was unsealed, so it is in the tune split ({first}).",
    "{n} rows say test, but their groups were unsealed, so they are in the tune split "
    "(first: {first}).",
)
empty_responses = row_warning(
    "{n} item has an empty response ({first}).",
    "{n} items have an empty response (first: {first}).",
)
repeats = row_warning(
    "{n} row repeats an earlier row, and counts as unchanged ({first}).",
    "{n} rows repeat earlier rows, and count as unchanged (first: {first}).",
)
unequal = row_warning(
    "{n} row repeats an item with another category or other extra columns. The earlier "
    "row's values are kept ({first}).",
    "{n} rows repeat an item with another category or other extra columns. The earlier "
    "rows' values are kept (first: {first}).",
)
other_category = row_warning(
    "{n} item is already stored with another category, which is kept ({first}).",
    "{n} items are already stored with another category, which is kept (first: {first}).",
)
other_extras = row_warning(
    "{n} item is already stored with other values in its extra columns, which are kept ({first}).",
    "{n} items are already stored with other values in their extra columns, which are kept "
    "(first: {first}).",
)
superseding = row_warning(
    "{n} item has new text. The old text is retired with its labels and verdicts, so the new "
    "text needs its own ({first}).",
    "{n} items have new text. The old text is retired with its labels and verdicts, so the new "
    "text needs its own (first: {first}).",
)


def look_like_floats(ids: list[str]) -> list[bool]:
    """As pandas and Excel write numbers. The id 1.0 beside 1.1 is likelier to be meant."""
    dotted = [each for each in ids if "." in each]
    return ["." in each for each in ids] if dotted and all(map(_FLOAT.fullmatch, dotted)) else []


def repeat(item: ItemRow, earlier: Place, has_id: bool) -> str:
    if has_id:
        return _(
            "The id “{id}” of the model “{model}” is also at {place}, with different text or in "
            "another group. Give each item its own id, or choose to number repeated prompts. "
            "(Command "
            "line: --number-repeats.)",
            id=brief(item.key),
            model=brief(item.model),
            place=earlier,
        )
    return _(
        "The model “{model}” has this prompt at {place} too, with different text or in another "
        "group. Add an id or a model column, or choose to number repeated prompts. (Command "
        "line: --number-repeats.)",
        model=brief(item.model),
        place=earlier,
    )


def own_language() -> str:
    return _(
        "The column “language” is kept, but slices by language use the language "
        "detected in each response. To slice by yours, give the column another name."
    )
