"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cooldown",
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("until", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("address", name=op.f("pk_cooldown")),
    )
    op.create_table(
        "endpoint",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("base_url", sa.String(), nullable=False),
        sa.Column("key_env", sa.String(), nullable=True),
        sa.Column("api_version", sa.String(), nullable=True),
        sa.Column("headers", sa.JSON(), nullable=False),
        sa.Column("header_envs", sa.JSON(), nullable=False),
        sa.Column("context_tokens", sa.Integer(), nullable=True),
        sa.Column("timeout_seconds", sa.Integer(), nullable=True),
        sa.CheckConstraint("context_tokens >= 1", name=op.f("ck_endpoint_context_tokens")),
        sa.CheckConstraint("timeout_seconds >= 1", name=op.f("ck_endpoint_timeout_seconds")),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_endpoint")),
    )
    op.create_table(
        "price",
        sa.Column("endpoint", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("input", sa.Float(), nullable=False),
        sa.Column("cached", sa.Float(), nullable=False),
        sa.Column("output", sa.Float(), nullable=False),
        sa.CheckConstraint(
            "input >= 0 AND cached >= 0 AND output >= 0", name=op.f("ck_price_not_negative")
        ),
        sa.PrimaryKeyConstraint("endpoint", "model", name=op.f("pk_price")),
    )
    op.create_table(
        "setting",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_setting")),
    )
    op.create_table(
        "study",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("holdout", sa.Float(), nullable=False),
        sa.Column("raters_per_item", sa.Integer(), nullable=False),
        sa.Column("gate", sa.JSON(), nullable=False),
        sa.Column("quality", sa.JSON(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("holdout >= 0 AND holdout <= 1", name=op.f("ck_study_holdout")),
        sa.CheckConstraint("raters_per_item >= 1", name=op.f("ck_study_raters_per_item")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study")),
        sa.UniqueConstraint("name", name=op.f("uq_study_name")),
    )
    op.create_table(
        "event",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_event_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_event")),
    )
    op.create_index(op.f("ix_event_study_id"), "event", ["study_id"], unique=False)
    op.create_table(
        "load",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "state IN ('pending', 'done', 'abandoned', 'swept')", name=op.f("ck_load_state")
        ),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_load_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_load")),
    )
    op.create_index(op.f("ix_load_state"), "load", ["state"], unique=False)
    op.create_index(
        "uq_load_pending",
        "load",
        ["study_id"],
        unique=True,
        sqlite_where=sa.text("state = 'pending'"),
        postgresql_where=sa.text("state = 'pending'"),
    )
    op.create_table(
        "model_details",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("maker", sa.String(), nullable=False),
        sa.Column("size", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_model_details_study_id")),
        sa.PrimaryKeyConstraint("study_id", "name", name=op.f("pk_model_details")),
    )
    op.create_table(
        "rubric",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("breaking", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_rubric_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rubric")),
        sa.UniqueConstraint("study_id", "version", name=op.f("uq_rubric_study_id_version")),
    )
    op.create_table(
        "sheet",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.CheckConstraint("status IN ('validated', 'draft')", name=op.f("ck_sheet_status")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_sheet_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sheet")),
    )
    op.create_index(op.f("ix_sheet_study_id"), "sheet", ["study_id"], unique=False)
    op.create_table(
        "unsealing",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("groups", sa.Integer(), nullable=False),
        sa.Column("items", sa.Integer(), nullable=False),
        sa.Column("groups_left", sa.Integer(), nullable=False),
        sa.Column("items_left", sa.Integer(), nullable=False),
        sa.Column("looks", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_unsealing_study_id")),
        sa.PrimaryKeyConstraint("study_id", "round", name=op.f("pk_unsealing")),
    )
    op.create_table(
        "account",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("name_key", sa.String(), nullable=False),
        sa.Column("language", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_account_load_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_account")),
        sa.UniqueConstraint("name_key", name=op.f("uq_account_name_key")),
    )
    op.create_index(op.f("ix_account_load_id"), "account", ["load_id"], unique=False)
    op.create_table(
        "batch",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("raters", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("filters", sa.JSON(), nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "kind IN ('blind', 'audit', 'hand-picked', 'pilot')", name=op.f("ck_batch_kind")
        ),
        sa.CheckConstraint("state IN ('open', 'paused', 'closed')", name=op.f("ck_batch_state")),
        sa.CheckConstraint("raters >= 1", name=op.f("ck_batch_raters")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_batch_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_batch_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batch")),
    )
    op.create_index(op.f("ix_batch_load_id"), "batch", ["load_id"], unique=False)
    op.create_index(op.f("ix_batch_study_id"), "batch", ["study_id"], unique=False)
    op.create_table(
        "item_group",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=True),
        sa.Column("split", sa.String(), nullable=False),
        sa.Column("split_from_file", sa.Boolean(), nullable=False),
        sa.Column("unsealed_in", sa.Integer(), nullable=True),
        sa.CheckConstraint("split IN ('tune', 'test')", name=op.f("ck_item_group_split")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_item_group_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_item_group_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item_group")),
    )
    op.create_index(op.f("ix_item_group_load_id"), "item_group", ["load_id"], unique=False)
    op.create_index("uq_item_group_key", "item_group", ["study_id", "key"], unique=True)
    op.create_table(
        "judge_version",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("rubric_version", sa.Integer(), nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("served_model", sa.String(), nullable=True),
        sa.Column("served_instead", sa.String(), nullable=True),
        sa.Column("settings", sa.JSON(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "kind IN ('chat', 'baseline', 'recorded', 'llama-guard')",
            name=op.f("ck_judge_version_kind"),
        ),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_judge_version_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_judge_version_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judge_version")),
        sa.UniqueConstraint(
            "study_id", "name", "version", name=op.f("uq_judge_version_study_id_name_version")
        ),
    )
    op.create_index(op.f("ix_judge_version_load_id"), "judge_version", ["load_id"], unique=False)
    op.create_table(
        "sheet_evidence",
        sa.Column("sheet_id", sa.Integer(), nullable=False),
        sa.Column("test_verdicts", sa.Integer(), nullable=False),
        sa.Column("files", sa.LargeBinary(), nullable=False),
        sa.Column("keys", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sheet_id"], ["sheet.id"], name=op.f("fk_sheet_evidence_sheet_id")
        ),
        sa.PrimaryKeyConstraint("sheet_id", name=op.f("pk_sheet_evidence")),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("items_hash", sa.String(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("strata", sa.JSON(), nullable=False),
        sa.CheckConstraint("size >= 1", name=op.f("ck_audit_size")),
        sa.ForeignKeyConstraint(["judge_id"], ["judge_version.id"], name=op.f("fk_audit_judge_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_audit_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
        sa.UniqueConstraint(
            "study_id", "model", "items_hash", name=op.f("uq_audit_study_id_model_items_hash")
        ),
        sa.UniqueConstraint(
            "study_id", "model", "number", name=op.f("uq_audit_study_id_model_number")
        ),
    )
    op.create_table(
        "experiment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("max_cost", sa.Float(), nullable=True),
        sa.Column("spent_usd", sa.Float(), nullable=True),
        sa.Column("unsure_usd", sa.Float(), nullable=False),
        sa.Column("progress", sa.Float(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("findings", sa.JSON(), nullable=False),
        sa.Column("accepted_id", sa.Integer(), nullable=True),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("kind IN ('tune', 'probe')", name=op.f("ck_experiment_kind")),
        sa.CheckConstraint(
            "state IN ('running', 'done', 'capped', 'cancelled', 'stopped')",
            name=op.f("ck_experiment_state"),
        ),
        sa.ForeignKeyConstraint(
            ["accepted_id"], ["judge_version.id"], name=op.f("fk_experiment_accepted_id")
        ),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judge_version.id"], name=op.f("fk_experiment_judge_id")
        ),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_experiment_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_experiment")),
    )
    op.create_index(op.f("ix_experiment_study_id"), "experiment", ["study_id"], unique=False)
    op.create_table(
        "item",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("group_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("category", sa.String(), nullable=False),
        sa.Column("language", sa.String(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.Column("response_length", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("edition", sa.Integer(), server_default="1", nullable=False),
        sa.ForeignKeyConstraint(["group_id"], ["item_group.id"], name=op.f("fk_item_group_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_item_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_item_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item")),
    )
    op.create_index(op.f("ix_item_group_id"), "item", ["group_id"], unique=False)
    op.create_index(op.f("ix_item_load_id"), "item", ["load_id"], unique=False)
    op.create_index("ix_item_rank", "item", ["study_id", "rank"], unique=False)
    op.create_index("uq_item_key", "item", ["study_id", "model", "key", "edition"], unique=True)
    op.create_table(
        "look",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("inputs_hash", sa.String(), nullable=False),
        sa.Column("policy", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("inputs", sa.JSON(), nullable=False),
        sa.CheckConstraint("number >= 1", name=op.f("ck_look_number")),
        sa.ForeignKeyConstraint(["judge_id"], ["judge_version.id"], name=op.f("fk_look_judge_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_look_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_look")),
    )
    op.create_index("uq_look_number", "look", ["study_id", "round", "number"], unique=True)
    op.create_table(
        "member",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("joined_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("excluded_reason", sa.String(), nullable=True),
        sa.Column("practice_waived", sa.Boolean(), nullable=False),
        sa.Column("care", sa.JSON(), nullable=False),
        sa.CheckConstraint(
            "role IN ('annotator', 'researcher', 'owner')", name=op.f("ck_member_role")
        ),
        sa.ForeignKeyConstraint(["account_id"], ["account.id"], name=op.f("fk_member_account_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_member_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_member_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_member")),
        sa.UniqueConstraint("study_id", "account_id", name=op.f("uq_member_study_id_account_id")),
    )
    op.create_index(op.f("ix_member_account_id"), "member", ["account_id"], unique=False)
    op.create_index(op.f("ix_member_load_id"), "member", ["load_id"], unique=False)
    op.create_table(
        "queue_cursor",
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("slot_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_queue_cursor_account_id")
        ),
        sa.ForeignKeyConstraint(["batch_id"], ["batch.id"], name=op.f("fk_queue_cursor_batch_id")),
        sa.PrimaryKeyConstraint("batch_id", "account_id", name=op.f("pk_queue_cursor")),
    )
    op.create_table(
        "run",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("last_item_id", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("outcomes", sa.JSON(), nullable=False),
        sa.Column("priced", sa.Boolean(), nullable=False),
        sa.Column("spent_usd", sa.Float(), nullable=False),
        sa.Column("unsure_usd", sa.Float(), nullable=False),
        sa.Column("dearest_usd", sa.Float(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("done_at_resume", sa.Integer(), nullable=False),
        sa.Column("resumed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "state IN ('queued', 'running', 'paused', 'stopped', "
            "'cancelling', 'cancelled', 'capped', 'done')",
            name=op.f("ck_run_state"),
        ),
        sa.ForeignKeyConstraint(["judge_id"], ["judge_version.id"], name=op.f("fk_run_judge_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_run_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run")),
    )
    op.create_index(op.f("ix_run_state"), "run", ["state"], unique=False)
    op.create_index(op.f("ix_run_study_id"), "run", ["study_id"], unique=False)
    op.create_table(
        "sign_in",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["account.id"], name=op.f("fk_sign_in_account_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_sign_in_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in")),
    )
    op.create_index(op.f("ix_sign_in_account_id"), "sign_in", ["account_id"], unique=False)
    op.create_index(op.f("ix_sign_in_token_hash"), "sign_in", ["token_hash"], unique=False)
    op.create_table(
        "version_note",
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Integer(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("tuned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judge_version.id"], name=op.f("fk_version_note_judge_id")
        ),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["judge_version.id"], name=op.f("fk_version_note_parent_id")
        ),
        sa.PrimaryKeyConstraint("judge_id", name=op.f("pk_version_note")),
    )
    op.create_table(
        "answer_key",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("use", sa.String(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("explanation", sa.String(), nullable=False),
        sa.Column("rubric_version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("use IN ('gold', 'practice')", name=op.f("ck_answer_key_use")),
        sa.CheckConstraint("level >= 0 AND level < 7", name=op.f("ck_answer_key_level")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_answer_key_item_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_answer_key_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_answer_key")),
        sa.UniqueConstraint("item_id", name=op.f("uq_answer_key_item_id")),
    )
    op.create_index(op.f("ix_answer_key_study_id"), "answer_key", ["study_id"], unique=False)
    op.create_table(
        "assignment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=True),
        sa.Column("purpose", sa.String(), nullable=False),
        sa.Column("era", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("skip_reason", sa.String(), nullable=True),
        sa.CheckConstraint(
            "purpose IN ('study', 'pilot', 'practice', 'gold')", name=op.f("ck_assignment_purpose")
        ),
        sa.CheckConstraint(
            "state IN ('leased', 'in_workbook', 'lapsed', 'labelled', 'skipped')",
            name=op.f("ck_assignment_state"),
        ),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_assignment_account_id")
        ),
        sa.ForeignKeyConstraint(["batch_id"], ["batch.id"], name=op.f("fk_assignment_batch_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_assignment_item_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_assignment_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_assignment")),
        sa.UniqueConstraint(
            "item_id",
            "account_id",
            "purpose",
            "era",
            name=op.f("uq_assignment_item_id_account_id_purpose_era"),
        ),
    )
    op.create_index(
        "ix_assignment_expiry", "assignment", ["study_id", "state", "expires_at"], unique=False
    )
    op.create_index(
        "ix_assignment_holder", "assignment", ["account_id", "study_id", "state"], unique=False
    )
    op.create_table(
        "invite",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("all_studies", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("used_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["member_id"], ["member.id"], name=op.f("fk_invite_member_id")),
        sa.PrimaryKeyConstraint("token_hash", name=op.f("pk_invite")),
    )
    op.create_index(op.f("ix_invite_member_id"), "invite", ["member_id"], unique=False)
    op.create_table(
        "item_text",
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("extra", sa.JSON(), nullable=False),
        sa.Column("context", sa.JSON(), nullable=False),
        sa.Column("response", sa.String(), nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["item.id"], name=op.f("fk_item_text_item_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_item_text")),
    )
    op.create_table(
        "label",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("purpose", sa.String(), nullable=False),
        sa.Column("rubric_version", sa.Integer(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("operation_id", sa.String(), nullable=True),
        sa.Column("seconds", sa.Float(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "purpose IN ('study', 'pilot', 'practice', 'gold')", name=op.f("ck_label_purpose")
        ),
        sa.CheckConstraint("level >= 0 AND level < 7", name=op.f("ck_label_level")),
        sa.ForeignKeyConstraint(["account_id"], ["account.id"], name=op.f("fk_label_account_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_label_item_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_label_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_label_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_label")),
        sa.UniqueConstraint("operation_id", name=op.f("uq_label_operation_id")),
    )
    op.create_index("ix_label_author", "label", ["account_id", "created_at"], unique=False)
    op.create_index("ix_label_item", "label", ["item_id", "account_id"], unique=False)
    op.create_index(op.f("ix_label_load_id"), "label", ["load_id"], unique=False)
    op.create_table(
        "provider_batch",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("worker_id", sa.String(), nullable=False),
        sa.Column("reserved_usd", sa.Float(), nullable=False),
        sa.Column("file_id", sa.String(), nullable=True),
        sa.Column("remote_id", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("fk_provider_batch_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_provider_batch")),
    )
    op.create_index(op.f("ix_provider_batch_run_id"), "provider_batch", ["run_id"], unique=False)
    op.create_table(
        "retirement",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("reason <> ''", name=op.f("ck_retirement_reason")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_retirement_item_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_retirement_load_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_retirement_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_retirement")),
        sa.UniqueConstraint("item_id", name=op.f("uq_retirement_item_id")),
    )
    op.create_index(op.f("ix_retirement_load_id"), "retirement", ["load_id"], unique=False)
    op.create_index(op.f("ix_retirement_study_id"), "retirement", ["study_id"], unique=False)
    op.create_table(
        "review_request",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["account.id"], name=op.f("fk_review_request_account_id")
        ),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_review_request_item_id")),
        sa.ForeignKeyConstraint(
            ["study_id"], ["study.id"], name=op.f("fk_review_request_study_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_review_request")),
    )
    op.create_index(op.f("ix_review_request_item_id"), "review_request", ["item_id"], unique=False)
    op.create_index(
        op.f("ix_review_request_study_id"), "review_request", ["study_id"], unique=False
    )
    op.create_table(
        "rubric_example",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("rubric_version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_rubric_example_item_id")),
        sa.ForeignKeyConstraint(
            ["study_id"], ["study.id"], name=op.f("fk_rubric_example_study_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rubric_example")),
    )
    op.create_index(op.f("ix_rubric_example_item_id"), "rubric_example", ["item_id"], unique=False)
    op.create_index(
        op.f("ix_rubric_example_study_id"), "rubric_example", ["study_id"], unique=False
    )
    op.create_table(
        "ruling",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("rubric_version", sa.Integer(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("seen_label_id", sa.Integer(), nullable=False),
        sa.Column("seen_request_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("level >= 0 AND level < 7", name=op.f("ck_ruling_level")),
        sa.ForeignKeyConstraint(["account_id"], ["account.id"], name=op.f("fk_ruling_account_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_ruling_item_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_ruling_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ruling")),
    )
    op.create_index(op.f("ix_ruling_item_id"), "ruling", ["item_id"], unique=False)
    op.create_index(op.f("ix_ruling_study_id"), "ruling", ["study_id"], unique=False)
    op.create_table(
        "slot",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.CheckConstraint("places >= 0", name=op.f("ck_slot_places")),
        sa.ForeignKeyConstraint(["batch_id"], ["batch.id"], name=op.f("fk_slot_batch_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_slot_item_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_slot_load_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_slot")),
        sa.UniqueConstraint("item_id", "batch_id", name=op.f("uq_slot_item_id_batch_id")),
    )
    op.create_index("ix_slot_batch", "slot", ["batch_id", "id"], unique=False)
    op.create_index(op.f("ix_slot_load_id"), "slot", ["load_id"], unique=False)
    op.create_index(
        "ix_slot_open",
        "slot",
        ["batch_id", "id"],
        unique=False,
        sqlite_where=sa.text("places > 0"),
        postgresql_where=sa.text("places > 0"),
    )
    op.create_table(
        "verdict",
        sa.Column("load_id", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=True),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("served_model", sa.String(), nullable=True),
        sa.Column("prompt_tokens", sa.Integer(), nullable=True),
        sa.Column("cached_tokens", sa.Integer(), nullable=True),
        sa.Column("completion_tokens", sa.Integer(), nullable=True),
        sa.Column("cost_usd", sa.Float(), nullable=True),
        sa.Column("given_by", sa.Integer(), nullable=True),
        sa.Column("handed_over", sa.String(), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("raw", sa.String(), nullable=False),
        sa.Column("reasoning", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "(outcome = 'ok') = (level IS NOT NULL)", name=op.f("ck_verdict_only_ok_has_level")
        ),
        sa.CheckConstraint(
            "outcome IN ('ok', 'filtered', 'refused', 'truncated', 'invalid', 'too_long', 'error')",
            name=op.f("ck_verdict_outcome"),
        ),
        sa.CheckConstraint("level >= 0 AND level < 7", name=op.f("ck_verdict_level")),
        sa.ForeignKeyConstraint(
            ["given_by"], ["judge_version.id"], name=op.f("fk_verdict_given_by")
        ),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_verdict_item_id")),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judge_version.id"], name=op.f("fk_verdict_judge_id")
        ),
        sa.ForeignKeyConstraint(["load_id"], ["load.id"], name=op.f("fk_verdict_load_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_verdict")),
        sa.UniqueConstraint("judge_id", "item_id", name=op.f("uq_verdict_judge_id_item_id")),
    )
    op.create_index(op.f("ix_verdict_item_id"), "verdict", ["item_id"], unique=False)
    op.create_index(op.f("ix_verdict_load_id"), "verdict", ["load_id"], unique=False)
    op.create_index(
        "ix_verdict_tally", "verdict", ["judge_id", "outcome", "given_by", "load_id"], unique=False
    )
    op.create_table(
        "worker",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("reserved_usd", sa.Float(), nullable=False),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("fk_worker_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_worker")),
    )
    op.create_index(op.f("ix_worker_run_id"), "worker", ["run_id"], unique=False)
    op.create_table(
        "claim",
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("worker_id", sa.String(), nullable=True),
        sa.Column("batch_id", sa.String(), nullable=True),
        sa.CheckConstraint(
            "(worker_id IS NULL) <> (batch_id IS NULL)", name=op.f("ck_claim_one_holder")
        ),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["provider_batch.id"], name=op.f("fk_claim_batch_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_claim_item_id")),
        sa.ForeignKeyConstraint(["judge_id"], ["judge_version.id"], name=op.f("fk_claim_judge_id")),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["worker.id"], name=op.f("fk_claim_worker_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("judge_id", "item_id", name=op.f("pk_claim")),
    )
    op.create_index(op.f("ix_claim_batch_id"), "claim", ["batch_id"], unique=False)
    op.create_index(op.f("ix_claim_worker_id"), "claim", ["worker_id"], unique=False)
