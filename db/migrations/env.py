"""Runs migrations inside the caller's transaction, so that a failure changes nothing."""

from alembic import context
from sqlmodel import SQLModel

from db.schema import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    version_table=VERSION_TABLE,
    transactional_ddl=True,
)
context.run_migrations()
