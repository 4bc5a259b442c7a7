"""Storing verdicts that were made elsewhere. A verdict that changes makes a new version."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.study.studies import Study
from db.bulk_load.loads import PendingLoad
from db.errors import UserError
from db.i18n import _
from db.tables.base import now
from db.tables.judging import JudgeVersion, Verdict
from judge.kinds.recorded import RecordedSpec
from judge.versions import version_row

_PAGE_ROWS = 1000
_STORED: Any = (
    select(
        *(col(Verdict.item_id), col(Verdict.outcome), col(Verdict.level)),
        *(col(Verdict.tags), col(Verdict.reason), col(Verdict.raw)),
    )
    .where(col(Verdict.judge_id) == bindparam("judge"))
    .execution_options(include_sealed=True)
)
_OF_ITEMS = _STORED.where(col(Verdict.item_id).in_(bindparam("items", expanding=True)))
_PAGE = (
    _STORED.where(col(Verdict.item_id) > bindparam("after"))
    .order_by(col(Verdict.item_id))
    .limit(_PAGE_ROWS)
)


class RecordedVerdict(NamedTuple):
    """Its fields are columns of `Verdict`."""

    outcome: str
    level: int | None
    tags: tuple[str, ...]  # in the rubric's order
    reason: str
    raw: str  # the text of a level that could not be read

    @property
    def said(self) -> tuple[object, ...]:
        """Verdicts that agree in this are the same."""
        return self.outcome, self.level, frozenset(self.tags), self.reason


Part = Mapping[int, RecordedVerdict]  # by item id, and few enough for one SQL `IN`


@dataclass(frozen=True)
class Recording:
    """What storing some verdicts under a name would do."""

    name: str
    version: int
    latest_id: int | None  # of the version that is extended or, if any changed, carried over
    parts: Iterable[Part]
    news: set[int]  # the items whose verdict is new or changed
    changed: int
    unchanged: int
    rows: int  # to write


def plan_recording(study: Study, name: str, parts: Iterable[Part]) -> Recording:
    """`parts` are read again by `record`, so that they need never be held all at once."""
    news: set[int] = set()
    changed = unchanged = 0
    with study.db.read() as session:
        latest = _latest_recorded(session, study, name)
        for part in parts:
            stored = _stored(session, _OF_ITEMS, judge=latest.id, items=[*part]) if latest else {}
            same = {item for item, verdict in stored.items() if verdict.said == part[item].said}
            news |= part.keys() - same
            changed, unchanged = changed + len(stored) - len(same), unchanged + len(same)
        if latest is None:
            return Recording(name, 1, None, parts, news, 0, 0, len(news))
        version, rows = latest.version, len(news)
        if changed:
            count = select(func.count(col(Verdict.id))).where(col(Verdict.judge_id) == latest.id)
            version += 1
            rows += session.scalars(count.execution_options(include_sealed=True)).one() - changed
        return Recording(name, version, latest.id, parts, news, changed, unchanged, rows)


def record(
    load: PendingLoad, study: Study, recording: Recording, report: Callable[[int], None]
) -> int:
    """Returns the version's id."""
    news, judge_id = recording.news, recording.latest_id
    verdicts: Iterable[tuple[int, RecordedVerdict]]
    verdicts = (each for part in recording.parts for each in part.items() if each[0] in news)
    if judge_id and recording.changed:
        verdicts = chain(
            (each for each in _all_of(study, judge_id) if each[0] not in news), verdicts
        )
    if judge_id is None or recording.changed:
        judge_id = _add_version(load, study, recording)

    def rows() -> Iterator[dict[str, Any]]:
        shared = {"judge_id": judge_id, "created_at": now()}
        for number, (item_id, verdict) in enumerate(verdicts):
            if number % 1000 == 0:
                report(number)
            yield {"item_id": item_id, **verdict._asdict(), **shared}

    load.insert(Verdict, rows())
    return judge_id


def _add_version(load: PendingLoad, study: Study, recording: Recording) -> int:
    with load.transaction() as session:
        _latest_recorded(session, study, recording.name)  # the name may have been taken since
        version = JudgeVersion(
            study_id=study.id,
            name=recording.name,
            version=recording.version,
            kind=RecordedSpec.kind,
            rubric_version=study.rubric_version,
            spec={},
            load_id=load.id,
        )
        session.add(version)
        session.flush()
        return version.id


def _all_of(study: Study, judge_id: int) -> Iterator[tuple[int, RecordedVerdict]]:
    """A page at a time: an open snapshot would keep SQLite's log growing as the load writes."""
    after = 0
    while True:
        with study.db.read() as session:
            page = _stored(session, _PAGE, judge=judge_id, after=after)
        if not page:
            return
        yield from page.items()
        after = max(page)


def _stored(session: Session, query: Any, **values: object) -> Part:
    return {
        item_id: RecordedVerdict(outcome, level, tuple(tags), reason, raw)
        for item_id, outcome, level, tags, reason, raw in session.execute(query, values)
    }


def _latest_recorded(session: Session, study: Study, name: str) -> JudgeVersion | None:
    """Refuses the name of any other kind of judge."""
    latest = version_row(session, study, name)
    if latest and latest.kind != RecordedSpec.kind:
        raise UserError(
            _(
                "“{name}” is a judge that makes its own verdicts. Import these under another name.",
                name=name,
            )
        )
    return latest
