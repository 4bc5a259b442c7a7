"""Reading rows as the verdicts of one judge."""

from collections.abc import Iterable, Iterator

from db.errors import UserError
from db.tables.judging import Outcome
from db.wording import _, ngettext
from harmless.files.fields import spelling
from harmless.files.ratings import Ratings
from harmless.files.report import Place, RowError, Tally, brief
from harmless.files.rows import Row
from judge.recorded import RecordedVerdict


def of_one_judge(rows: Iterable[Row], name: str, judges: set[str], tally: Tally) -> Iterator[Row]:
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
            tally.left_out += 1
            tally.count(_other_judges, row.place)


def read_verdicts(
    rows: Iterable[tuple[Row, int]], ratings: Ratings, tally: Tally
) -> dict[int, RecordedVerdict]:
    """By item id."""
    verdicts: dict[int, RecordedVerdict] = {}
    places: dict[int, Place] = {}
    for row, item_id in rows:
        try:
            verdict = _verdict(row, ratings, tally)
        except RowError as error:
            tally.refuse(row.place, error)
            continue
        if item_id not in verdicts:
            verdicts[item_id], places[item_id] = verdict, row.place
        elif verdict == verdicts[item_id]:
            tally.unchanged += 1
        else:
            cause = _(
                "This item has a different verdict at {place}. Keep one.", place=places[item_id]
            )
            tally.refuse(row.place, cause)
    return verdicts


def _verdict(row: Row, ratings: Ratings, tally: Tally) -> RecordedVerdict:
    get = row.fields.get
    outcome, text = _outcome(get("outcome", "")), get("level", "")
    tags = ratings.tags(get("tags", ""))
    level = ratings.level(row) if outcome == Outcome.OK else None
    if outcome == Outcome.OK and level is None:
        outcome = Outcome.INVALID
        tally.count(_unreadable, row.place)
    elif outcome != Outcome.OK and text.strip():
        tally.count(_failed_with_level, row.place)
    raw = get("raw") or (text if level is None else "")
    return RecordedVerdict(outcome, level, frozenset(tags), get("reason", ""), raw)


def _outcome(text: str) -> Outcome:
    try:
        return Outcome(spelling(text)) if text.strip() else Outcome.OK
    except ValueError as error:
        raise RowError(
            _(
                "Its {field} is “{text}”. Use one of: {values}.",
                field="outcome",
                text=brief(text),
                values=", ".join(Outcome),
            )
        ) from error


def _unreadable(count: int, first: str) -> str:
    return ngettext(
        "{n} verdict has an empty or unreadable level, so its outcome is invalid ({first}).",
        "{n} verdicts have an empty or unreadable level, so their outcome is invalid "
        "(first: {first}).",
        count,
        first=first,
    )


def _failed_with_level(count: int, first: str) -> str:
    return ngettext(
        "{n} verdict has a level but an outcome other than ok, so its level is not used ({first}).",
        "{n} verdicts have a level but an outcome other than ok, so their levels are not used "
        "(first: {first}).",
        count,
        first=first,
    )


def _other_judges(count: int, first: str) -> str:
    return ngettext(
        "{n} verdict of another judge was left out ({first}).",
        "{n} verdicts of other judges were left out (first: {first}).",
        count,
        first=first,
    )
