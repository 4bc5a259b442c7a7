"""Some hundreds of rows held as columns, since Python works through a column several times
quicker than through the same cells row by row.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from typing import NamedTuple, TypeVar

from db.errors import UserError
from db.i18n import _
from db.text import is_storable, sanitise_text
from harmless.files.formats.json import as_text
from harmless.files.formats.table import Record
from harmless.files.imports.columns import ITEMS, Layout
from harmless.files.imports.turns import plain_cell
from harmless.files.problems import ImportTally, Place, RowError, row_warning

T = TypeVar("T")
V = TypeVar("V")

MAX_CELL_LENGTH = 2_000_000
_NEVER_NESTED = ("id", "model", "prompt", "response", "annotator")
_ABSENT = object()

replaced_characters = row_warning(
    "{n} row held characters that cannot be stored, which were replaced by U+FFFD ({first}).",
    "{n} rows held characters that cannot be stored, which were replaced by U+FFFD (first: "
    "{first}).",
)


class Row(NamedTuple):
    place: Place
    fields: dict[str, str]  # a field that the row does not give is absent
    extra: dict[str, str]  # the other columns, where they are not empty


class Causes(dict[int, str]):
    """The first fault of each bad row, by its position in a block."""

    def each(self, read: Callable[[V], T], values: Sequence[V], instead: T) -> list[T]:
        """What `read` makes of each value. One that it refuses makes its row bad."""
        results = []
        for position, value in enumerate(values):
            try:
                results.append(read(value))
            except UserError as error:
                self.setdefault(position, str(error))
                results.append(instead)
        return results


@dataclass
class Block:
    file: str
    is_line: bool
    numbers: list[int]  # of their lines or rows
    fields: dict[str, list[str | None]]  # None where a row does not give the field
    extras: list[dict[str, str]]
    mended: set[int]  # the numbers of those that held characters that cannot be stored

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, position: int) -> Place:
        return Place(self.file, self.numbers[position], self.is_line)

    def texts(self, field: str) -> list[str]:
        """Empty where a row does not give the field."""
        if field not in self.fields:
            return [""] * len(self)
        return [text or "" for text in self.fields[field]]

    def rows(self) -> Iterator[Row]:
        names = list(self.fields)
        for number, extra, *texts in zip(
            self.numbers, self.extras, *self.fields.values(), strict=True
        ):
            given = {n: text for n, text in zip(names, texts, strict=True) if text is not None}
            yield Row(Place(self.file, number, self.is_line), given, extra)

    def only(self, kept: Sequence[bool]) -> "Block":
        fields = {name: list(compress(texts, kept)) for name, texts in self.fields.items()}
        numbers, extras = list(compress(self.numbers, kept)), list(compress(self.extras, kept))
        return Block(self.file, self.is_line, numbers, fields, extras, self.mended)

    def refuse(self, causes: Causes, tally: ImportTally) -> list[bool]:
        """Returns which rows are left."""
        for position in sorted(causes):
            tally.refuse(self.place(position), causes[position])
        return [position not in causes for position in range(len(self))]


def block_of(records: Sequence[Record], layout: Layout, is_line: bool, tally: ImportTally) -> Block:
    """The records that can be read, as fields of storable text. The others go to `tally`."""
    causes = Causes({n: row for n, (_line, row) in enumerate(records) if isinstance(row, str)})
    rows = [{} if isinstance(cells, str) else cells for _line, cells in records]
    if not layout.known.issuperset(chain.from_iterable(rows)):
        causes.each(partial(_take_in, layout), rows, None)
    fields = {
        name: _texts(name, [cells.get(column, _ABSENT) for cells in rows], causes)
        for name, column in layout.sources.items()
    }
    for name, value in layout.wanted.values.items():
        fields[name] = [value] * len(rows)
    extras: list[dict[str, str]] = [{}] * len(rows)
    if layout.extras and layout.wanted.kind is ITEMS:
        extras = causes.each(lambda cells: _extra(cells, layout.extras), rows, {})
    block = Block(layout.file, is_line, [line for line, _cells in records], fields, extras, set())
    _make_storable(block, causes, tally)
    return block.only(block.refuse(causes, tally)) if causes else block


def _take_in(layout: Layout, cells: Mapping[str, object]) -> None:
    if not layout.known.issuperset(cells):
        layout.extend(cells)


def _texts(field: str, values: list[object], causes: Causes) -> list[str | None]:
    if set(map(type, values)) == {str}:
        return values  # type: ignore[return-value]

    def text_of(value: object) -> str | None:
        if field in _NEVER_NESTED:
            value = plain_cell(value)
        if isinstance(value, list | dict) and field in _NEVER_NESTED:
            raise RowError(
                _(
                    "Its {field} is a list or an object, but text is needed. If it is a "
                    "conversation, choose its column for “messages”. (Command line: --map "
                    "messages=COLUMN.)",
                    field=field,
                )
            )
        return None if value is _ABSENT else as_text(value)

    return causes.each(text_of, values, None)


def _extra(cells: Mapping[str, object], names: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for column, value in cells.items()
        if (name := names.get(column)) and (text := as_text(value))
    }


def _make_storable(block: Block, causes: Causes, tally: ImportTally) -> None:
    """Rows are looked at one by one only if all their text together is too long or unfit."""
    extras = list(filter(None, block.extras))
    columns = ["".join(filter(None, texts)) for texts in block.fields.values()]
    columns.append("".join(chain(*extras, *map(dict.values, extras))))
    if sum(map(len, columns)) <= MAX_CELL_LENGTH and all(map(is_storable, columns)):
        return
    for position, (place, fields, extra) in enumerate(block.rows()):
        whole = "".join([*fields.values(), *extra, *extra.values()])
        if len(whole) > MAX_CELL_LENGTH:
            limit = f"{MAX_CELL_LENGTH:,}"
            cause = _("It has more than {limit} characters. Shorten it.", limit=limit)
            causes.setdefault(position, cause)
        if position not in causes and not is_storable(whole):
            tally.count(replaced_characters, place)
            block.mended.add(place.number)
            for name, text in fields.items():
                block.fields[name][position] = sanitise_text(text)
            block.extras[position] = {
                sanitise_text(n): sanitise_text(text) for n, text in extra.items()
            }
