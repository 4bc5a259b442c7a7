"""Inserting rows straight through the driver, as SQLAlchemy's work on each row costs more than
the database's own. Values must already be plain: numbers, text, None, and JSON as text.
"""

import json
from collections.abc import Sequence

from sqlalchemy.orm import Session
from sqlmodel import SQLModel

json_text = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def insert_plain(
    session: Session,
    table: type[SQLModel],
    columns: Sequence[str],
    rows: Sequence[tuple[object, ...]],
) -> None:
    if not rows:
        return
    connection = session.connection()
    quote = connection.dialect.identifier_preparer.quote
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    names, marks = ", ".join(map(quote, columns)), ", ".join([mark] * len(columns))
    statement = f"INSERT INTO {quote(str(table.__tablename__))} ({names}) VALUES ({marks})"
    connection.exec_driver_sql(statement, rows)
