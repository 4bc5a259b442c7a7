"""Creating and migrating the schema. A database that is not ours, or is newer, is left alone."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, insert, inspect, text

from db.errors import UserError
from db.tables.base import now
from db.tables.studies import Setting
from db.wording import _

if TYPE_CHECKING:
    from db.database import Database

# Oldest first. Listed here so that opening a current database need not import Alembic.
REVISIONS = ("0001", "0002")
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "harmless_version"
DATABASE_ID = "database_id"


def no_database(name: str) -> UserError:
    return UserError(
        _(
            "There is no Harmless database at {name}. Start one with `harmless import items FILE` "
            "or `harmless init`, or name yours with --db.",
            name=name,
        )
    )


def bring_up_to_date(database: "Database", *, create: bool) -> None:
    with database.reader.connect() as connection:
        revision = _revision(connection, database.name)
    if revision == REVISIONS[-1]:
        return
    if revision is None and not create:
        raise no_database(database.name)
    if revision is not None and database.path:
        _back_up(database, database.path, revision)
    with database.writer.begin() as connection:
        # Asked again under the write lock, as another process may have been quicker.
        is_new = _revision(connection, database.name) is None
        _migrate(connection)
        if is_new:
            connection.execute(insert(Setting).values(key=DATABASE_ID, value=secrets.token_hex(8)))


def _revision(connection: Connection, name: str) -> str | None:
    tables = inspect(connection).get_table_names()
    if not tables:
        return None
    if VERSION_TABLE not in tables:
        raise UserError(
            _("{name} is another program's database. Name a different one with --db.", name=name)
        )
    revision: str = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision not in REVISIONS:
        raise UserError(
            _("{name} was written by a newer Harmless. Upgrade Harmless to open it.", name=name)
        )
    return revision


def _back_up(database: "Database", path: Path, revision: str) -> None:
    import sqlite3
    from contextlib import closing

    copy = path.with_name(f"{path.name}.{revision}.{now():%Y%m%d-%H%M%S}.bak")
    with database.reader.connect() as connection, closing(sqlite3.connect(copy)) as target:
        source = connection.connection.driver_connection
        assert source is not None
        source.backup(target)


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
