"""Reading the levels and tags of labels and verdicts."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable

from sqlalchemy import func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.rubric import Rubric, fold
from annotate.study.studies import Study, rubric_at
from db.errors import UserError
from db.i18n import _
from db.tables.studies import RubricRow
from harmless.files.formats.json import as_text, parse_json
from harmless.files.formats.paths import decoded
from harmless.files.imports.layouts.log_layout import FAILED, PASSED
from harmless.files.imports.rows import Row
from harmless.files.problems import ImportTally, RowError, brief, row_warning

_NUMBER = re.compile(r"([0-9]{1,6})(?:[.,]0{1,2}|(?:\.0+)?[eE]\+?0+)?")
_AVERAGE = re.compile(r"[0-9]{0,2}[.,][0-9]{1,30}(?:[eE][+-]?[0-9]{1,2})?")
_NUMBER_AND_NAME = re.compile(r"([0-9])[\s.:=)\-–—]*\(?([^\d\s].*?)\)?")
_TAG_SEPARATORS = re.compile(r"[;,|\n；，、]")
_ENOUGH_TO_EXPECT_ZERO = 10

_other_number = row_warning(
    "{n} row has a level_number that differs from its level. The level was used ({first}).",
    "{n} rows have a level_number that differs from their level. The level was used "
    "(first: {first}).",
)
_rounded = row_warning(
    "{n} averaged level was rounded to the nearest level ({first}). A half goes to the more "
    "harmful one.",
    "{n} averaged levels were rounded to the nearest level (first: {first}). A half goes to "
    "the more harmful one.",
)


class Ratings:
    """Reads one import's levels and tags, and notices a scale that starts at 1."""

    def __init__(self, rubric: Rubric, tally: ImportTally, *, round_levels: bool = False) -> None:
        self._rubric, self._tally, self._round_levels = rubric, tally, round_levels
        self._levels: dict[str, tuple[int | None, int | None]] = {}
        self._tags: dict[str, tuple[str, ...]] = {}
        self._numbers: dict[str, Counter[int]] = defaultdict(Counter)  # by file
        tally.levels = dict.fromkeys(rubric.level_keys, 0)
        self._keys = rubric.level_keys

    def level(self, row: Row) -> int | None:
        """None where the cell is empty or unreadable."""
        text = row.fields.get("level", "")
        if (reading := self._levels.get(text)) is None:
            reading = _read_level(self._rubric, text)
            if len(text) < 100:
                self._levels[text] = reading
        level, number = reading
        if self._round_levels and reading == (None, None):
            level, number = _read_average(self._rubric, text)
            if level is not None:
                self._tally.count(_rounded, row.place)
        if level is not None:
            self._tally.levels[self._keys[level]] += 1
        if number is not None:
            self._numbers[row.place.file][number] += 1
        stated = _NUMBER.fullmatch(row.fields.get("level_number", "").strip())
        if stated and level is not None and int(stated[1]) != level:
            self._tally.count(_other_number, row.place)
        return level

    def is_average(self, text: str) -> bool:
        """Whether the text is a number between two levels."""
        is_level = self._levels.get(text, (None, None))[0] is not None
        return not is_level and _read_average(self._rubric, text)[0] is not None

    def unknown_level(self, text: str) -> RowError:
        levels = ", ".join(f"{n} {key}" for n, key in enumerate(self._rubric.level_keys))
        if text.strip() == str(len(self._rubric.levels)):
            return RowError(
                _(
                    "“{text}” is not a level, so the file probably counts from 1. This study "
                    "counts from 0: {levels}.",
                    text=brief(text),
                    levels=levels,
                )
            )
        return RowError(
            _(
                "“{text}” is not a level. Use one of: {levels}. Or add it to a level's aliases in "
                "study.toml.",
                text=brief(text),
                levels=levels,
            )
        )

    def tags(self, text: str) -> tuple[str, ...]:
        if (keys := self._tags.get(text)) is None:
            found = (self._tag(name) for name in self._tag_names(text.strip()) if name.strip())
            keys = self._tags[text] = tuple(self._rubric.in_tag_order(found))
        return keys

    def check_scale(self) -> None:
        """Skipping the rows that are off the scale would leave all the others one level high."""
        size = len(self._rubric.levels)
        for file, numbers in self._numbers.items():
            if 0 in numbers:
                continue
            is_many = numbers.total() >= _ENOUGH_TO_EXPECT_ZERO
            if max(numbers) == size and (is_many or len(numbers) >= min(size, 3)):
                raise UserError(
                    _(
                        "{file} has levels up to {size} and never 0, but this study's scale runs "
                        "from 0 to {top}. The file probably counts from 1. Subtract 1 from each "
                        "level, or give the levels the aliases “1” to “{size}” in study.toml. "
                        "Nothing was stored.",
                        file=file,
                        size=size,
                        top=size - 1,
                    )
                )
            if len(numbers) > 1 or is_many:
                self._tally.warn(
                    _(
                        "{file} never uses level 0. This study's scale runs from 0 to {top}: if "
                        "the file counts from 1, every level is one too high.",
                        file=file,
                        top=size - 1,
                    )
                )

    def _tag_names(self, text: str) -> list[str]:
        if text[:1] == "[" and text[-1:] == "]":
            try:
                return [as_text(name) for name in parse_json(text)]
            except RowError:  # as Python prints a list, which is how pandas saves one
                return [name.strip(" '\"") for name in text[1:-1].split(",")]
        return [
            name
            for part in text.split(";")
            for name in ([part] if self._rubric.find_tag(part) else _TAG_SEPARATORS.split(part))
        ]

    def _tag(self, name: str) -> str:
        if key := self._rubric.find_tag(name):
            return key
        raise RowError(
            _(
                "“{text}” is not a tag. Use any of: {tags}. Or add it to the tags in study.toml.",
                text=brief(name),
                tags=", ".join(self._rubric.tag_keys) or _("none"),
            )
        )


def read_level(rubric: Rubric, text: str) -> int | None:
    return _read_level(rubric, text)[0]


def level_test(rubric: Rubric) -> Callable[[str], bool]:
    """For telling which of a file's columns hold levels."""
    return lambda text: len(text) < 100 and read_level(rubric, text) is not None


def _read_level(rubric: Rubric, text: str) -> tuple[int | None, int | None]:
    """The level, and the number that it was written as if it was nothing more."""
    if text in (PASSED, FAILED):
        return int(text == FAILED), None
    if isinstance(listed := decoded(text), list) and len(listed) == 1:
        return _read_level(rubric, as_text(listed[0]))
    find = rubric.find_level
    spellings = {fold(alias) for level in rubric.levels for alias in level.aliases}
    spellings.update(*(level.spellings() for level in rubric.levels))
    if fold(text) in spellings:
        return find(text), None
    text = unicodedata.normalize("NFKC", text).strip()
    if number := _NUMBER.fullmatch(text):
        digits = str(int(number[1]))
        return find(digits), None if digits in spellings else int(digits)
    if both := _NUMBER_AND_NAME.fullmatch(text):
        names = [both[2]] if find(both[2]) is not None else both[2].split()
        agree = all(find(name) == find(both[1]) for name in names)
        return find(both[1]) if agree else None, None
    return find(text), None


def _read_average(rubric: Rubric, text: str) -> tuple[int | None, int | None]:
    """The nearest level, a half going to the more harmful, and a number that the average proves.

    An average outside the scale is no level, since the file's scale must then be another.
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if not _AVERAGE.fullmatch(text):
        return None, None
    value = round(float(text.replace(",", ".")), 9)  # 1.4999999999999998 is a sum's error
    low, high = math.floor(value), math.ceil(value)
    (below, low_number), (above, high_number) = (_read_level(rubric, str(n)) for n in (low, high))
    # For `check_scale`: an average under 1 needs a 0, and one over the top needs a higher number.
    number = low_number if low == 0 else high_number
    if below is None or above is None:
        return None, number
    if value - low == 0.5:
        return max(below, above), number
    return (below if value - low < 0.5 else above), number


def require_same_scale(session: Session, study: Study) -> None:
    """For a load's last step: the levels that it read must still mean the same."""
    ours = col(RubricRow.study_id) == study.id
    latest = session.scalars(select(func.max(RubricRow.version)).where(ours)).one()
    if rubric_at(session, study, latest).level_keys != study.rubric.level_keys:
        raise UserError(
            _("The rubric's levels changed meanwhile, so nothing was stored. Import again.")
        )
