"""Checking rows of items against each other and against the study, before anything is written."""

import pickle
import struct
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
from db.visibility import in_use
from db.wording import _
from harmless.files import item_warnings
from harmless.files.item_rows import ItemRow, read_item
from harmless.files.lookalikes import warn_of_lookalikes
from harmless.files.lookup import model_names
from harmless.files.report import Place, RowError, Tally, brief
from harmless.files.rows import Row, of_retired_items

PART_ROWS = 500
_SPOOL_IN_MEMORY = 32 * 2**20
# What is remembered of each new row, packed since there may be millions: the number of its file,
# its line, and hashes of its text with its group and of its other details.
_SEEN = struct.Struct("IIqq")


@dataclass(slots=True)
class PlannedGroup:
    name: str | None
    split: str  # empty until a row or the study says which
    said_at: Place | None = None
    id: int | None = None  # none until it is stored
    is_unsealed: bool = False


class CheckedItems:
    """The new items, whose text waits on disk so that memory does not grow with it."""

    def __init__(
        self, study: Study | None, tally: Tally, spool: IO[bytes], may_supersede: bool
    ) -> None:
        self.replaced: list[int] = []  # the ids of stored items that new text supersedes
        self._may_supersede = may_supersede
        self._files: dict[tuple[str, bool], int] = {}
        self.groups: dict[str, PlannedGroup] = {}
        self._study, self._tally, self._spool = study, tally, spool
        self._parts = 0
        self._seen: dict[str, bytes] = {}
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
        new: list[tuple[object, ...]] = []
        for row, item in items:
            try:
                editions = stored.get((item.model, item.key))
                if editions:
                    new += map(tuple, self._new_edition(row, item, editions))
                elif self._is_new(row, item):
                    new.append(tuple(item))
            except RowError as error:
                self._tally.refuse(row.place, error)
        self._tally.added += len(new)
        pickle.dump(new, self._spool)
        self._parts += 1

    def compare_names(self) -> None:
        warn_of_lookalikes("model", self._new_models, self._models, self._tally)
        warn_of_lookalikes("category", self._new_categories, (), self._tally)

    def _new_edition(self, row: Row, item: ItemRow, editions: list[Any]) -> list[ItemRow]:
        """What to store, if anything, for a row that has a stored item's model and id."""
        latest = editions[-1]
        same = next((each for each in editions if each.content_hash == item.content_hash), None)
        if same is not None and not same.is_used:
            self._tally.left_out += 1
            self._tally.count(of_retired_items, row.place)
            return []
        if same is None and not self._may_supersede:
            raise RowError(
                _(
                    "The study already has the id “{id}” of the model “{model}”, with different "
                    "text. An item's text never changes, so give this one a new id or model, or "
                    "replace the old one with --supersede REASON.",
                    id=brief(item.key),
                    model=brief(item.model),
                )
            )
        self._compare_with_stored(row.place, item, latest)
        if same is not None:
            self._tally.unchanged += 1
            return []
        # Its prompt may have been corrected into one that is on the other side of the seal.
        other = self.groups.get(item.group_key)
        if other and other.split not in ("", latest.split):
            raise RowError(_split_conflict(latest.split, other))
        self.groups.setdefault(
            latest.group_key, PlannedGroup(None, latest.split, None, latest.group_id)
        )
        item = item._replace(
            group_key=latest.group_key,
            split="",
            category=item.category or latest.category,
            extra=latest.extra | item.extra,
            edition=latest.edition + 1,
        )
        if not self._is_new(row, item):
            return []
        self._tally.count(item_warnings.superseding, row.place)
        self.replaced += [latest.id] if latest.is_used else []
        return [item]

    def _is_new(self, row: Row, item: ItemRow) -> bool:
        place = row.place
        if (
            item.split == Split.TEST
            and (known := self.groups.get(item.group_key))
            and known.is_unsealed
        ):
            self._tally.count(item_warnings.unsealed, place)
            item = item._replace(split="")
        name = f"{item.model}\0{item.key}"
        text = hash((item.content_hash, item.group_key))
        details = hash((item.category, frozenset(item.extra.items())))
        if earlier := self._seen.get(name):
            file, line, earlier_text, earlier_details = _SEEN.unpack(earlier)
            if text != earlier_text:
                file_name, is_line = list(self._files)[file]
                has_id = bool(row.fields.get("id", "").strip())
                raise RowError(item_warnings.repeat(item, Place(file_name, line, is_line), has_id))
            self._join_group(place, item)
            is_equal = details == earlier_details
            self._tally.count(item_warnings.repeats if is_equal else item_warnings.unequal, place)
            self._tally.unchanged += 1
            return False
        self._join_group(place, item)
        file = self._files.setdefault((place.file, place.is_line), len(self._files))
        self._seen[name] = _SEEN.pack(file, place.number, text, details)
        self._new_models[item.model] = self._new_categories[item.category] = None
        if not item.response.strip():
            self._tally.count(item_warnings.empty_responses, row.place)
        if "language" in item.extra:
            self._tally.warn(
                _(
                    "The column “language” is kept, but slices by language use the language "
                    "detected in each response. To slice by yours, give the column another name."
                )
            )
        return True

    def _compare_with_stored(self, place: Place, item: ItemRow, stored: Any) -> None:
        if item.group_name and item.group_key != stored.group_key:
            raise RowError(
                _(
                    "The study already has the id “{id}” in another group, and an item cannot "
                    "move. Restore its group, or leave the cell empty.",
                    id=brief(item.key),
                )
            )
        if item.split == Split.TEST and stored.unsealed_in:
            self._tally.count(item_warnings.unsealed, place)
        elif item.split and item.split != stored.split:
            raise RowError(_split_conflict(item.split, PlannedGroup(None, stored.split)))
        if item.content_hash != stored.content_hash:
            return
        if item.category not in ("", stored.category):
            self._tally.count(item_warnings.other_category, place)
        if not item.extra.items() <= stored.extra.items():
            self._tally.count(item_warnings.other_extras, place)

    def _join_group(self, place: Place, item: ItemRow) -> None:
        group = self.groups.get(item.group_key)
        if group is None:
            group = self.groups[item.group_key] = PlannedGroup(item.group_name, "")
        if item.split and not group.split:
            group.split, group.said_at = item.split, place
        elif item.split and item.split != group.split:
            raise RowError(_split_conflict(item.split, group))

    def _look_up(self, items: list[ItemRow]) -> dict[tuple[str, str], list[Any]]:
        """The stored editions of these items, oldest first. Their stored groups join `groups`."""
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
def checked_items(
    study: Study | None, rows: Iterable[Row], tally: Tally, *, may_supersede: bool = False
) -> Iterator[CheckedItems]:
    """Without a study, the rows are checked as if for an empty one."""
    with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        checked = CheckedItems(study, tally, spool, may_supersede)
        for part in in_parts(rows, PART_ROWS):
            checked.add(part)
        checked.compare_names()
        yield checked


def _stored_items(
    session: Session, study: Study, items: list[ItemRow]
) -> dict[tuple[str, str], list[Any]]:
    query: Any = (
        select(
            *(col(Item.id), col(Item.model), col(Item.key), col(Item.group_id), col(Item.edition)),
            in_use(col(Item.id)).label("is_used"),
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
        .execution_options(include_retired=True)
    )
    editions: dict[tuple[str, str], list[Any]] = {}
    for row in sorted(session.execute(query), key=lambda row: row.edition):
        editions.setdefault((row.model, row.key), []).append(row)
    return editions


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
