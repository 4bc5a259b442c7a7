"""The one place that hides the rows of unfinished loads from every query."""

from sqlalchemy import event, func, select, text
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria
from sqlmodel import col

from db.tables.base import Loaded
from db.tables.items import Group, Item
from db.tables.judging import JudgeVersion, Verdict
from db.tables.labelling import Batch, Label, Slot
from db.tables.people import Account, Member
from db.tables.studies import Load, LoadState

# Children first, which is the order in which an abandoned load is swept.
LOADED_TABLES: tuple[type[Loaded], ...] = (
    Verdict,
    JudgeVersion,
    Label,
    Slot,
    Batch,
    Item,
    Group,
    Member,
    Account,
)

_UNFINISHED = select(col(Load.id)).where(
    col(Load.state).in_([LoadState.PENDING, LoadState.ABANDONED])
)
_ANY_UNFINISHED = text("SELECT 1 FROM load WHERE state IN ('pending', 'abandoned') LIMIT 1")
_FINISHED_ONLY = [
    with_loader_criteria(
        table, func.coalesce(col(table.load_id), 0).not_in(_UNFINISHED), include_aliases=True
    )
    for table in LOADED_TABLES
]


class VisibleSession(Session):
    """Hides pending rows, unless a statement has `execution_options(include_pending=True)`."""


@event.listens_for(VisibleSession, "do_orm_execute")
def _hide_pending_rows(state: ORMExecuteState) -> None:
    wanted = state.is_select and not state.execution_options.get("include_pending")
    if wanted and _has_unfinished_loads(state.session):
        state.statement = state.statement.options(*_FINISHED_ONLY)


def _has_unfinished_loads(session: Session) -> bool:
    """The criteria triple a small query's cost, so they are added only when they can matter.

    The answer holds for a whole transaction: a reader has a snapshot, and a writer is alone.
    """
    if "unfinished" not in session.info:
        session.info["unfinished"] = session.connection().scalar(_ANY_UNFINISHED) is not None
    return bool(session.info["unfinished"])
