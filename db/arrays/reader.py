"""Reading a large table as arrays, and afterwards only the rows that are new.

It rests on two rules of the loaded tables: the ids of one series are committed in rising order, and
rows are deleted only with an abandoned load. A series holds only columns that are never updated.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from db.arrays.columns import Ints, Rows, joined, narrowed, read_number_lists, read_rows
from db.arrays.disk_cache import (
    Arrays,
    RowChunk,
    last_packed,
    read_arrays,
    read_packs,
    store_arrays,
    store_packs,
)
from db.cache import Cache
from db.database import Database
from db.errors import StorageError
from db.schema import DATABASE_ID
from db.tables.studies import Load, LoadState, Setting

T = TypeVar("T")

IDS_AT_ONCE = 100_000  # bounds the text that one query returns
WORTH_PACKING = 10_000  # rows
MOST_UNPACKED = 100_000  # rows that a load may leave for the next reader
MOST_BYTES = 200_000_000  # kept by a process: enough for a million items and two judges

_DATABASE_ID = select(col(Setting.value)).where(col(Setting.key) == DATABASE_ID)
_UNFINISHED = select(col(Load.id), col(Load.state)).where(col(Load.state) != LoadState.DONE)


@dataclass(frozen=True)
class ColumnQuery:
    """Some columns of some rows of a loaded table. Its `id` and `load` are always among them."""

    name: str  # packs are stored under it, so other columns or rows need another name
    table: Any
    belongs: ColumnElement[bool]
    numbers: Mapping[str, Any]
    texts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Known:
    stretch: RowChunk
    packed_to: int  # an id
    unpacked: int  # how many rows come after it


class _Memory(Cache):
    """What a process keeps of one database."""

    def __init__(self) -> None:
        super().__init__(MOST_BYTES, _bytes_in)
        self.lock = threading.Lock()  # held for a whole reading


_memories: WeakKeyDictionary[Database, _Memory] = WeakKeyDictionary()


class ArrayReader:
    """One study's rows, as one transaction sees them."""

    def __init__(
        self, session: Session, study_id: int, memory: _Memory, *, skip_cache: bool
    ) -> None:
        self.session, self._memory, self._skip_cache = session, memory, skip_cache
        self._connection, self._study_id = session.connection(), study_id
        # A restored database has another id.
        self._owner = (self._connection.scalar(_DATABASE_ID), study_id)
        states = dict(self._connection.execute(_UNFINISHED).all())
        self._pending = {load for load, state in states.items() if state == LoadState.PENDING}
        self._abandoned = states.keys() - self._pending
        self._read: dict[str, Rows] = {}
        self._last_ids: dict[object, int] = {}
        self.to_store: list[Callable[[Database], None]] = []

    def rows(self, series: ColumnQuery) -> Rows:
        """Those of finished loads, by id. While they stay the same, so does the object."""
        if series.name not in self._read:
            self._read[series.name] = self._finished_rows(series)
        return self._read[series.name]

    def derived(self, name: Hashable, inputs: object, compute: Callable[[], T]) -> T:
        """What `compute` gives, kept while `inputs` are equal. It must not be altered."""
        return self._memory.get_or_compute((self._owner, "derived", name), inputs, compute)

    def stored(self, name: str, key: str, compute: Callable[[], Arrays], least: int = 0) -> Arrays:
        """Like `derived`, but kept in the database if it has at least `least` values."""
        if self._skip_cache:
            return compute()
        if (arrays := read_arrays(self._connection, self._study_id, name, key)) is None:
            arrays = compute()
            if sum(map(len, arrays.values())) >= least:
                packed = {each: narrowed(values) for each, values in arrays.items()}
                self._store_later(store_arrays, name, key, packed)
        return arrays

    def number_lists(self, column: Any, row_id: int, key: str) -> dict[str, Ints]:
        """A row's JSON object of lists of whole numbers. They never change while `key` does not."""
        lists = self.stored(
            f"{column} of {row_id}",
            key,
            lambda: read_number_lists(self._connection, column, row_id),
            least=WORTH_PACKING,
        )
        return {each: numbers.astype(np.int64, copy=False) for each, numbers in lists.items()}

    def pack_if_many(self, series: ColumnQuery) -> None:
        """It reads no more than the rows that no pack holds, and keeps none."""
        after = self._last_packed(series)
        if self._last_id(series) - after <= MOST_UNPACKED:
            return
        new = RowChunk.of(self._rows_after(series, after))
        if len(new.rows) >= WORTH_PACKING and not new.loads & self._pending:
            self._store_later(store_packs, series.name, new.rows, after)

    def _store_later(self, store: Callable[..., None], *what: object) -> None:
        self.to_store.append(lambda db: store(db, self._study_id, *what))

    def _finished_rows(self, series: ColumnQuery) -> Rows:
        stretch = self._topped_up(series)
        rows, hidden = stretch.rows, sorted(stretch.loads & self._pending)
        if not hidden:
            return rows
        return self.derived(
            series.name, (rows, hidden), lambda: rows.where(~np.isin(rows["load"], hidden))
        )

    def _topped_up(self, series: ColumnQuery) -> RowChunk:
        key = (self._owner, series.name)
        known: _Known | None = self._memory.get(key)
        if known and not known.stretch.loads & self._abandoned and not self._lags(series, known):
            parts, packed_to, unpacked = [known.stretch], known.packed_to, known.unpacked
        else:
            parts = [] if self._skip_cache else self._packs(series)
            packed_to, unpacked = parts[-1].last if parts else 0, 0
        if not parts or parts[-1].last < self._last_id(series):
            parts.append(RowChunk.of(self._rows_after(series, parts[-1].last if parts else 0)))
            unpacked += len(parts[-1].rows)
        loads = frozenset[int]().union(*(part.loads for part in parts))
        whole = RowChunk(joined([part.rows for part in parts]), loads)
        if unpacked >= WORTH_PACKING and not loads & self._pending and not self._skip_cache:
            self._store_later(store_packs, series.name, whole.rows, packed_to)
            packed_to, unpacked = whole.last, 0
        self._memory.put(key, _Known(whole, packed_to, unpacked))
        return whole

    def _lags(self, series: ColumnQuery, known: _Known) -> bool:
        """Whether packs hold many rows that this process has not read."""
        enough = known.stretch.last + MOST_UNPACKED
        return self._last_id(series) > enough and self._last_packed(series) > enough

    def _last_id(self, series: ColumnQuery) -> int:
        """In its whole table."""
        if (table := series.table) not in self._last_ids:
            self._last_ids[table] = self._connection.scalar(select(func.max(table.id))) or 0
        return self._last_ids[table]

    def _last_packed(self, series: ColumnQuery) -> int:
        return last_packed(self._connection, self._study_id, series.name, self._abandoned)

    def _packs(self, series: ColumnQuery) -> list[RowChunk]:
        return read_packs(self._connection, self._study_id, series.name, self._abandoned)

    def _rows_after(self, series: ColumnQuery, after: int) -> Rows:
        number, load = series.table.id, func.coalesce(series.table.load_id, 0)
        start, stop = after, self._last_id(series)
        if stop - start > IDS_AT_ONCE:
            start, stop = self._span(series, after)
        # `IS TRUE` keeps SQLite on the range of ids, and off any index of the whole series.
        ours = select(number).where(series.belongs.is_(True), load.not_in(self._abandoned))
        parts = (
            ours.where(number > low, number <= min(low + IDS_AT_ONCE, stop))
            for low in range(start, max(stop, start + 1), IDS_AT_ONCE)
        )
        numbers = {"id": number, "load": load, **series.numbers}
        return joined([read_rows(self._connection, part, numbers, series.texts) for part in parts])

    def _span(self, series: ColumnQuery, after: int) -> tuple[int, int]:
        """The ids between which its later rows lie, since most of the table may be others'."""
        number = series.table.id + 0
        ends = select(func.min(number), func.max(number)).where(series.belongs, number > after)
        first, last = self._connection.execute(ends).one()
        return (first - 1, last) if first else (after, after)


@contextmanager
def reading(db: Database, study_id: int, *, skip_cache: bool = False) -> Iterator[ArrayReader]:
    """With `skip_cache`, it reads every row and keeps no copy. Never nest one in a write."""
    memory = _Memory() if skip_cache else _memories.setdefault(db, _Memory())
    # The transaction begins under the lock, so nothing that is kept is newer than it.
    with memory.lock, db.read() as session:
        source = ArrayReader(session, study_id, memory, skip_cache=skip_cache)
        yield source
    for store in source.to_store:
        store(db)


def pack_ahead(db: Database, study_id: int, series: ColumnQuery) -> None:
    """For after a large write. A fault here loses nothing, and the next reader will report it."""
    with suppress(StorageError), reading(db, study_id, skip_cache=True) as source:
        source.pack_if_many(series)


def _bytes_in(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(map(_bytes_in, list(parts.values())))
