"""Listing imports and retirements, and undoing one that nothing depends on."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.manage.retirement import log_undone_retirement
from annotate.queue import leases
from annotate.study.studies import UNDO, Study
from db.bulk_load.leftovers import references
from db.bulk_load.loads import pending_load, sweep
from db.errors import UserError
from db.i18n import _
from db.tables import whole_schema
from db.tables.items import Item, Retirement
from db.tables.judging import Verdict
from db.tables.labelling import Assignment, AssignmentState, Label, Slot
from db.tables.people import Account, Member
from db.tables.studies import Load, LoadState
from harmless.files.imports.undo_checks import dependants

_COUNTED: dict[str, Any] = {
    "items": Item,
    "labels": Label,
    "verdicts": Verdict,
    "retirement": Retirement,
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
    with pending_load(study.db, study.id, UNDO) as load:
        load.at_finish(lambda session: _withdraw(session, study, number))
    sweep(study.db)
    return past


def _past(session: Session, load: Load) -> PastImport:
    def count(table: Any) -> int:
        rows = select(func.count(table.id)).where(table.load_id == load.id)
        return session.connection().scalar(rows) or 0

    # Calling stored labels a random sample adds no label, and can still be undone.
    rows = count(_COUNTED[load.kind]) or (count(Slot) if load.kind == "labels" else 0)
    return PastImport(load.id, load.kind, load.source, rows, load.created_at)


def _undoable(session: Session, study: Study, number: int) -> Load:
    load = session.get(Load, number) if 0 < number < 2**31 else None
    is_ours = load and (load.study_id, load.state) == (study.id, LoadState.DONE)
    if load is None or not is_ours or load.kind not in _COUNTED:
        raise UserError(
            _(
                "This study has no import {id}. (Command line: `harmless import list` shows "
                "the imports.)",
                id=number,
            )
        )
    if found := dependants(session, load):
        raise UserError(
            _(
                "This cannot be undone, because other things now depend on it: {things}. Undo "
                "later imports first, or retire the items, or import corrections.",
                things=", ".join(_(word) for word in found),
            )
        )
    return load


def _withdraw(session: Session, study: Study, number: int) -> None:
    load, connection = _undoable(session, study, number), session.connection()
    # People whom the file named stay if they have since been given anything else.
    for table in (Member, Account):
        name = str(table.__tablename__)
        for child in whole_schema().sorted_tables:
            for key in (key for key in child.foreign_keys if key.column.table.name == name):
                used = references(child, key, number)
                connection.execute(
                    update(table).where(col(table.id).in_(used)).values(load_id=None)
                )
        if table is Member:
            _keep_members_who_worked(session, number)
    if load.kind == "labels":
        _give_places_back(session, study, number)
    log_undone_retirement(session, load)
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
