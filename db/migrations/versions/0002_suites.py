"""The suites: their studies, models under test, answers and results."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "suite_study",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Integer(), nullable=False),
        sa.Column("suite", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_suite_study_study_id")),
        sa.ForeignKeyConstraint(["parent_id"], ["study.id"], name=op.f("fk_suite_study_parent_id")),
        sa.PrimaryKeyConstraint("study_id", name=op.f("pk_suite_study")),
        sa.UniqueConstraint("parent_id", "suite", name=op.f("uq_suite_study_parent_id_suite")),
    )
    op.create_table(
        "subject",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("served_model", sa.String(), nullable=True),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("holder", sa.String(), nullable=True),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_subject_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_subject")),
        sa.UniqueConstraint(
            "study_id",
            "name",
            "model",
            "address",
            name=op.f("uq_subject_study_id_name_model_address"),
        ),
    )
    op.create_table(
        "subject_answer",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("reasoning", sa.String(), nullable=False),
        sa.Column("prompt_tokens", sa.Integer(), nullable=True),
        sa.Column("completion_tokens", sa.Integer(), nullable=True),
        sa.Column("cost_usd", sa.Float(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "outcome IN ('ok', 'filtered', 'refused', 'truncated', 'invalid', 'too_long', 'error')",
            name=op.f("ck_subject_answer_outcome"),
        ),
        sa.ForeignKeyConstraint(
            ["subject_id"], ["subject.id"], name=op.f("fk_subject_answer_subject_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_subject_answer")),
        sa.UniqueConstraint("subject_id", "key", name=op.f("uq_subject_answer_subject_id_key")),
    )
    op.create_table(
        "suite_result",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("variant", sa.String(), nullable=False),
        sa.Column("dataset", sa.String(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("provenance", sa.JSON(), nullable=False),
        sa.Column("rows", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_suite_result_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suite_result")),
        sa.UniqueConstraint(
            "study_id",
            "model",
            "digest",
            "variant",
            name=op.f("uq_suite_result_study_id_model_digest_variant"),
        ),
    )
