"""What an import tells its user: counts, warnings, and the rows that it could not take."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from db.errors import UserError
from db.i18n import _, ngettext

PROBLEMS_SHOWN = 20
PROBLEMS_KEPT = 100_000

# Words a warning, given how many rows it concerns and where the first of them is.
Wording = Callable[[int, str], str]


def row_warning(singular: str, plural: str) -> Wording:
    """A warning with the fields `{n}` and `{first}`. It is translated when it is worded."""
    return lambda count, first: ngettext(singular, plural, count, first=first)


class Place(NamedTuple):
    file: str
    number: int
    is_line: bool = True  # else a row of a sheet or of a list

    def __str__(self) -> str:
        if self.is_line:
            return _("{file}, line {number}", file=self.file, number=self.number)
        return _("{file}, row {number}", file=self.file, number=self.number)


class RowError(UserError):
    """The cause that makes one row bad. Whoever catches it knows the place."""


@dataclass(frozen=True)
class RowProblem:
    file: str
    line: int
    cause: str


@dataclass(frozen=True)
class ImportResult:
    added: int
    unchanged: int
    skipped: int
    warnings: list[str]
    problems: list[RowProblem]  # the first of the bad rows that were skipped
    dry_run: bool
    levels: dict[str, int]  # how many of the rows read give each level


class BadRowsError(UserError):
    def __init__(self, message: str, problems: list[RowProblem], count: int) -> None:
        super().__init__(message)
        self.problems = problems
        self.count = count


@dataclass
class ImportTally:
    """The running account of one import."""

    added: int = 0
    unchanged: int = 0
    left_out: int = 0  # sound rows that hold nothing to store
    bad: int = 0
    levels: dict[str, int] = field(default_factory=dict)
    new_readings: list[str] = field(default_factory=list)  # how the first release read otherwise
    _problems: list[tuple[Place, str]] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _counts: Counter[Wording] = field(default_factory=Counter)
    _first: dict[Wording, Place] = field(default_factory=dict)

    def refuse(self, place: Place, cause: object) -> None:
        if self._problems and self._problems[-1] == (place, str(cause)):
            return  # a wide row is read once for each of its models or people
        self.bad += 1
        if len(self._problems) < PROBLEMS_KEPT:
            self._problems.append((place, str(cause)))

    def warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.append(message)

    def read_anew(self, change: str) -> None:
        if change not in self.new_readings:
            self.new_readings.append(change)

    def count(self, wording: Wording, place: Place) -> None:
        """One more row for a warning that counts rows."""
        self._counts[wording] += 1
        self._first.setdefault(wording, place)

    def leave_out(self, wording: Wording, place: Place) -> None:
        """One more sound row that holds nothing to store, for the reason in this warning."""
        self.left_out += 1
        self.count(wording, place)

    def result(self, *, skip_invalid: bool, dry_run: bool) -> ImportResult:
        """Raises if there were bad rows, unless they are to be skipped."""
        found = sorted(self._problems)
        problems = [RowProblem(place.file, place.number, cause) for place, cause in found]
        lines = [f"{place}: {cause}" for place, cause in found[:PROBLEMS_SHOWN]]
        if self.bad and not skip_invalid:
            raise BadRowsError(self._refusal(lines), problems, self.bad)
        warnings = self._warnings + [
            wording(count, str(self._first[wording])) for wording, count in self._counts.items()
        ]
        if self.bad:
            skipped = ngettext("{n} bad row was skipped:", "{n} bad rows were skipped:", self.bad)
            warnings.append(self._listed(skipped, lines))
        skipped_rows = self.bad + self.left_out
        return ImportResult(
            self.added, self.unchanged, skipped_rows, warnings, problems, dry_run, self.levels
        )

    def _refusal(self, lines: list[str]) -> str:
        heading = ngettext(
            "Nothing was stored, because {n} row is bad. Correct it, or choose to leave out bad "
            "rows. (Command line: --skip-invalid.)",
            "Nothing was stored, because {n} rows are bad. Correct them, or choose to leave out "
            "bad rows. (Command line: --skip-invalid.)",
            self.bad,
        )
        return self._listed(heading, lines)

    def _listed(self, heading: str, lines: list[str]) -> str:
        if more := self.bad - len(lines):
            lines = [*lines, ngettext("And {n} more.", "And {n} more.", more)]
        return "\n  ".join([heading, *lines])


def not_one_of(field: str, text: str, values: Iterable[str]) -> RowError:
    return RowError(
        _(
            "Its {field} is “{text}”. Use one of: {values}.",
            field=field,
            text=brief(text),
            values=", ".join(values),
        )
    )


def brief(text: str, length: int = 60) -> str:
    """Users' text, short enough to quote in a message."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[:length] + "…"
