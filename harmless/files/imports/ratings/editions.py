"""Keeping a rating of superseded text away from the text that took its place."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.data.items import read_contents
from annotate.study.studies import Study
from db.tables.items import Item, Retirement
from harmless.files.imports.rows import Row


def retired_editions(session: Session, study: Study) -> Iterable[tuple[int, str, str, int, str]]:
    """Each retired item's id, model, key and edition, and the reason."""
    query = (
        select(
            col(Item.id), col(Item.model), col(Item.key), col(Item.edition), col(Retirement.reason)
        )
        .join(Retirement, col(Retirement.item_id) == Item.id)
        .where(col(Retirement.study_id) == study.id)
        .execution_options(include_retired=True)
    )
    return session.execute(query)


class Editions:
    """Files name an item by model and id, which its editions share. So a row needs proof."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._earlier: dict[tuple[str, str], list[int]] = defaultdict(list)
        with study.db.read() as session:
            for item_id, model, key, _edition, _reason in retired_editions(session, study):
                self._earlier[model, key].append(item_id)

    def rates_the_latest(self, row: Row, model: str, key: str, item_id: int) -> bool:
        earlier = self._earlier.get((model, key))
        if not earlier:
            return True
        quoted = row.fields.get("response", "").split()
        stated = row.fields.get("item_edition", "").strip()
        is_stated = stated == str(len(earlier) + 1)
        if not quoted or (stated and not is_stated):
            return is_stated
        with self._study.db.read() as session:
            contents = read_contents(session, [item_id, *earlier])
        alike = {each for each, content in contents.items() if content.response.split() == quoted}
        return item_id in alike and (is_stated or len(alike) == 1)
