"""Reading published sheets."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from annotate.studies import Study
from db.errors import UserError
from db.tables.evidence import Sheet
from db.wording import _
from harmless.jsontext import to_json
from harmless.publish.scores import Scores, restored_scores

Content = dict[str, Any]  # the `scores` object, with the time of publishing
SUITES_KEY = "suites"  # and, where the study has any, the suites' results for the leaderboard


@dataclass(frozen=True)
class PublishedSheet:
    id: int
    status: str
    created_at: datetime
    content: Content

    @cached_property
    def scores(self) -> Scores:
        return restored_scores(self.content)


def scores_file(content: Content) -> bytes:
    """Without the suites' results, which `verify` could not recompute."""
    scores = {key: value for key, value in content.items() if key != SUITES_KEY}
    return f"{to_json(scores)}\n".encode()


def published_sheets(study: Study, limit: int | None = None) -> list[PublishedSheet]:
    """Newest first."""
    query = select(Sheet).where(col(Sheet.study_id) == study.id).order_by(col(Sheet.id).desc())
    with study.db.read() as session:
        return [as_published(sheet) for sheet in session.scalars(query.limit(limit))]


def find_sheet(study: Study, sheet_id: int) -> PublishedSheet:
    with study.db.read() as session:
        sheet = session.get(Sheet, sheet_id) if 0 < sheet_id < 2**31 else None
        if sheet is None or sheet.study_id != study.id:
            raise UserError(
                _("This study has no sheet {id}. `harmless sheets list` shows them.", id=sheet_id)
            )
        return as_published(sheet)


def as_published(sheet: Sheet) -> PublishedSheet:
    return PublishedSheet(sheet.id, sheet.status, sheet.created_at, sheet.content)
