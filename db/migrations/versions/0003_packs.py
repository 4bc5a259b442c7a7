"""Packed columns, and finding retried verdicts without reading the others."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "packed_rows",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("series", sa.String(), nullable=False),
        sa.Column("after_id", sa.Integer(), nullable=False),
        sa.Column("last_id", sa.Integer(), nullable=False),
        sa.Column("layout", sa.JSON(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_packed_rows_study_id")),
        sa.PrimaryKeyConstraint("study_id", "series", "after_id", name=op.f("pk_packed_rows")),
    )
    retried = sa.text("attempt > 1")
    op.create_index(
        "ix_verdict_retried", "verdict", ["attempt"], sqlite_where=retried, postgresql_where=retried
    )
