"""Reading JSONL and JSON. A number keeps the spelling that it has in the file."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any, Self

from jiter import LosslessFloat, from_json

from db.i18n import _
from harmless.files.formats.limits import (
    MAX_JSON_DEPTH,
    is_too_deep,
)
from harmless.files.formats.table import Record, Table
from harmless.files.problems import RowError, brief

HEAD_RECORDS = 1000
_HEAD_BYTES = 16 * 2**20


class _Decimal(float):
    """Remembers its text, so that the id 1e5 does not become 100000.0."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        for key, value in pairs:
            if content[key] != value:
                raise RowError(_("The key “{key}” is given twice. Keep one.", key=brief(key)))
    return content


DECODER = json.JSONDecoder(parse_float=_Decimal, object_pairs_hook=_object, strict=False)
_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    default=lambda value: float(value) if isinstance(value, LosslessFloat) else str(value),
)


def as_text(value: object, *, checked: bool = True) -> str:
    """Any cell as text. Null, and the NaN that pandas writes for it, are empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, _Decimal):
        return value.text
    if value is None or value != value:
        return ""
    if not isinstance(value, bool | list | tuple | dict):
        return str(value)
    try:
        text = _ENCODER.encode(value)
    except RecursionError as error:
        raise RowError(_("Its JSON is nested too deeply. Flatten it.")) from error
    if checked and text.count("[") + text.count("{") > MAX_JSON_DEPTH and is_too_deep(value):
        raise RowError(_("Its JSON is nested too deeply. Flatten it."))
    return text


def parse_json(text: str) -> Any:
    try:
        return from_json(
            text.encode(),
            allow_inf_nan=False,
            cache_mode="keys",
            catch_duplicate_keys=True,
            float_mode="lossless-float",
        )
    except ValueError:
        return _parse_leniently(text)


def parsed_if_json(value: object) -> object:
    """What a text holds, if it is JSON. Anything else is returned itself."""
    if isinstance(value, str):
        with suppress(RowError):
            return parse_json(value)
    return value


def _parse_leniently(text: str) -> Any:
    """Slower, but it takes NaN, raw line breaks and lone surrogates, and words what it cannot."""
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise RowError(
            _(
                "This is not valid JSON: {cause} (character {column}).",
                cause=error.msg,
                column=error.pos + 1,
            )
            + likely_cause(error)
        ) from error
    except RecursionError as error:
        raise RowError(_("Its JSON is nested too deeply. Flatten it.")) from error
    except ValueError as error:
        raise RowError(_("A number in it is too long. Put it in quotation marks.")) from error


def likely_cause(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 3]
    if found == "```":
        return " " + _("Delete the lines of backticks that were copied with it.")
    if found.startswith(("//", "/*", "#")):
        return " " + _("JSON has no comments. Delete this one.")
    if re.search(r",\s*[\]}]$", error.doc[max(error.pos - 200, 0) : error.pos + 1]):
        return " " + _("Delete the comma before the closing bracket.")
    return ""


def parse_list(text: str) -> Any:
    """JSON, or a list as Python prints it, which is how pandas saves one in a CSV file."""
    try:
        return parse_json(text)
    except RowError as error:
        try:
            # NumPy's arrays, which Parquet gives pandas, print with no commas.
            return ast.literal_eval(text.replace("}\n {", "}, {"))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise error from None


def read_lines(lines: Iterable[str], share_read: Callable[[], float], size: int) -> Table:
    """One record on each line."""
    return as_table(_by_line(lines), share_read, size)


def read_objects(values: Iterable[object]) -> Table:
    listed = list(values)
    done = 0

    def records() -> Iterator[Record]:
        nonlocal done
        for done, value in enumerate(listed, 1):
            yield done, as_record(value)

    table = as_table(records(), lambda: done / max(len(listed), 1))
    table.numbers_lines = False
    return table


def _by_line(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        # Files joined end to end have a byte order mark at the start of each.
        if text := line.lstrip("\ufeff").strip():
            try:
                yield number, as_record(parse_json(text))
            except RowError as error:
                yield number, str(error)


def as_record(value: object) -> Mapping[str, object] | str:
    if type(value) is dict or isinstance(value, Mapping):
        return value
    return _('A record must be a JSON object, such as {"id": "1"}.')


def as_table(records: Iterator[Record], share_read: Callable[[], float], size: int = 0) -> Table:
    """Its columns are the keys of its first records: fewer of them where they are very large."""
    head, most = [], None
    for record in islice(records, HEAD_RECORDS):
        head.append(record)
        if share_read() * size > _HEAD_BYTES:
            most = len(head)
            break
    keys = (key for _number, cells in head if not isinstance(cells, str) for key in cells)
    table = Table(list(dict.fromkeys(keys)), chain(head, records), share_read)
    table.head_records = most
    return table
