"""Creating and opening studies."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, bindparam, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.accounts import ensure_console_owner
from annotate.study.config import GatePolicy, QualityPolicy, StudyConfig
from annotate.study.names import checked_name
from annotate.study.rubric import Rubric
from db.database import Database
from db.errors import UserError
from db.i18n import _
from db.tables.studies import Load, LoadState, RubricRow, StudyRow

DEFAULT_STUDY = "main"
# Starts the name of a study whose first import has not ended. No name that users give has it.
PENDING_MARK = " "
UNDO = "undo"  # the kind of load that withdraws another

# Every label opens its study, so these are built once and a version is parsed once.
_BY_NAME = select(StudyRow).where(col(StudyRow.name) == bindparam("name"))
_LAST_UNDO = select(func.max(Load.id)).where(
    col(Load.study_id) == bindparam("study"),
    col(Load.kind) == UNDO,
    col(Load.state) == LoadState.DONE,
)
_VERSIONS = (
    select(
        col(RubricRow.version),
        col(RubricRow.breaking),
        _LAST_UNDO.scalar_subquery().label("last_undo"),
    )
    .where(col(RubricRow.study_id) == bindparam("study"))
    .order_by(col(RubricRow.version))
)
_parsed_rubrics: dict[tuple[object, ...], Rubric] = {}


@dataclass(frozen=True)
class Study:
    """A study's settings as they were when it was opened. Open it anew for each request."""

    db: Database
    id: int
    name: str
    seed: int
    holdout: float
    raters_per_item: int
    gate: GatePolicy
    quality: QualityPolicy
    synthetic: bool
    rubric: Rubric
    rubric_version: int
    first_counted_version: int  # of the rubric: the last breaking one, else 1
    last_undo: int | None  # the id of that load. Ids read before an undo may be given to other rows


def study_names(db: Database) -> list[str]:
    with db.read() as session:
        names = session.scalars(select(col(StudyRow.name)).order_by(col(StudyRow.id)))
        return [name for name in names if not name.startswith(PENDING_MARK)]


def find_study(db: Database, name: str) -> Study | None:
    with db.read() as session:
        # Through the connection, which skips the ORM: every label comes this way.
        row = session.connection().execute(_BY_NAME, {"name": name.strip()}).first()
        return as_study(db, session, row) if row else None


def open_study(db: Database, name: str = DEFAULT_STUDY) -> Study:
    if study := find_study(db, name):
        return study
    raise UserError(
        _(
            "There is no study “{name}” in {database}. It holds: {names}. Choose one with "
            "--study, or start one with `harmless init`.",
            name=name,
            database=db.name,
            names=", ".join(study_names(db)) or _("none"),
        )
    )


def study_in(db: Database, session: Session, name: str) -> Study:
    """A study that is known to exist, as this transaction sees it."""
    return as_study(db, session, session.connection().execute(_BY_NAME, {"name": name}).one())


def reopened(session: Session, study: Study) -> Study:
    """The study as this transaction sees it."""
    return as_study(study.db, session, session.get_one(StudyRow, study.id))


def ensure_study(
    db: Database,
    name: str = DEFAULT_STUDY,
    config: StudyConfig | None = None,
    *,
    synthetic: bool = False,
) -> Study:
    """The study of this name, created from `config` if there is none yet."""
    name, config = checked_name(name), config or StudyConfig()
    with db.write() as session:
        row = session.scalar(_BY_NAME, {"name": name})
        row = row or add_study(session, name, config, synthetic=synthetic)
        return as_study(db, session, row)


def pending_study(db: Database, name: str) -> Study:
    """A study that nobody can open or list. One that a killed import left is used again."""
    with db.write() as session:
        row = session.scalar(_BY_NAME, {"name": PENDING_MARK + name})
        row = row or add_study(session, PENDING_MARK + name, StudyConfig())
        session.flush()
        return as_study(db, session, row)


def add_study(
    session: Session, name: str, config: StudyConfig, *, synthetic: bool = False
) -> StudyRow:
    row = StudyRow(
        name=name,
        seed=secrets.randbelow(2**31) if config.seed is None else config.seed,
        holdout=config.holdout,
        raters_per_item=config.raters_per_item,
        gate=config.gate.model_dump(),
        quality=config.quality.model_dump(),
        synthetic=synthetic,
    )
    session.add(row)
    session.flush()
    session.add(RubricRow(study_id=row.id, version=1, content=config.rubric().model_dump()))
    if not name.startswith(PENDING_MARK):
        ensure_console_owner(session, row.id)
    return row


def rubric_at(session: Session, study: Study, version: int) -> Rubric:
    return _read_rubric(session, study.id, version)


def _read_rubric(session: Session, study_id: int, version: int) -> Rubric:
    content = session.scalars(
        select(col(RubricRow.content)).where(
            col(RubricRow.study_id) == study_id, col(RubricRow.version) == version
        )
    ).one()
    return Rubric.model_validate(content)


def as_study(db: Database, session: Session, row: StudyRow | Row[Any]) -> Study:
    versions = session.connection().execute(_VERSIONS, {"study": row.id}).all()
    version = versions[-1].version
    key = (db.name, row.id, row.created_at, version)
    if key not in _parsed_rubrics:
        _parsed_rubrics[key] = _read_rubric(session, row.id, version)
    return Study(
        db=db,
        id=row.id,
        name=row.name,
        seed=row.seed,
        holdout=row.holdout,
        raters_per_item=row.raters_per_item,
        gate=GatePolicy.model_validate(row.gate),
        quality=QualityPolicy.model_validate(row.quality),
        synthetic=row.synthetic,
        rubric=_parsed_rubrics[key],
        rubric_version=version,
        first_counted_version=max((each.version for each in versions if each.breaking), default=1),
        last_undo=versions[-1].last_undo,
    )
