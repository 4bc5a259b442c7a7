"""What rests on an import, and so keeps it from being undone."""

from typing import Any

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session, aliased
from sqlmodel import col

from db.bulk_load.leftovers import references
from db.i18n import N_
from db.tables import whole_schema
from db.tables.evidence import Audit, Look, Sheet, UnsealingRow
from db.tables.items import Group, Item, Retirement, Split
from db.tables.jobs import JobData, JobRow
from db.tables.judging import JudgeVersion, Verdict
from db.tables.labelling import Label
from db.tables.people import Account, Member
from db.tables.review import Ruling
from db.tables.runs import RunRow
from db.tables.studies import Load
from db.visibility import LOADED_TABLES
from judge.runs.runs import UNFINISHED
from judge.spec import read_spec

Queries = list[tuple[str, Any]]  # each finds a row if what its word names rests on the load

_RUNS = N_("judge runs that have not ended")
_JOBS = N_("tunings or probes that have not ended")  # they keep the ids of their items
_LABELS, _BATCHES = N_("labels"), N_("batches")
_JUDGING, _REVIEW = N_("judges or their verdicts"), N_("rulings or answer keys")
_LATER, _EVIDENCE = N_("later imports or retirements"), N_("validation attempts, audits or sheets")
_WORDS = {
    **dict.fromkeys(("label", "assignment"), _LABELS),
    **dict.fromkeys(("slot", "queue_cursor"), _BATCHES),
    **dict.fromkeys(("item", "retirement"), _LATER),
    **dict.fromkeys(("ruling", "review_request", "rubric_example", "answer_key"), _REVIEW),
    **dict.fromkeys(("look", "audit", "audit_item"), _EVIDENCE),
}


def dependants(session: Session, load: Load) -> list[str]:
    """Words for what uses the load's rows, to be translated.

    Foreign keys show most of it. Looks, audits, sheets and judges hold their inputs as lists, and
    undoing must not be a way to a second draw or look.
    """
    connection = session.connection()
    by_kind = {"items": _on_items, "labels": _on_labels, "verdicts": _on_verdicts}
    queries = _on_retirements(load) + _referring(load)
    queries += by_kind[load.kind](load) if load.kind in by_kind else []
    found = [word for word, query in queries if connection.scalar(query.limit(1))]
    if _has_taught_a_judge(session, load):
        found.append(_JUDGING)
    return list(dict.fromkeys(found))


def _since(load: Load, table: Any) -> Select[int]:
    return select(1).where(table.study_id == load.study_id, table.created_at > load.created_at)


def _jobs_after(load: Load) -> Select[int]:
    """Tunings and probes that were worked after the load. A resumed one may be older than it."""
    return select(1).where(
        col(JobRow.study_id) == load.study_id,
        col(JobRow.judge_id).is_not(None),
        col(JobRow.heartbeat_at) > load.created_at,
    )


def _items_of(load: Load, table: Any) -> Select[int]:
    item_id = col(Item.id) if table is Item else table.item_id
    return select(item_id).where(table.load_id == load.id).correlate(None)


def _audits_of(load: Load, item_ids: Select[int]) -> Select[int]:
    models = select(col(Item.model)).where(col(Item.id).in_(item_ids))
    return _since(load, Audit).where(col(Audit.model).in_(models))


def _on_retirements(load: Load) -> Queries:
    """Those of a superseding import too."""
    retired = _items_of(load, Retirement)
    old, new = aliased(Item), aliased(Item)
    later_edition = select(1).where(
        col(old.id).in_(retired),
        col(new.study_id) == old.study_id,
        col(new.model) == old.model,
        col(new.key) == old.key,
        col(new.load_id) > load.id,
    )
    return [
        *(
            (_EVIDENCE, _since(load, table).where(retired.exists()))
            for table in (Look, Sheet, UnsealingRow)
        ),
        (_EVIDENCE, _audits_of(load, retired)),
        (_LATER, later_edition),
    ]


def _on_items(load: Load) -> Queries:
    """A look uses only items with labels, which have a foreign key."""
    items = _items_of(load, Item)
    # A resumed run takes in the items of that day, however old the run is.
    unfinished = select(1).where(
        col(RunRow.study_id) == load.study_id,
        col(RunRow.state).in_(UNFINISHED),
        col(RunRow.last_item_id) >= items.order_by(col(Item.id)).limit(1).scalar_subquery(),
    )
    return [
        (_EVIDENCE, _since(load, Sheet)),
        (_EVIDENCE, _since(load, UnsealingRow)),
        (_EVIDENCE, _audits_of(load, items)),
        (_RUNS, unfinished),
        (_JOBS, _jobs_after(load).where(col(JobRow.id).in_(select(col(JobData.job_id))))),
    ]


def _on_labels(load: Load) -> Queries:
    labelled = _items_of(load, Label)

    def is_in(split: Split) -> Any:
        groups = select(1).select_from(Item).join(Group, col(Group.id) == Item.group_id)
        return groups.where(col(Item.id).in_(labelled), col(Group.split) == split).exists()

    # A look at an audit may use its tune items as well.
    is_audited = select(1).where(col(Audit.study_id) == load.study_id).exists()
    # A later file's labels rely on this one's batch.
    later = select(1).where(col(Label.item_id).in_(labelled), col(Label.load_id) > load.id)
    return [
        (_EVIDENCE, _since(load, Sheet)),
        (_EVIDENCE, _since(load, UnsealingRow)),
        (_EVIDENCE, _audits_of(load, labelled)),
        (_EVIDENCE, _since(load, Look).where(or_(is_in(Split.TEST), is_audited))),
        (_LATER, later),
        (_REVIEW, _since(load, Ruling).where(col(Ruling.item_id).in_(labelled))),
        (_JUDGING, _jobs_after(load).where(is_in(Split.TUNE))),
    ]


def _on_verdicts(load: Load) -> Queries:
    judges = select(col(Verdict.judge_id)).where(col(Verdict.load_id) == load.id)
    ours = aliased(JudgeVersion)
    names = select(col(ours.name)).where(col(ours.id).in_(judges))
    titles = names.with_only_columns(col(ours.name).concat("@").concat(col(ours.version)))
    scored_by = col(Sheet.content)[("provenance", "judge")].as_string()
    carried_over = _since(load, JudgeVersion).where(
        col(JudgeVersion.load_id) > load.id, col(JudgeVersion.name).in_(names)
    )
    return [
        (_EVIDENCE, _since(load, Look).where(col(Look.judge_id).in_(judges))),
        (_EVIDENCE, _since(load, Audit).where(col(Audit.judge_id).in_(judges))),
        (_EVIDENCE, _since(load, Sheet).where(scored_by.in_(titles))),
        (_LATER, carried_over),
    ]


def _has_taught_a_judge(session: Session, load: Load) -> bool:
    table = {"items": Item, "labels": Label}.get(load.kind)
    connection = session.connection()
    specs = _since(load, JudgeVersion).with_only_columns(
        col(JudgeVersion.kind), col(JudgeVersion.spec)
    )
    used = {item for row in connection.execute(specs) for item in read_spec(*row).learns_from}
    return bool(table and used and not used.isdisjoint(connection.scalars(_items_of(load, table))))


def _referring(load: Load) -> Queries:
    """From the schema's foreign keys, so that no table can be forgotten. People are kept."""
    parents = {
        str(table.__tablename__) for table in LOADED_TABLES if table not in (Account, Member)
    }
    return [
        (_WORDS.get(child.name, _JUDGING), references(child, key, load.id))
        for child in whole_schema().sorted_tables
        for key in child.foreign_keys
        if key.column.table.name in parents and child.name != "item_text"
    ]
