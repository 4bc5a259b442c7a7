"""Connecting. All that differs between SQLite and PostgreSQL is here.

Both give the same two guarantees: a reader sees one snapshot, and writers take turns.
"""

import json
import sqlite3
import time
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from db.errors import UserError
from db.wording import _

WRITE_WAIT_SECONDS = 30
_POLL_SECONDS = 0.001
_WRITER_LOCK = int.from_bytes(b"harmless", "big")
_to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def connect(url: URL) -> tuple[Engine, Engine]:
    """Engines for reading and for writing."""
    if url.get_backend_name() == "sqlite":
        return _sqlite(url, writes=False), _sqlite(url, writes=True)
    return _postgresql(url, writes=False), _postgresql(url, writes=True)


def _engine(url: URL, **options: Any) -> Engine:
    # Parameters hold users' text, which must not reach a log through an error.
    return create_engine(
        url, json_serializer=_to_json, hide_parameters=True, max_overflow=40, **options
    )


def _sqlite(url: URL, *, writes: bool) -> Engine:
    engine = _engine(url, connect_args={"timeout": WRITE_WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # we send BEGIN ourselves
        connection.execute("PRAGMA foreign_keys = ON")
        if not writes:
            connection.execute("PRAGMA query_only = ON")
            return
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA cache_size = -65536")
        connection.execute("PRAGMA busy_timeout = 0")
        _when_free(connection, "PRAGMA journal_mode = WAL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        driver = connection.connection.driver_connection
        assert driver is not None
        if writes:
            _when_free(driver, "BEGIN IMMEDIATE")
        else:
            driver.execute("BEGIN")

    return engine


def _when_free(connection: sqlite3.Connection, statement: str) -> None:
    """Poll for the write lock: SQLite's own waits grow to 100 ms and miss an import's pauses."""
    deadline = time.monotonic() + WRITE_WAIT_SECONDS
    while True:
        try:
            connection.execute(statement)
        except sqlite3.OperationalError as error:
            busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(_POLL_SECONDS)
        else:
            return


def _postgresql(url: URL, *, writes: bool) -> Engine:
    try:
        engine = _engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            isolation_level="READ COMMITTED" if writes else "REPEATABLE READ",
            execution_options={"postgresql_readonly": not writes},
        )
    except ImportError as error:
        raise UserError(
            _('PostgreSQL needs its driver. In the Harmless folder, run: pip install ".[postgres]"')
        ) from error

    if writes:

        @event.listens_for(engine, "begin")
        def take_turn(connection: Connection) -> None:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    return engine
