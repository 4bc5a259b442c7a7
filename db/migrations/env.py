"""Runs migrations inside the caller's transaction, so that a failure changes nothing."""

from alembic import context

from db.schema import VERSION_TABLE
from db.tables import whole_schema

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=whole_schema(),
    version_table=VERSION_TABLE,
    transactional_ddl=True,
)
context.run_migrations()
