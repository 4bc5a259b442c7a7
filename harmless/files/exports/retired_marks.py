"""The columns by which an export tells an item's editions apart."""

from sqlalchemy.orm import Session

from annotate.study.studies import Study
from harmless.files.imports.ratings.editions import retired_editions


class RetiredMarks:
    """A study that has retired nothing exports no such column."""

    def __init__(self, session: Session, study: Study, *, history: bool) -> None:
        self.retired: dict[int, tuple[int, str]] = {}  # edition and reason, by item id
        self._last: dict[tuple[str, str], int] = {}
        for item_id, model, key, edition, reason in retired_editions(session, study):
            self.retired[item_id] = (edition, reason)
            self._last[model, key] = max(edition, self._last.get((model, key), 0))
        self.history = history
        self.columns = ("item_edition", "retired_reason")[: bool(self.retired) * (1 + history)]

    def of(self, item_id: int, model: str, key: str) -> dict[str, object]:
        if not self.columns:
            return {}
        values = self.retired.get(item_id) or (self._last.get((model, key), 0) + 1, "")
        return dict(zip(self.columns, values, strict=False))
