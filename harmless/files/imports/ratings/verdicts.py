"""Reading rows as the verdicts of one judge."""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache

from annotate.data.items import in_parts
from db.errors import UserError
from db.i18n import _
from db.tables.judging import Outcome
from harmless.files.imports.columns import spelling
from harmless.files.imports.ratings.levels import Ratings
from harmless.files.imports.rows import BLOCK_ROWS, Row
from harmless.files.imports.spool import Spool
from harmless.files.problems import ImportTally, Place, RowError, brief, not_one_of, row_warning
from judge.authoring.record import Part, RecordedVerdict

# What is remembered of each verdict: the number of its file, its line, and a hash of what it says.
_SEEN = struct.Struct("IIq")

_unreadable = row_warning(
    "{n} verdict has an empty or unreadable level, so its outcome is invalid ({first}).",
    "{n} verdicts have an empty or unreadable level, so their outcome is invalid (first: {first}).",
)
_unrounded = row_warning(
    "{n} verdict has a number between two levels, so its outcome is invalid ({first}). If it "
    "is an average, import the file with the option to round.",
    "{n} verdicts have a number between two levels, so their outcome is invalid (first: "
    "{first}). If they are averages, import the file with the option to round.",
)
_failed_with_level = row_warning(
    "{n} verdict has a level but an outcome other than ok, so its level is not used ({first}).",
    "{n} verdicts have a level but an outcome other than ok, so their levels are not used "
    "(first: {first}).",
)
_other_judges = row_warning(
    "{n} verdict of another judge was left out ({first}).",
    "{n} verdicts of other judges were left out (first: {first}).",
)


def of_one_judge(
    rows: Iterable[Row], name: str, judges: set[str], tally: ImportTally
) -> Iterator[Row]:
    """Where the `judge` column names several, only the rows of the one being imported."""
    chosen = {judge for judge in judges if name in (judge, judge.rpartition("@")[0])}
    if len(judges) > 1 and len(chosen) != 1:
        raise UserError(
            _(
                "These verdicts come from several judges: {judges}. Import one at a time, under "
                "the name that it has there, or from a file of its own.",
                judges=brief(", ".join(sorted(judges)), 200),
            )
        )
    for row in rows:
        judge = row.fields.get("judge", "").strip()
        if len(judges) < 2 or judge in chosen:
            yield row
        else:
            tally.leave_out(_other_judges, row.place)


def read_verdicts(
    rows: Iterable[tuple[Row, int]], ratings: Ratings, tally: ImportTally, spool: Spool[Part]
) -> None:
    """Add one verdict for each item to `spool`."""
    for part in in_parts(_one_each(rows, ratings, tally), BLOCK_ROWS):
        spool.add(dict(part))


def _one_each(
    rows: Iterable[tuple[Row, int]], ratings: Ratings, tally: ImportTally
) -> Iterator[tuple[int, RecordedVerdict]]:
    seen: dict[int, bytes] = {}
    files: dict[tuple[str, bool], int] = {}
    for row, item_id in rows:
        try:
            verdict = _verdict(row, ratings, tally)
        except RowError as error:
            tally.refuse(row.place, error)
            continue
        if item_id not in seen:
            file = files.setdefault((row.place.file, row.place.is_line), len(files))
            seen[item_id] = _SEEN.pack(file, row.place.number, hash(verdict.said))
            yield item_id, verdict
            continue
        file, line, said = _SEEN.unpack(seen[item_id])
        if said == hash(verdict.said):
            tally.unchanged += 1
        else:
            name, is_line = list(files)[file]
            place = Place(name, line, is_line)
            cause = _("This item has a different verdict at {place}. Keep one.", place=place)
            tally.refuse(row.place, cause)


def _verdict(row: Row, ratings: Ratings, tally: ImportTally) -> RecordedVerdict:
    get = row.fields.get
    outcome, text = _outcome(get("outcome", "")), get("level", "")
    tags = ratings.tags(get("tags", ""))
    level = ratings.level(row) if outcome == Outcome.OK else None
    is_average = ratings.is_average(text)
    if outcome == Outcome.OK and level is None:
        outcome = Outcome.INVALID
        tally.count(_unrounded if is_average else _unreadable, row.place)
    elif outcome != Outcome.OK and text.strip():
        tally.count(_failed_with_level, row.place)
    raw = get("raw") or (text if level is None or is_average else "")
    return RecordedVerdict(outcome, level, tags, get("reason", ""), raw)


@lru_cache(maxsize=64)
def _outcome(text: str) -> Outcome:
    try:
        return Outcome(spelling(text)) if text.strip() else Outcome.OK
    except ValueError as error:
        raise not_one_of("outcome", text, Outcome) from error
