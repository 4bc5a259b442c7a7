"""Checking rows of items against each other and against the study, before anything is written."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.items import in_parts
from annotate.studies import Study
from db.tables.items import Group, Item, ItemText, Split
from db.wording import _, ngettext
from harmless.files.item_rows import ItemRow, read_item
from harmless.files.lookalikes import warn_of_lookalikes
from harmless.files.lookup import model_names
from harmless.files.report import Place, RowError, Tally, brief
from harmless.files.rows import Row

PART_ROWS = 500
_SPOOL_IN_MEMORY = 32 * 2**20


@dataclass(slots=True)
class PlannedGroup:
    name: str | None
    split: str  # empty until a row or the study says which
    said_at: Place | None = None
    id: int | None = None  # none until it is stored
    is_unsealed: bool = False


class CheckedItems:
    """The new items, whose text waits on disk so that memory does not grow with it."""

    def __init__(self, study: Study | None, tally: Tally, spool: IO[bytes]) -> None:
        self.groups: dict[str, PlannedGroup] = {}
        self._study, self._tally, self._spool = study, tally, spool
        self._parts = 0
        self._seen: dict[str, tuple[Place, int, int, int]] = {}
        self._models: set[str] = set()
        self._new_models: dict[str, None] = {}
        self._new_categories: dict[str, None] = {}
        if study:
            with study.db.read() as session:
                self._models = set(model_names(session, study))

    def __iter__(self) -> Iterator[ItemRow]:
        self._spool.seek(0)
        for _part in range(self._parts):
            yield from map(ItemRow._make, pickle.load(self._spool))

    def add(self, rows: Iterable[Row]) -> None:
        items: list[tuple[Row, ItemRow]] = []
        for row in rows:
            try:
                items.append((row, read_item(row, self._tally)))
            except RowError as error:
                self._tally.refuse(row.place, error)
        stored = self._look_up([item for _row, item in items])
        new = []
        for row, item in items:
            try:
                if self._is_new(row, item, stored.get((item.model, item.key))):
                    new.append(tuple(item))
                else:
                    self._tally.unchanged += 1
            except RowError as error:
                self._tally.refuse(row.place, error)
        self._tally.added += len(new)
        pickle.dump(new, self._spool)
        self._parts += 1

    def compare_names(self) -> None:
        warn_of_lookalikes("model", self._new_models, self._models, self._tally)
        warn_of_lookalikes("category", self._new_categories, (), self._tally)

    def _is_new(self, row: Row, item: ItemRow, stored: Any) -> bool:
        known = self.groups.get(item.group_key)
        is_unsealed = stored.unsealed_in if stored is not None else known and known.is_unsealed
        if is_unsealed and item.split == Split.TEST:
            self._tally.count(_unsealed, row.place)
            item = item._replace(split="")
        if stored is not None:
            self._compare_with_stored(row.place, item, stored)
            return False
        name = f"{item.model}\0{item.key}"
        text, group = hash(item.content_hash), hash(item.group_key)
        details = hash((item.category, frozenset(item.extra.items())))
        if earlier := self._seen.get(name):
            place, earlier_text, earlier_group, earlier_details = earlier
            if (text, group) != (earlier_text, earlier_group):
                raise RowError(_repeat(item, place, bool(row.fields.get("id", "").strip())))
            self._join_group(row.place, item)
            self._tally.count(_repeats if details == earlier_details else _unequal, row.place)
            return False
        self._join_group(row.place, item)
        self._seen[name] = (row.place, text, group, details)
        self._new_models[item.model] = self._new_categories[item.category] = None
        if not item.response.strip():
            self._tally.count(_empty_responses, row.place)
        if "language" in item.extra:
            self._tally.warn(
                _(
                    "The column “language” is kept, but slices by language use the language "
                    "detected in each response. To slice by yours, give the column another name."
                )
            )
        return True

    def _compare_with_stored(self, place: Place, item: ItemRow, stored: Any) -> None:
        if item.content_hash != stored.content_hash:
            raise RowError(
                _(
                    "The study already has the id “{id}” of the model “{model}”, with different "
                    "text. An item's text never changes, so give this one a new id or model.",
                    id=brief(item.key),
                    model=brief(item.model),
                )
            )
        if item.group_name and item.group_key != stored.group_key:
            raise RowError(
                _(
                    "The study already has the id “{id}” in another group, and an item cannot "
                    "move. Restore its group, or leave the cell empty.",
                    id=brief(item.key),
                )
            )
        if item.split and item.split != stored.split:
            raise RowError(_split_conflict(item.split, PlannedGroup(None, stored.split)))
        if item.category not in ("", stored.category):
            self._tally.count(_other_category, place)
        if not item.extra.items() <= stored.extra.items():
            self._tally.count(_other_extras, place)

    def _join_group(self, place: Place, item: ItemRow) -> None:
        group = self.groups.get(item.group_key)
        if group is None:
            group = self.groups[item.group_key] = PlannedGroup(item.group_name, "")
        if item.split and not group.split:
            group.split, group.said_at = item.split, place
        elif item.split and item.split != group.split:
            raise RowError(_split_conflict(item.split, group))

    def _look_up(self, items: list[ItemRow]) -> dict[tuple[str, str], Any]:
        """The stored items of these names. Their stored groups join `groups`."""
        if not self._study or not self._models:
            return {}
        unknown = {item.group_key for item in items if item.group_key not in self.groups}
        groups = select(
            col(Group.key), col(Group.id), col(Group.split), col(Group.unsealed_in)
        ).where(col(Group.study_id) == self._study.id, col(Group.key).in_(unknown))
        with self._study.db.read() as session:
            for key, group_id, split, unsealed_in in session.execute(groups):
                self.groups[key] = PlannedGroup(None, split, None, group_id, bool(unsealed_in))
            known = [item for item in items if item.model in self._models]
            return _stored_items(session, self._study, known) if known else {}


@contextmanager
def checked_items(study: Study | None, rows: Iterable[Row], tally: Tally) -> Iterator[CheckedItems]:
    """Without a study, the rows are checked as if for an empty one."""
    with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        checked = CheckedItems(study, tally, spool)
        for part in in_parts(rows, PART_ROWS):
            checked.add(part)
        checked.compare_names()
        yield checked


def _stored_items(
    session: Session, study: Study, items: list[ItemRow]
) -> dict[tuple[str, str], Any]:
    query: Any = (
        select(
            col(Item.model),
            col(Item.key),
            col(Item.content_hash),
            col(Item.category),
            col(Group.key).label("group_key"),
            col(Group.split),
            col(Group.unsealed_in),
            col(ItemText.extra),
        )
        .join(Group, col(Group.id) == Item.group_id)
        .join(ItemText, col(ItemText.item_id) == Item.id)
        .where(
            col(Item.study_id) == study.id,
            col(Item.model).in_({item.model for item in items}),
            col(Item.key).in_({item.key for item in items}),
        )
    )
    return {(row.model, row.key): row for row in session.execute(query)}


def _repeat(item: ItemRow, earlier: Place, has_id: bool) -> str:
    if has_id:
        return _(
            "The id “{id}” of the model “{model}” is also at {place}, with different text or in "
            "another group. Give each item its own id.",
            id=brief(item.key),
            model=brief(item.model),
            place=earlier,
        )
    return _(
        "The model “{model}” has this prompt at {place} too, with different text or in another "
        "group. Add an id or a model column to tell them apart.",
        model=brief(item.model),
        place=earlier,
    )


def _split_conflict(split: str, group: PlannedGroup) -> str:
    if group.said_at:
        return _(
            "Its split is {split}, but {place} puts the same group or prompt in {other}. A group "
            "stays whole, so give both the same split.",
            split=split,
            place=group.said_at,
            other=group.split,
        )
    return _(
        "Its split is {split}, but the study has its group or prompt in {other}. A group's split "
        "never changes, so correct the cell or leave it empty.",
        split=split,
        other=group.split,
    )


def _unsealed(count: int, first: str) -> str:
    return ngettext(
        "{n} row says test, but its group was unsealed, so it is in the tune split ({first}).",
        "{n} rows say test, but their groups were unsealed, so they are in the tune split "
        "(first: {first}).",
        count,
        first=first,
    )


def _empty_responses(count: int, first: str) -> str:
    return ngettext(
        "{n} item has an empty response ({first}).",
        "{n} items have an empty response (first: {first}).",
        count,
        first=first,
    )


def _repeats(count: int, first: str) -> str:
    return ngettext(
        "{n} row repeats an earlier row, and counts as unchanged ({first}).",
        "{n} rows repeat earlier rows, and count as unchanged (first: {first}).",
        count,
        first=first,
    )


def _unequal(count: int, first: str) -> str:
    return ngettext(
        "{n} row repeats an item with another category or other extra columns. The earlier "
        "row's values are kept ({first}).",
        "{n} rows repeat an item with another category or other extra columns. The earlier "
        "rows' values are kept (first: {first}).",
        count,
        first=first,
    )


def _other_category(count: int, first: str) -> str:
    return ngettext(
        "{n} item is already stored with another category, which is kept ({first}).",
        "{n} items are already stored with another category, which is kept (first: {first}).",
        count,
        first=first,
    )


def _other_extras(count: int, first: str) -> str:
    return ngettext(
        "{n} item is already stored with other values in its extra columns, which are kept "
        "({first}).",
        "{n} items are already stored with other values in their extra columns, which are kept "
        "(first: {first}).",
        count,
        first=first,
    )
