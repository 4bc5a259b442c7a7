"""Whether a database's own structure is sound."""

from sqlalchemy import JSON, Connection, Table, func, select, text

from db import engines
from db.copying import tables_of
from db.wording import _

_MOST_LISTED = 5
_UNCHECKED_BY_POSTGRESQL = text(
    "SELECT conname FROM pg_constraint WHERE NOT convalidated "
    "AND connamespace = current_schema()::regnamespace "
    "UNION ALL SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid "
    "WHERE NOT indisvalid AND relnamespace = current_schema()::regnamespace"
)


def damage(connection: Connection) -> list[str]:
    """What is wrong, in words that quote no value. It reads the whole database."""
    if engines.is_sqlite(connection):
        found = list(connection.scalars(text(f"PRAGMA integrity_check({_MOST_LISTED})")))
        if found != ["ok"]:
            return [" ".join(each.split())[:200] for each in found]
    else:
        found = list(connection.scalars(_UNCHECKED_BY_POSTGRESQL))
        if found:
            return [_("the rule or index {name} is not in force", name=each) for each in found]
    problems = []
    for table in tables_of(connection):
        if _has_orphans(connection, table):
            problems.append(_("rows of {table} refer to rows that are gone", table=table.name))
        if engines.is_sqlite(connection) and _has_broken_json(connection, table):
            problems.append(_("rows of {table} cannot be read", table=table.name))
    return problems


def _has_orphans(connection: Connection, table: Table) -> bool:
    for key in table.foreign_key_constraints:
        parent = key.referred_table.alias()
        matches = select(1).where(*(parent.c[k.column.name] == k.parent for k in key.elements))
        orphans = select(1).where(*(each.is_not(None) for each in key.columns), ~matches.exists())
        if connection.scalar(orphans.limit(1)):
            return True
    return False


def _has_broken_json(connection: Connection, table: Table) -> bool:
    return any(
        connection.scalar(select(1).where(each.is_not(None), func.json_valid(each) == 0).limit(1))
        for each in table.c
        if isinstance(each.type, JSON)
    )
