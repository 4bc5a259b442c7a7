"""How much a file may hold. Each limit is checked before the work that it guards."""

from collections.abc import Iterator
from typing import IO

from db.errors import UserError
from db.i18n import _

MAX_FILE_BYTES = 20_000 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20  # of what has to be held whole: a workbook or an archive
MAX_LINE_LENGTH = 50_000_000
MAX_COLUMNS = 2000
MAX_JSON_DEPTH = 100


def require_size(file: str, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            _(
                "{file} is larger than {limit} MB. Divide it, or use CSV or JSON, which may be "
                "larger than a workbook or an archive.",
                file=file,
                limit=f"{limit // 2**20:,}",
            )
        )


def require_unpacked_size(file: str, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            _(
                "{file} unpacks to more than {limit} MB. Save it as CSV UTF-8.",
                file=file,
                limit=limit // 2**20,
            )
        )


def require_few_columns(file: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise UserError(
            _(
                "{file} has more than {limit} columns. Delete those that are not needed.",
                file=file,
                limit=f"{MAX_COLUMNS:,}",
            )
        )


def bounded_lines(file: str, text: IO[str], limit: int) -> Iterator[str]:
    """A file with no line ends must not be read into memory to find that out."""
    number = 0
    while line := text.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise UserError(
                _(
                    "{file}, line {line}, has more than {limit} characters. Give each record a "
                    "line of its own.",
                    file=file,
                    line=number,
                    limit=f"{limit:,}",
                )
            )
        yield line


def is_too_deep(value: object) -> bool:
    level = [value]
    for _depth in range(MAX_JSON_DEPTH + 1):
        nests = [each for each in level if isinstance(each, list | dict)]
        if not nests:
            return False
        level = [x for each in nests for x in (each.values() if isinstance(each, dict) else each)]
    return True
