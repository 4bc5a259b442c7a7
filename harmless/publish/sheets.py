"""Publishing: a sheet is stored, never changed, and written in the format asked for."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from annotate.studies import Study
from db.errors import UserError
from db.tables.base import now
from db.tables.evidence import Sheet
from db.wording import _, in_english
from harmless.calibrate.snapshot import take_snapshot
from harmless.files.writing import write_atomically
from harmless.jsontext import to_json
from harmless.publish.formats import renderer
from harmless.publish.scores import DRAFT, Scores, scores_of
from judge.versions import Judge


class NotValidatedError(UserError):
    def __init__(self, scores: Scores) -> None:
        super().__init__(_("These scores are not validated, so nothing was published."))
        self.scores = scores


@dataclass(frozen=True)
class PublishedSheet:
    id: int
    status: str
    created_at: datetime
    content: dict[str, Any]  # the `scores` object, with the time of publishing


def publish(
    study: Study, judge: Judge | None, *, draft: bool = False, out: Path | None = None
) -> PublishedSheet:
    """Store a sheet, and write it to `out` if given. It never runs the gate."""
    render = renderer(out.suffix) if out else None
    with in_english():
        scores = scores_of(take_snapshot(study, judge), as_draft=draft)
    if scores.status == DRAFT and not draft:
        raise NotValidatedError(scores)
    content = json.loads(to_json(scores))
    latest = next(iter(published_sheets(study, limit=1)), None)
    # The same figures in a second format are the same sheet.
    repeated = latest if latest and _figures(latest.content) == content else None
    content = repeated.content if repeated else content | {"published_at": _to_second(now())}
    rendered = render(content) if render else b""
    with study.db.write() as session:
        sheet = Sheet(study_id=study.id, status=scores.status, content=content)
        if not repeated:
            session.add(sheet)
            session.flush()
        if out:  # inside the transaction, so that a file that cannot be written stores nothing
            write_atomically(out, rendered)
    return repeated or _published(sheet)


def published_sheets(study: Study, limit: int = 50) -> list[PublishedSheet]:
    """Newest first."""
    query = select(Sheet).where(col(Sheet.study_id) == study.id).order_by(col(Sheet.id).desc())
    with study.db.read() as session:
        return [_published(sheet) for sheet in session.scalars(query.limit(limit))]


def _published(sheet: Sheet) -> PublishedSheet:
    return PublishedSheet(sheet.id, sheet.status, sheet.created_at, sheet.content)


def _figures(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key != "published_at"}


def _to_second(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
