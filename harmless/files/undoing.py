"""Listing imports and retirements, and undoing one that nothing depends on."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Table, func, or_, select, update
from sqlalchemy.orm import Session, aliased
from sqlmodel import col

from annotate import leases
from annotate.studies import Study
from db.errors import UserError
from db.loads import pending_load, sweep
from db.tables import whole_schema
from db.tables.evidence import Audit, Look, Sheet, UnsealingRow
from db.tables.items import Item, Retirement
from db.tables.judging import JudgeKind, JudgeVersion, Verdict
from db.tables.labelling import Assignment, AssignmentState, Label
from db.tables.people import Account, Member
from db.tables.review import Ruling
from db.tables.runs import RunRow
from db.tables.studies import Load, LoadState
from db.visibility import LOADED_TABLES
from db.wording import N_, _

_COUNTED: dict[str, Any] = {
    "items": Item,
    "labels": Label,
    "verdicts": Verdict,
    "retirement": Retirement,
}
_LABELS, _BATCHES = N_("labels"), N_("batches")
_JUDGING, _REVIEW = N_("judges or their verdicts"), N_("rulings or answer keys")
_LATER, _EVIDENCE = N_("later imports or retirements"), N_("looks, audits or sheets")
_WORDS = {
    **dict.fromkeys(("label", "assignment"), _LABELS),
    **dict.fromkeys(("slot", "queue_cursor"), _BATCHES),
    **dict.fromkeys(("item", "retirement"), _LATER),
    **dict.fromkeys(("ruling", "review_request", "rubric_example", "answer_key"), _REVIEW),
    **dict.fromkeys(("look", "audit"), _EVIDENCE),
}


@dataclass(frozen=True)
class PastImport:
    number: int
    kind: str  # items, labels, verdicts or retirement
    source: str  # its files, or a retirement's reason
    rows: int
    created_at: datetime


def list_imports(study: Study) -> list[PastImport]:
    """Those that stored something, newest first."""
    done = select(Load).where(
        col(Load.study_id) == study.id,
        col(Load.state) == LoadState.DONE,
        col(Load.kind).in_(_COUNTED),
    )
    with study.db.read() as session:
        found = [
            _past(session, each) for each in session.scalars(done.order_by(col(Load.id))).all()
        ]
    return [each for each in reversed(found) if each.rows]


def undo_import(study: Study, number: int) -> PastImport:
    """Hide all of it in one transaction, then delete it. Superseded items come back."""
    with study.db.read() as session:
        past = _past(session, _undoable(session, study, number))
    with pending_load(study.db, study.id, "undo") as load:
        load.at_finish(lambda session: _withdraw(session, study, number))
    sweep(study.db)
    return past


def _past(session: Session, load: Load) -> PastImport:
    table = _COUNTED[load.kind]
    rows = session.connection().scalar(select(func.count(table.id)).where(table.load_id == load.id))
    return PastImport(load.id, load.kind, load.source, rows or 0, load.created_at)


def _undoable(session: Session, study: Study, number: int) -> Load:
    load = session.get(Load, number) if 0 < number < 2**31 else None
    is_ours = load and (load.study_id, load.state) == (study.id, LoadState.DONE)
    if load is None or not is_ours or load.kind not in _COUNTED:
        raise UserError(
            _("This study has no import {id}. `harmless import list` shows them.", id=number)
        )
    found = [
        word for word, query in _dependants(load) if session.connection().scalar(query.limit(1))
    ]
    if found:
        raise UserError(
            _(
                "This cannot be undone, because other things now rest on it: {things}. Undo later "
                "imports first, or retire the items, or import corrections.",
                things=", ".join(_(word) for word in dict.fromkeys(found)),
            )
        )
    return load


def _dependants(load: Load) -> list[tuple[str, Any]]:
    """Queries that find a row if something rests on the load, each with a word for it."""

    def since(table: Any) -> Any:
        return select(1).where(table.study_id == load.study_id, table.created_at > load.created_at)

    # These hold their inputs as lists, and undoing must not be a way to a second draw or look.
    found = [(_EVIDENCE, since(table)) for table in (Look, Audit, Sheet, UnsealingRow)]
    found += _referring(load)
    ours = {
        table: select(col(table.item_id)).where(col(table.load_id) == load.id)
        for table in (Label, Verdict, Retirement)
    }
    old, new = aliased(Item), aliased(Item)
    later_edition = (
        select(1)
        .select_from(old)
        .join(
            new,
            (col(new.study_id) == old.study_id)
            & (col(new.model) == old.model)
            & (col(new.key) == old.key),
        )
    )
    later_edition = later_edition.where(
        col(old.id).in_(ours[Retirement]), col(new.load_id) > load.id
    )
    found.append((_LATER, later_edition))
    if load.kind == "items":
        found.append((_JUDGING, since(RunRow)))
    if load.kind == "labels":
        # A later file's labels rely on this one's batch, and a judge may have learnt from it.
        later = select(1).where(col(Label.item_id).in_(ours[Label]), col(Label.load_id) > load.id)
        found.append((_LATER, later))
        found.append((_REVIEW, since(Ruling).where(col(Ruling.item_id).in_(ours[Label]))))
        found.append((_JUDGING, since(JudgeVersion).where(JudgeVersion.kind != JudgeKind.RECORDED)))
    if load.kind == "verdicts":
        names = select(col(JudgeVersion.name)).where(
            col(JudgeVersion.id).in_(
                select(col(Verdict.judge_id)).where(col(Verdict.load_id) == load.id)
            )
        )
        carried_over = since(JudgeVersion).where(col(JudgeVersion.load_id) > load.id)
        found.append(
            (_LATER, carried_over.where(col(JudgeVersion.name).in_(names.correlate(None))))
        )
    return found


def _referring(load: Load) -> list[tuple[str, Any]]:
    """From the schema's foreign keys, so that no table can be forgotten. People are kept."""
    parents = {
        str(table.__tablename__) for table in LOADED_TABLES if table not in (Account, Member)
    }
    return [
        (_WORDS.get(child.name, _JUDGING), _references(child, key, load.id))
        for child in whole_schema().sorted_tables
        for key in child.foreign_keys
        if key.column.table.name in parents and child.name != "item_text"
    ]


def _references(child: Table, key: Any, load_id: int) -> Any:
    parent = key.column.table.alias()
    query = select(1).select_from(child).join(parent, parent.c.id == key.parent)
    query = query.where(parent.c.load_id == load_id)
    if "load_id" in child.c:
        query = query.where(or_(child.c.load_id.is_(None), child.c.load_id != load_id))
    return query


def _withdraw(session: Session, study: Study, number: int) -> None:
    load, connection = _undoable(session, study, number), session.connection()
    # People whom the file named stay if they have since been given anything else.
    for table in (Member, Account):
        name = str(table.__tablename__)
        for child in whole_schema().sorted_tables:
            for key in (key for key in child.foreign_keys if key.column.table.name == name):
                used = _references(child, key, number).with_only_columns(key.parent)
                connection.execute(
                    update(table).where(col(table.id).in_(used)).values(load_id=None)
                )
        if table is Member:
            _keep_members_who_worked(session, number)
    if load.kind == "labels":
        _give_places_back(session, study, number)
    leases.rewind(session, study)
    load.state = LoadState.ABANDONED


def _keep_members_who_worked(session: Session, number: int) -> None:
    theirs = (col(Label.study_id) == Member.study_id, col(Label.account_id) == Member.account_id)
    labelled = select(1).where(*theirs, func.coalesce(Label.load_id, 0) != number)
    handed = select(1).where(
        col(Assignment.study_id) == Member.study_id, col(Assignment.account_id) == Member.account_id
    )
    session.connection().execute(
        update(Member)
        .where(col(Member.load_id) == number, or_(labelled.exists(), handed.exists()))
        .values(load_id=None)
    )


def _give_places_back(session: Session, study: Study, number: int) -> None:
    def label(condition: Any) -> Any:
        same = (
            col(Label.item_id) == Assignment.item_id,
            col(Label.account_id) == Assignment.account_id,
            col(Label.purpose) == Assignment.purpose,
        )
        return select(1).where(*same, condition).exists()

    load_id = func.coalesce(Label.load_id, 0)
    session.connection().execute(
        update(Assignment)
        .where(col(Assignment.study_id) == study.id)
        .where(col(Assignment.state) == AssignmentState.LABELLED)
        .where(label(load_id == number), ~label(load_id != number))
        .values(state=AssignmentState.LAPSED)
    )
    leases.reopen_many(
        session, study, select(col(Label.item_id)).where(col(Label.load_id) == number)
    )
