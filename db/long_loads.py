"""Keeping a long load on SQLite from waiting for the disk.

Its rows are worth nothing until its last commit, which an ordinary connection makes and which
flushes the whole log. So its other commits skip the flush, and a thread copies the log into the
database meanwhile. An annotator's commit then finds little of either left to do.
"""

import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor

from sqlalchemy import event

from db.database import Database

LONGEST_LOG_PAGES = 32_000


class LongLoad:
    def __init__(self, database: Database) -> None:
        self.database = database.twin()
        event.listen(self.database.writer, "connect", _configure)
        with self.database.explained():
            self._copier = self.database.writer.raw_connection()
        self._thread = ThreadPoolExecutor(1)
        self._copying: Future[int] | None = None

    def after_commit(self) -> None:
        if self._copying and not self._copying.done():
            return
        if self._copying and self._copying.result() > LONGEST_LOG_PAGES:
            self._copy_log()  # it starts afresh only if a write finds all of it copied
            self._copying = None
        else:
            self._copying = self._thread.submit(self._copy_log)

    def close(self) -> None:
        self._thread.shutdown()
        self._copier.close()
        self.database.close()

    def _copy_log(self) -> int:
        """Returns its length in pages."""
        with self.database.explained():
            cursor = self._copier.cursor()
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
            return int(cursor.fetchall()[0][1])


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    connection.execute("PRAGMA cache_size = -131072")  # KiB; ranks and hashes land on any page
