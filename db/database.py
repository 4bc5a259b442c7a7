"""Opening a database, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session

from db import engines, schema
from db.errors import StorageError, UserError
from db.revision import keep_revision
from db.tables.studies import Setting
from db.visibility import VisibleSession
from db.wording import _


class Database:
    """Share one between a process's threads. Never open a write inside a write."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.reader, self.writer = engines.connect(url)
        keep_revision(self.writer)
        self._write_lock = threading.Lock()

    @property
    def path(self) -> Path | None:
        """The SQLite file, if it is one."""
        is_file = self.url.get_backend_name() == "sqlite"
        return Path(self.url.database or "") if is_file else None

    @cached_property
    def name(self) -> str:
        """Fit for a message: a URL's password and options are left out."""
        return str(self.path or self.url.set(query={}).render_as_string(hide_password=True))

    @cached_property
    def id(self) -> str:
        """Random, so that cookies and outboxes of a rebuilt database are not mistaken for ours."""
        with self.read() as session:
            return session.get_one(Setting, schema.DATABASE_ID).value

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One snapshot. It never waits for a writer."""
        with self.explained(), VisibleSession(self.reader) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, alone among all writers. Keep it short: annotators queue behind it."""
        with (
            self._write_lock,
            self.explained(),
            VisibleSession(self.writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn faults of the disk or the server into messages. Our own bugs pass through."""
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except (DBAPIError, sqlite3.DatabaseError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise StorageError(
                _(
                    "The database {name} could not be used: {cause}. Check that it is a Harmless "
                    "database, that it can be reached and written, that its disk has room and that "
                    "no other program holds it. Then try again.",
                    name=self.name,
                    cause=cause,
                )
            ) from error

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


def open_database(target: str | Path, *, create: bool = False) -> Database:
    """Open a SQLite file or a PostgreSQL URL, and bring its schema up to date."""
    database = Database(_url(str(target)))
    if database.path and not database.path.exists():
        if not create:
            raise schema.no_database(database.name)
        _make_folder(database.path.parent)
    try:
        with database.explained():
            schema.bring_up_to_date(database, create=create)
    except UserError:
        database.close()
        raise
    return database


def _url(target: str) -> URL:
    if "://" not in target:
        return URL.create("sqlite", database=str(Path(target).expanduser().resolve()))
    try:
        url = make_url(target)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() == "sqlite" and url.database:
        return _url(url.database)
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        return url
    raise UserError(
        _("The database must be a file's path or a URL like postgresql://user@host/name.")
    )


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            _(
                "The folder {folder} could not be made: {cause}. Choose another place with --db.",
                folder=folder,
                cause=error.strerror,
            )
        ) from error
