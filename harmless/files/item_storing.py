"""Writing checked items as part of a load."""

from collections.abc import Callable
from typing import Any

from sqlalchemy.orm import Session

from annotate.chance import rank_of, split_of
from annotate.studies import Study
from db.errors import UserError
from db.loads import PendingLoad, insert_rows, next_id
from db.tables.items import Group, Item, ItemText
from db.tables.studies import StudyRow
from db.wording import _
from harmless.files.item_checks import CheckedItems
from harmless.files.item_rows import ItemRow
from harmless.files.language import language_of

# An item with its language and rank, which are worked out before the write lock is taken.
_Ready = tuple[ItemRow, str, int]


def store_items(
    load: PendingLoad, study: Study, checked: CheckedItems, report: Callable[[int], None]
) -> None:
    def ready(number: int, item: ItemRow) -> _Ready:
        if number % 1000 == 0:
            report(number)
        return item, language_of(item.response).value, rank_of(study.seed, item.model, item.key)

    def write(session: Session, chunk: list[_Ready]) -> None:
        _write_groups(session, load, study, checked, chunk)
        numbered = list(enumerate(chunk, next_id(session, Item)))
        items = [
            {
                "id": item_id,
                "load_id": load.id,
                "study_id": study.id,
                "group_id": checked.groups[item.group_key].id,
                "model": item.model,
                "key": item.key,
                "category": item.category,
                "language": language,
                "rank": rank,
                "response_length": len(item.response),
                "content_hash": item.content_hash,
            }
            for item_id, (item, language, rank) in numbered
        ]
        insert_rows(session, Item, items)
        insert_rows(session, ItemText, [_text(item_id, each[0]) for item_id, each in numbered])

    load.in_chunks((ready(number, item) for number, item in enumerate(checked)), write)
    load.at_finish(lambda session: _require_same_draw(session, study))


def _write_groups(
    session: Session, load: PendingLoad, study: Study, checked: CheckedItems, chunk: list[_Ready]
) -> None:
    first_id = next_id(session, Group)
    rows: list[dict[str, Any]] = []
    for item, _language, _rank in chunk:
        group = checked.groups[item.group_key]
        if group.id is None:
            group.id = first_id + len(rows)
            rows.append(
                {
                    "id": group.id,
                    "load_id": load.id,
                    "study_id": study.id,
                    "key": item.group_key,
                    "name": group.name,
                    "split": group.split or split_of(study.seed, item.group_key, study.holdout),
                    "split_from_file": bool(group.split),
                }
            )
    insert_rows(session, Group, rows)


def _text(item_id: int, item: ItemRow) -> dict[str, Any]:
    return {
        "item_id": item_id,
        "extra": item.extra,
        "context": item.context,
        "response": item.response,
        "reference": item.reference,
    }


def _require_same_draw(session: Session, study: Study) -> None:
    row = session.get_one(StudyRow, study.id)
    if (row.seed, row.holdout) != (study.seed, study.holdout):
        raise UserError(
            _("The study's seed or holdout changed meanwhile, so nothing was stored. Import again.")
        )
