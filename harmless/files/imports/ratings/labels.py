"""Reading rows of labels into each person's sequence of labels on each item."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from annotate.data.labels import LabelStatus
from annotate.queue.submit import MAX_NOTE_LENGTH
from annotate.study.names import checked_name
from annotate.study.rubric import fold
from db.errors import UserError
from db.i18n import _
from db.tables.labelling import BatchKind, Purpose
from harmless.files.imports.columns import is_missing, spelling
from harmless.files.imports.ratings.levels import Ratings
from harmless.files.imports.ratings.workbook_codes import WorkbookCode
from harmless.files.imports.rows import Row
from harmless.files.problems import ImportTally, Place, RowError, brief, not_one_of, row_warning

_empty_levels = row_warning(
    "{n} row has an empty level, and was left out ({first}).",
    "{n} rows have an empty level, and were left out (first: {first}).",
)
not_counting = row_warning(
    "{n} label was left out, because the file says that it does not count ({first}).",
    "{n} labels were left out, because the file says that they do not count (first: {first}).",
)


class LabelRow(NamedTuple):
    place: Place
    level: int
    tags: tuple[str, ...] | None  # none where the file does not say
    note: str | None
    batch_kind: BatchKind | None
    labelled_at: datetime | None
    is_current: bool | None
    handout: WorkbookCode | None  # for a row of a blind workbook
    is_check: bool


class LabelKey(NamedTuple):
    item_id: int
    name_key: str
    purpose: Purpose


class LabelRows:
    def __init__(self, ratings: Ratings, tally: ImportTally) -> None:
        self.names: dict[str, str] = {}  # as first written, by folded name
        self.sequences: dict[LabelKey, list[LabelRow]] = {}  # the one that is to count is last
        self.handouts: dict[str, WorkbookCode] = {}  # by workbook code
        self._ratings, self._tally = ratings, tally
        self._name_keys: dict[str, str] = {}

    def read(self, rows: Iterable[tuple[Row, int]]) -> None:
        for row, item_id in rows:
            try:
                self._add(row, item_id)
            except UserError as error:
                self._tally.refuse(row.place, error)
        for subject, sequence in list(self.sequences.items()):
            if len(sequence) > 1:
                sequence.sort(key=lambda each: (bool(each.is_current), each.labelled_at))
            if sequence[-1].is_current is False:
                for each in self.sequences.pop(subject):
                    self._tally.leave_out(not_counting, each.place)

    def _add(self, row: Row, item_id: int) -> None:
        get = row.fields.get
        status = _status(get("label_status", ""))
        if status not in (None, LabelStatus.CURRENT, LabelStatus.CORRECTED):
            return self._tally.leave_out(not_counting, row.place)
        level = self._ratings.level(row)
        if level is None:
            raise self._ratings.unknown_level(get("level", ""))
        tags, note, kind = get("tags"), get("note"), _batch_kind(get("batch_kind", ""))
        if note and len(note) > MAX_NOTE_LENGTH:
            raise RowError(
                _("Its note has more than {limit} characters. Shorten it.", limit=MAX_NOTE_LENGTH)
            )
        is_pilot = kind == BatchKind.PILOT
        is_current = None if status is None else status == LabelStatus.CURRENT
        if status is None and not is_pilot and fold(get("counts", "")) == "false":
            is_current = False
        label = LabelRow(
            row.place,
            level,
            None if tags is None else self._ratings.tags(tags),
            note,
            kind,
            _time(get("labelled_at", "")),
            is_current,
            self.handouts.get(get("workbook_code", "")),
            _is_check(get("is_check", "")),
        )
        purpose = Purpose.PILOT if is_pilot else Purpose.STUDY
        purpose = label.handout.purpose if label.handout else purpose
        subject = LabelKey(item_id, self._name_key(get("annotator", "")), purpose)
        return self._append(self.sequences.setdefault(subject, []), label, subject)

    def _append(self, sequence: list[LabelRow], label: LabelRow, subject: LabelKey) -> None:
        for earlier in sequence:
            times = (earlier.labelled_at, label.labelled_at)
            is_stated = False in (earlier.is_current, label.is_current)
            if None not in times and (times[0] != times[1] or is_stated):
                continue
            if _content(earlier) == _content(label):
                self._tally.unchanged += 1
                return
            raise RowError(
                _(
                    "{name} has a different label for this item at {place}. Keep one, or put "
                    "them in order with a labelled_at column.",
                    name=self.names[subject.name_key],
                    place=earlier.place,
                )
            )
        sequence.append(label)

    def _name_key(self, text: str) -> str:
        if (key := self._name_keys.get(text)) is None:
            if not text.strip():
                raise RowError(_("It has no annotator. Give the name of who made the label."))
            name = checked_name(text)
            key = self._name_keys[text] = fold(name)
            self.names.setdefault(key, name)
        return key


def having_levels(
    rows: Iterable[Row], tally: ImportTally, is_level: Callable[[str], bool]
) -> Iterator[Row]:
    """An empty or missing level is no label, whatever else its row holds."""
    for row in rows:
        if not is_missing(row.fields.get("level", ""), is_level):
            yield row
        else:
            tally.leave_out(_empty_levels, row.place)


def _content(label: LabelRow) -> tuple[int, tuple[str, ...], str]:
    return label.level, label.tags or (), label.note or ""


@lru_cache(maxsize=64)
def _status(text: str) -> LabelStatus | None:
    try:
        return LabelStatus(spelling(text)) if text.strip() else None
    except ValueError as error:
        raise not_one_of("label_status", text, LabelStatus) from error


@lru_cache(maxsize=64)
def _batch_kind(text: str) -> BatchKind | None:
    try:
        return BatchKind(spelling(text).replace("_", "-")) if text.strip() else None
    except ValueError as error:
        raise not_one_of("batch_kind", text, BatchKind) from error


def _is_check(text: str) -> bool:
    if (word := fold(text)) not in ("", "true", "false", "1", "0"):
        raise not_one_of("is_check", text, ("true", "false"))
    return word in ("true", "1")


def _time(text: str) -> datetime | None:
    """A time without an offset is taken as UTC, so that every machine reads a file alike."""
    if not text.strip():
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise RowError(
            _(
                "Its labelled_at is “{text}”. Write it like 2025-03-01T00:30:00+08:00, or choose "
                "no column for “labelled_at”. (Command line: --map labelled_at= with nothing after "
                "it.)",
                text=brief(text),
            )
        ) from error
