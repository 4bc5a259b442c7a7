"""Writing checked items as part of a load."""

from collections.abc import Callable, Iterator

from sqlalchemy.orm import Session

from annotate.chance import rank_of, split_of
from annotate.studies import Study
from db.errors import UserError
from db.loads import PendingLoad, next_id
from db.tables.items import Group, Item, ItemText
from db.tables.studies import StudyRow
from db.wording import _
from harmless.files.bulk import insert_plain, json_text
from harmless.files.item_checks import CheckedItems, PlannedGroup
from harmless.files.language import language_of

_GROUP_COLUMNS = ("id", "load_id", "study_id", "key", "name", "split", "split_from_file")
_ITEM_COLUMNS = (
    *("id", "load_id", "study_id", "group_id", "model", "key", "category"),
    *("language", "rank", "response_length", "content_hash", "edition"),
)
_TEXT_COLUMNS = ("item_id", "extra", "context", "response", "reference")

# The values that follow a row's id. They are worked out before the write lock is taken.
_Values = tuple[object, ...]


def store_items(
    load: PendingLoad, study: Study, checked: CheckedItems, report: Callable[[int], None]
) -> None:
    load.in_chunks(_new_groups(load, study, checked), _write_groups)
    load.in_chunks(_new_items(load, study, checked, report), _write_items)
    load.at_finish(lambda session: _require_same_draw(session, study))


def _new_groups(
    load: PendingLoad, study: Study, checked: CheckedItems
) -> Iterator[tuple[PlannedGroup, _Values]]:
    # In the order of their index, so that each transaction touches few of its pages.
    for key in sorted(checked.groups):
        group = checked.groups[key]
        if group.id is None:
            split = group.split or split_of(study.seed, key, study.holdout).value
            yield group, (load.id, study.id, key, group.name, split, bool(group.split))


def _write_groups(session: Session, chunk: list[tuple[PlannedGroup, _Values]]) -> None:
    rows = []
    for group_id, (group, values) in enumerate(chunk, next_id(session, Group)):
        group.id = group_id
        rows.append((group_id, *values))
    insert_plain(session, Group, _GROUP_COLUMNS, rows)


def _new_items(
    load: PendingLoad, study: Study, checked: CheckedItems, report: Callable[[int], None]
) -> Iterator[tuple[_Values, _Values]]:
    for number, item in enumerate(checked):
        if number % 1000 == 0:
            report(number)
        facts = (
            load.id,
            study.id,
            checked.groups[item.group_key].id,
            item.model,
            item.key,
            item.category,
            str(language_of(item.response)),
            rank_of(study.seed, item.model, item.key),
            len(item.response),
            item.content_hash,
            item.edition,
        )
        extra = json_text(item.extra) if item.extra else "{}"
        yield facts, (extra, _context_text(item.context), item.response, item.reference)


def _context_text(context: list[dict[str, str]]) -> str:
    if len(context) > 1:
        return json_text(context)
    # Encoding one string is several times quicker than encoding a list of objects.
    return f'[{{"role":"user","content":{json_text(context[0]["content"])}}}]'


def _write_items(session: Session, chunk: list[tuple[_Values, _Values]]) -> None:
    numbered = list(enumerate(chunk, next_id(session, Item)))
    insert_plain(session, Item, _ITEM_COLUMNS, [(n, *facts) for n, (facts, _text) in numbered])
    insert_plain(session, ItemText, _TEXT_COLUMNS, [(n, *text) for n, (_facts, text) in numbered])


def _require_same_draw(session: Session, study: Study) -> None:
    row = session.get_one(StudyRow, study.id)
    if (row.seed, row.holdout) != (study.seed, study.holdout):
        raise UserError(
            _("The study's seed or holdout changed meanwhile, so nothing was stored. Import again.")
        )
