"""Measuring a zipped workbook before it is read.

The reader holds each sheet as a full rectangle, so one stray cell can cost gigabytes. The size
that a sheet states may be absent or wrong, so the cells themselves are measured.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import IO

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.limits import MAX_UNPACKED_BYTES, require_unpacked_size

MAX_FILLED_CELLS = 4_000_000  # of all sheets; each takes about 160 bytes
# Of all sheets' used rectangles, in which an empty cell takes about 40 bytes.
MAX_CELLS = 50_000_000
MAX_SPARSE_CELLS = 12_000_000
SPARSE = 100  # cells for each one that is filled

_LONGEST_TAG = 2**20
_XLSX_TAG = re.compile(
    rb"<(?:\w{1,20}:)?(?:(row)|c)(?=[\s/>])"
    rb"""(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,9})([0-9]{0,18}))?[^<>]*+(?:(?<!/)(>)(?!</)|>)"""
)
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_ODS_REPEATS = re.compile(rb"""-repeated\s*=\s*["']([0-9]{1,18})""")


@dataclass
class _Extent:
    """Of one sheet's filled cells."""

    rows: int = 0
    columns: int = 0
    filled: int = 0

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def corner(self) -> str:
        from xlsxwriter.utility import xl_col_to_name  # here, as only a refusal needs it

        return f"{xl_col_to_name(self.columns - 1)}{self.rows}"

    def add(self, row: int, column: int, filled: int = 1) -> None:
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)
        self.filled += filled


def require_small_workbook(file: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        require_unpacked_size(file, size, MAX_UNPACKED_BYTES)
        sheets: list[_Extent] = []
        for entry in archive.infolist():  # a sheet's part may have any name
            with archive.open(entry) as part:
                sheets += _ods(part) if entry.filename == "content.xml" else [_xlsx(part)]
    filled = sum(sheet.filled for sheet in sheets)
    if filled > MAX_FILLED_CELLS:
        raise UserError(
            _(
                "{file} has more than {limit} filled cells. Save it as CSV UTF-8.",
                file=file,
                limit=f"{MAX_FILLED_CELLS:,}",
            )
        )
    if sum(each.cells for each in sheets) > min(max(filled * SPARSE, MAX_SPARSE_CELLS), MAX_CELLS):
        raise UserError(
            _(
                "A sheet of {file} reaches to cell {cell}, which is too large. Delete its "
                "unused rows and columns, or save it as CSV UTF-8.",
                file=file,
                cell=max(sheets, key=lambda sheet: sheet.cells).corner,
            )
        )


def _xlsx(part: IO[bytes]) -> _Extent:
    """A row or a cell that does not state its place follows the one before it."""
    extent, row, column = _Extent(), 0, 0
    for xml in _whole_tags(part):
        for is_row, letters, digits, has_content in _XLSX_TAG.findall(xml):
            if is_row:
                row, column = int(digits) if digits else row + 1, 0
                continue
            column = _column_number(letters) if letters else column + 1
            if has_content:
                extent.add(int(digits) if digits else row, column)
        if extent.filled > MAX_FILLED_CELLS:
            break
    return extent


def _ods(part: IO[bytes]) -> list[_Extent]:
    """A row or a cell may stand for many that are alike."""
    sheets, row, height, column = [_Extent()], 0, 1, 0
    for xml in _whole_tags(part):
        for name, attributes in _ODS_TAG.findall(xml):
            times = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if name == b"table":
                sheets.append(_Extent())
                row = 0
            elif name == b"table-row":
                row, height, column = row + times, times, 0
            else:
                column += times
                if b"value" in attributes:
                    sheets[-1].add(row, column, times * height)
    return sheets


def _whole_tags(part: IO[bytes]) -> Iterator[bytes]:
    """The part in pieces, none of which ends inside a tag."""
    rest = b""
    while piece := part.read(_LONGEST_TAG):
        whole, end, rest = (rest[-_LONGEST_TAG:] + piece).rpartition(b">")
        yield whole + end


@lru_cache(maxsize=4096)
def _column_number(letters: bytes) -> int:
    digits = enumerate(letters.upper()[::-1])
    return sum((letter - ord("A") + 1) * 26**power for power, letter in digits)
