"""Storing columns that have been read, so that another process need not read their rows."""

from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from db.columns import Rows
from db.database import Database
from db.errors import StorageError
from db.tables.packs import Pack

PACK_ROWS = 100_000  # a few megabytes, so that storing one keeps no annotator waiting


@dataclass(frozen=True)
class Stretch:
    """All the rows of a series whose ids are above `after`, up to `last`.

    `last` is the id of a real row. Rows are deleted, and their ids used again, only with an
    abandoned load. So this stays true until one of `loads` is abandoned.
    """

    rows: Rows
    after: int
    last: int
    loads: frozenset[int]  # of the rows, and of the row `last`, which may be another series'


def loads_of(rows: Rows) -> frozenset[int]:
    load = rows["load"]
    return frozenset([*load[:1].tolist(), *np.unique(load[1:][load[1:] != load[:-1]]).tolist()])


def read_packs(
    connection: Connection, study_id: int, series: str, abandoned: Set[int]
) -> list[Stretch]:
    """Those that are still true, and that follow each other from the first row on."""
    query = select(Pack).where(col(Pack.study_id) == study_id, col(Pack.series) == series)
    found: list[Stretch] = []
    for pack in connection.execute(query.order_by(col(Pack.after_id))).all():
        loads = frozenset(pack.layout["loads"])
        if pack.after_id != (found[-1].last if found else 0) or loads & abandoned:
            break
        columns, start = {}, 0
        for name, kind in pack.layout["types"].items():
            columns[name] = np.frombuffer(pack.content, kind, pack.layout["rows"], start)
            start += columns[name].nbytes
        texts = {name: tuple(values) for name, values in pack.layout["texts"].items()}
        found.append(Stretch(Rows(columns, texts), pack.after_id, pack.last_id, loads))
    return found


def store_packs(db: Database, study_id: int, series: str, stretch: Stretch) -> None:
    """A database that cannot be written now is only slower to read next time."""
    ours = (col(Pack.study_id) == study_id, col(Pack.series) == series)
    count, after = len(stretch.rows), stretch.after
    with suppress(StorageError):
        for start in range(0, max(count, 1), PACK_ROWS):
            rows = stretch.rows.take(slice(start, start + PACK_ROWS))
            is_last = start + PACK_ROWS >= count
            last = stretch.last if is_last else int(rows["id"][-1])
            with db.write() as session:
                connection = session.connection()
                connection.execute(delete(Pack).where(*ours, col(Pack.last_id) > after))
                place = {"study_id": study_id, "series": series, "after_id": after, "last_id": last}
                loads = stretch.loads if is_last else loads_of(rows)
                connection.execute(insert(Pack), place | _packed(rows, loads))
            after = last


def _packed(rows: Rows, loads: Set[int]) -> dict[str, object]:
    texts = {name: rows.coded(name).without_unused() for name in rows.texts}
    columns = rows.columns | {name: each.codes for name, each in texts.items()}
    layout = {
        "rows": len(rows),
        "loads": sorted(loads),
        "types": {name: column.dtype.str for name, column in columns.items()},
        "texts": {name: each.values for name, each in texts.items()},
    }
    return {"layout": layout, "content": b"".join(each.tobytes() for each in columns.values())}
