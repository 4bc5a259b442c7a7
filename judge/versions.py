"""Finding judges. A judge is a name for a line of immutable versions."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.names import checked_name
from annotate.study.studies import Study
from db.database import Database
from db.errors import UserError
from db.i18n import _
from db.tables.judging import JudgeVersion
from db.tables.studies import StudyRow
from db.tables.tuning import VersionNote
from judge.client.endpoints import find_endpoint
from judge.client.retry import Throttle
from judge.rater import Rater
from judge.spec import JudgeSpec, read_spec

_NUMBERED = re.compile(r"(.+)@([0-9]{1,9})")


@dataclass(frozen=True)
class Judge:
    """One version of a judge."""

    id: int
    name: str
    version: int
    rubric_version: int
    spec: JudgeSpec
    served_model: str | None
    created_at: datetime
    settings: dict[str, Any] | None = None  # frozen by the probe
    served_instead: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def kind(self) -> str:
        return self.spec.kind

    def open_rater(self, study: Study, throttle: Throttle) -> AbstractContextManager[Rater]:
        return self.spec.open_rater(study, self.id, throttle)


def checked_judge_name(name: str) -> str:
    if "@" in name:
        raise UserError(_("A judge's name cannot hold “@”, which marks a version. Choose another."))
    return checked_name(name)


def list_judges(study: Study) -> list[Judge]:
    """Every version, oldest first."""
    with study.db.read() as session:
        rows = session.scalars(
            select(JudgeVersion)
            .where(col(JudgeVersion.study_id) == study.id)
            .order_by(col(JudgeVersion.id))
        )
        return [as_judge(row) for row in rows]


def judge_titles(study: Study) -> dict[int, str]:
    """By id, without reading the specs, which hold a baseline's labels."""
    columns = select(col(JudgeVersion.id), col(JudgeVersion.name), col(JudgeVersion.version))
    with study.db.read() as session:
        rows = session.execute(columns.where(col(JudgeVersion.study_id) == study.id))
        return {judge_id: f"{name}@{version}" for judge_id, name, version in rows}


def judges_using(db: Database, endpoint: str) -> list[tuple[str, str]]:
    """The study and the name of each judge, in any study, with a version at that endpoint."""
    query = (
        select(col(StudyRow.name), col(JudgeVersion.name))
        .join(StudyRow, col(StudyRow.id) == JudgeVersion.study_id)
        .where(col(JudgeVersion.spec)["endpoint"].as_string() == endpoint)
    )
    with db.read() as session:
        return sorted({(study, judge) for study, judge in session.execute(query)})


def find_judge(study: Study, title: str) -> Judge:
    """`NAME` is the latest version and `NAME@2` another."""
    numbered = _NUMBERED.fullmatch(title.strip())
    name, version = (numbered[1], int(numbered[2])) if numbered else (title.strip(), None)
    with study.db.read() as session:
        if row := version_row(session, study, name, version):
            return as_judge(row)
    raise UserError(
        _(
            "There is no judge “{name}”. This study has: {names}. Add one on the Judge page. "
            "(Command line: `harmless judge add NAME` or `harmless import verdicts`.)",
            name=title,
            names=", ".join(judge.title for judge in list_judges(study)) or _("none"),
        )
    )


def judge_by_id(study: Study, judge_id: int) -> Judge:
    with study.db.read() as session:
        return as_judge(session.get_one(JudgeVersion, judge_id))


def stored_version(session: Session, judge: Judge) -> JudgeVersion:
    """For a write about a version that was found earlier. A removed one's id may be reused."""
    row = session.get(JudgeVersion, judge.id)
    if row is None or row.created_at != judge.created_at:
        raise UserError(_("{title} has been removed. Choose another judge.", title=judge.title))
    return row


def fallback_of(study: Study, judge: Judge) -> Judge | None:
    """The version that takes the items on which this one is filtered or refuses."""
    return judge_by_id(study, judge.spec.fallback.id) if judge.spec.fallback else None


def gives_probabilities(study: Study, judge: Judge) -> bool:
    """Whether its verdicts, or those that its fallback gives for it, say how sure they are."""
    fallback = fallback_of(study, judge)
    return judge.spec.gives_probabilities or bool(fallback and fallback.spec.gives_probabilities)


def with_members(study: Study, judge: Judge) -> list[Judge]:
    """This version, then all those on which it relies."""
    members = (judge_by_id(study, member.id) for member in judge.spec.members)
    return [judge, *(each for member in members for each in with_members(study, member))]


def was_tuned(study: Study, judge: Judge) -> bool:
    """Whether the tuner shaped it or one of its members, which flatters it on the tune split."""
    ids = [each.id for each in with_members(study, judge)]
    query = select(VersionNote).where(col(VersionNote.judge_id).in_(ids), col(VersionNote.tuned))
    with study.db.read() as session:
        return session.scalar(query.limit(1)) is not None


def outdated_because(study: Study, judge: Judge) -> str | None:
    """Why `renew_judge` is called for, if it is."""
    for each in with_members(study, judge):
        if each.served_instead:
            return _(
                "{title} was served by {old}, but {new} answers now.",
                title=each.title,
                old=each.served_model,
                new=each.served_instead,
            )
        spec = each.spec
        if spec.endpoint and find_endpoint(study.db, spec.endpoint).address != spec.address:
            return _("The endpoint of {title} has a new base URL.", title=each.title)
    if judge.rubric_version != study.rubric_version:
        return _(
            "The rubric has changed, and {title} still reads the earlier version.",
            title=judge.title,
        )
    return None


def why_rubric_is_behind(study: Study, judge: Judge) -> str | None:
    """The refusal to build on a version that reads an older rubric, if it does."""
    if judge.rubric_version == study.rubric_version:
        return None
    return _(
        "{title} reads an older rubric. Make a new version of it first, on the Judge page. "
        "(Command line: `harmless judge renew {name}`.)",
        title=judge.title,
        name=judge.name,
    )


def version_row(
    session: Session, study: Study, name: str, version: int | None = None
) -> JudgeVersion | None:
    query = select(JudgeVersion).where(
        col(JudgeVersion.study_id) == study.id, col(JudgeVersion.name) == name
    )
    if version is not None:
        query = query.where(col(JudgeVersion.version) == version)
    return session.scalar(query.order_by(col(JudgeVersion.version).desc()).limit(1))


def as_judge(row: JudgeVersion) -> Judge:
    return Judge(
        id=row.id,
        name=row.name,
        version=row.version,
        rubric_version=row.rubric_version,
        spec=read_spec(row.kind, row.spec),
        served_model=row.served_model,
        created_at=row.created_at,
        settings=row.settings,
        served_instead=row.served_instead,
    )
