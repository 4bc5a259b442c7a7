"""The rows of an import's sources, as fields of storable text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from db.errors import UserError
from db.text import storable
from db.wording import _, ngettext
from harmless.files.fields import ITEMS, Kind, Layout, Wanted
from harmless.files.json_records import as_text
from harmless.files.reading import open_table
from harmless.files.report import Place, RowError, Tally
from harmless.files.shapes import reshaped
from harmless.files.sources import ImportOptions, Progress, Source
from harmless.files.tables import Table

MAX_CELL_LENGTH = 2_000_000
PROGRESS_STEPS = 1000  # the first half is for checking and the second for storing
_ROWS_A_REPORT = 1000
_NEVER_NESTED = ("id", "model", "prompt", "response", "annotator")


class Row(NamedTuple):
    place: Place
    fields: dict[str, str]  # a field that the row does not give is absent
    extra: dict[str, str]  # the other columns, where they are not empty
    was_mended: bool  # it held characters that cannot be stored


def read_rows(
    kind: Kind,
    sources: Sequence[Source],
    options: ImportOptions,
    tally: Tally,
    progress: Progress | None = None,
    is_level: Callable[[str], bool] = lambda _text: False,
) -> Iterator[Row]:
    """Every row that can be read. The others, and all warnings, go to `tally`."""
    wanted = Wanted(kind, options, is_level)
    for position, source in enumerate(sources):
        with open_table(source, options, wanted) as raw:
            table, count = reshaped(source.name, raw, wanted), 0
            for count, row in enumerate(_rows(source.name, table, wanted, tally), 1):
                if row and row.fields.get("retired_reason"):
                    tally.left_out += 1
                    tally.count(of_retired_items, row.place)
                elif row:
                    yield row
                if progress and count % _ROWS_A_REPORT == 0:
                    share = (position + table.share_read()) / len(sources)
                    progress(int(share * PROGRESS_STEPS / 2), PROGRESS_STEPS)
            for warning in table.warnings:
                tally.warn(warning)
            if not count:
                tally.warn(_("{file} has no rows.", file=source.name))


def report_stored(progress: Progress | None, done: int, total: int) -> None:
    if progress:
        progress(int((1 + done / max(total, 1)) * PROGRESS_STEPS / 2), PROGRESS_STEPS)


def _rows(file: str, table: Table, wanted: Wanted, tally: Tally) -> Iterator[Row | None]:
    """None stands for a bad row."""
    layout = Layout(file, wanted)
    if table.columns:
        layout = Layout.of(file, table.columns, wanted)
        layout.require_fields(table.columns)
    for number, cells in table.records:
        place = Place(file, number, table.numbers_lines)
        try:
            if isinstance(cells, str):
                raise RowError(cells)
            if not layout.known.issuperset(cells):
                layout.extend(cells)
            row = _row(place, cells, layout, tally)
        except UserError as error:
            tally.refuse(place, error)
            yield None
        else:
            yield row
    for warning in layout.warnings:
        tally.warn(warning)


def _row(place: Place, cells: Mapping[str, object], layout: Layout, tally: Tally) -> Row:
    fields = {
        name: value if isinstance(value := cells[column], str) else _text_of(name, value)
        for name, column in layout.sources.items()
        if column in cells
    }
    fields.update(layout.wanted.values)
    extra: dict[str, str] = {}
    if layout.extras and layout.wanted.kind is ITEMS:
        kept = ((layout.extras.get(column), value) for column, value in cells.items())
        extra = {name: text for name, value in kept if name and (text := as_text(value))}
    whole = "".join([*fields.values(), *extra, *extra.values()])
    if len(whole) > MAX_CELL_LENGTH:
        raise RowError(
            _("It has more than {limit} characters. Shorten it.", limit=f"{MAX_CELL_LENGTH:,}")
        )
    if was_mended := not _is_storable(whole):
        tally.count(replaced_characters, place)
        fields = {name: storable(text) for name, text in fields.items()}
        extra = {storable(name): storable(text) for name, text in extra.items()}
    return Row(place, fields, extra, was_mended)


def _text_of(field: str, value: object) -> str:
    if isinstance(value, list | dict) and field in _NEVER_NESTED:
        raise RowError(
            _(
                "Its {field} is a list or an object, where text is needed. If it is a "
                "conversation, read it with --map messages=COLUMN.",
                field=field,
            )
        )
    return as_text(value)


def _is_storable(text: str) -> bool:
    """Much quicker than searching with a pattern."""
    try:
        return b"\0" not in text.encode()
    except UnicodeEncodeError:
        return False


def replaced_characters(count: int, first: str) -> str:
    return ngettext(
        "{n} row held NUL or a lone surrogate, which became U+FFFD ({first}).",
        "{n} rows held NUL or lone surrogates, which became U+FFFD (first: {first}).",
        count,
        first=first,
    )


def of_retired_items(count: int, first: str) -> str:
    return ngettext(
        "{n} row is about a retired item, and was left out ({first}).",
        "{n} rows are about retired items, and were left out (first: {first}).",
        count,
        first=first,
    )
