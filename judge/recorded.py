"""Judges whose verdicts were made elsewhere. A verdict that changes makes a new version."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.studies import Study
from db.errors import UserError
from db.loads import PendingLoad
from db.tables.base import now
from db.tables.judging import JudgeKind, JudgeVersion, Outcome, Verdict
from db.wording import _
from judge.versions import version_row


@dataclass(frozen=True, slots=True)
class RecordedVerdict:
    outcome: Outcome
    level: int | None
    tags: frozenset[str]
    reason: str
    raw: str = field(compare=False)  # the text of a level that could not be read


@dataclass(frozen=True)
class Recording:
    """What storing some verdicts under a name would do."""

    name: str
    version: int
    judge_id: int | None  # none where the version is new
    verdicts: dict[int, RecordedVerdict]  # to write, by item id, with those carried over
    new: int
    changed: int


def plan_recording(study: Study, name: str, verdicts: Mapping[int, RecordedVerdict]) -> Recording:
    with study.db.read() as session:
        latest = version_row(session, study, name)
        if latest is None:
            return Recording(name, 1, None, dict(verdicts), len(verdicts), 0)
        if latest.kind != JudgeKind.RECORDED:
            raise _name_taken(name)
        stored = _stored(session, latest.id)
        new = {item: verdict for item, verdict in verdicts.items() if item not in stored}
        changed = {
            item: verdict
            for item, verdict in verdicts.items()
            if stored.get(item, verdict) != verdict
        }
        if not changed:
            return Recording(name, latest.version, latest.id, new, len(new), 0)
        return Recording(
            name, latest.version + 1, None, stored | changed | new, len(new), len(changed)
        )


def record(
    load: PendingLoad, study: Study, recording: Recording, report: Callable[[int], None]
) -> None:
    judge_id = recording.judge_id or _add_version(load, study, recording)

    def rows() -> Iterator[dict[str, Any]]:
        recorded_at = now()
        for number, (item_id, verdict) in enumerate(recording.verdicts.items()):
            if number % 1000 == 0:
                report(number)
            yield {
                "judge_id": judge_id,
                "item_id": item_id,
                "outcome": verdict.outcome,
                "level": verdict.level,
                "tags": study.rubric.in_tag_order(verdict.tags),
                "reason": verdict.reason,
                "raw": verdict.raw,
                "created_at": recorded_at,
            }

    load.insert(Verdict, rows())


def _add_version(load: PendingLoad, study: Study, recording: Recording) -> int:
    with load.transaction() as session:
        latest = version_row(session, study, recording.name)
        if latest and latest.kind != JudgeKind.RECORDED:
            raise _name_taken(recording.name)
        version = JudgeVersion(
            study_id=study.id,
            name=recording.name,
            version=recording.version,
            kind=JudgeKind.RECORDED,
            rubric_version=study.rubric_version,
            spec={},
            load_id=load.id,
        )
        session.add(version)
        session.flush()
        return version.id


def _stored(session: Session, judge_id: int) -> dict[int, RecordedVerdict]:
    query = select(
        col(Verdict.item_id),
        col(Verdict.outcome),
        col(Verdict.level),
        col(Verdict.tags),
        col(Verdict.reason),
        col(Verdict.raw),
    ).where(col(Verdict.judge_id) == judge_id)
    return {
        item_id: RecordedVerdict(Outcome(outcome), level, frozenset(tags), reason, raw)
        for item_id, outcome, level, tags, reason, raw in session.execute(query)
    }


def _name_taken(name: str) -> UserError:
    return UserError(
        _(
            "“{name}” is a judge that makes its own verdicts. Import these under another name.",
            name=name,
        )
    )
