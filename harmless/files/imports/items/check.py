"""Checking rows of items against each other and against the study, before anything is written."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, repeat

from annotate.data.items import model_names
from annotate.study.studies import Study
from db.i18n import _
from db.tables.items import Split
from harmless.files.formats.source import ImportOptions
from harmless.files.imports.blocks import Block
from harmless.files.imports.ids import RepeatNumbers
from harmless.files.imports.items import warnings
from harmless.files.imports.items.parse import ItemColumns, ItemRow, read_items
from harmless.files.imports.items.stored import Edition, stored_editions, stored_groups
from harmless.files.imports.rows import of_retired_items
from harmless.files.imports.similar_names import warn_of_lookalikes
from harmless.files.imports.spool import Spool, spooled
from harmless.files.problems import ImportTally, Place, RowError, brief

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
    """The new items, and the groups that they join."""

    def __init__(
        self,
        study: Study | None,
        tally: ImportTally,
        spool: Spool[ItemColumns],
        options: ImportOptions,
    ) -> None:
        self.replaced: list[int] = []  # the ids of stored items that new text supersedes
        self.unchanged: set[int] = set()  # the ids of stored items that a row repeats
        self._options, self._may_supersede = options, options.supersede is not None
        self._repeats = RepeatNumbers()
        self._files: dict[tuple[str, bool], int] = {}
        self.groups: dict[str, PlannedGroup] = {}
        self._study, self._tally, self._spool = study, tally, spool
        self._seen: dict[str, bytes] = {}
        self._models: set[str] = set()
        self._new_models: dict[str, None] = {}
        self._new_categories: dict[str, None] = {}
        if study:
            with study.db.read() as session:
                self._models = set(model_names(session, study))

    def __iter__(self) -> Iterator[ItemColumns]:
        return iter(self._spool)

    def add(self, block: Block) -> None:
        """Only rows that may clash with another, or with the study, are looked at one by one."""
        block, items = read_items(block, self._tally, self._options)
        if self._options.number_repeats:
            items.keys[:] = map(self._repeats.numbered, items.models, items.keys)
        stored = self._look_up(items)
        names = list(map("\0".join, zip(items.models, items.keys, strict=True)))
        repeated = self._seen.keys() & names
        if len(set(names)) < len(names):
            repeated |= {name for name, count in Counter(names).items() if count > 1}
        file = self._files.setdefault((block.file, block.is_line), len(self._files))
        is_new = [True] * len(names)
        for position, name in enumerate(names) if stored or repeated or any(items.splits) else ():
            try:
                if name in stored or name in repeated:
                    is_new[position] = self._is_new(block, items, position, name, stored.get(name))
                elif split := items.splits[position]:
                    key, group = items.group_keys[position], items.group_names[position]
                    self._join_group(block.place(position), key, group, split)
            except RowError as error:
                self._tally.refuse(block.place(position), error)
                is_new[position] = False
        new, numbers = items.only(is_new), list(compress(block.numbers, is_new))
        texts, details = _hashes(new.content_hashes, new.group_keys, new.categories, new.extras)
        marks = map(_SEEN.pack, repeat(file), numbers, texts, details)
        self._seen.update(zip(compress(names, is_new), marks, strict=True))
        self._keep(new, block, numbers)

    def compare_names(self) -> None:
        warn_of_lookalikes("model", self._new_models, self._models, self._tally)
        warn_of_lookalikes("category", self._new_categories, (), self._tally)

    def _keep(self, new: ItemColumns, block: Block, numbers: list[int]) -> None:
        for key, name in dict(zip(new.group_keys, new.group_names, strict=True)).items():
            if key not in self.groups:
                self.groups[key] = PlannedGroup(name or None, "")
        self._new_models |= dict.fromkeys(new.models)
        self._new_categories |= dict.fromkeys(new.categories)
        for wording, concerns in (
            (warnings.empty_responses, [not text.strip() for text in new.responses]),
            (warnings.numeric_ids, warnings.look_like_floats(new.keys)),
        ):
            for number in compress(numbers, concerns):
                self._tally.count(wording, Place(block.file, number, block.is_line))
        if any("language" in extra for extra in filter(None, new.extras)):
            self._tally.warn(warnings.own_language())
        self._tally.added += len(numbers)
        self._spool.add(new)

    def _is_new(
        self,
        block: Block,
        items: ItemColumns,
        position: int,
        name: str,
        editions: list[Edition] | None,
    ) -> bool:
        place, item = block.place(position), items.row(position)
        if editions:
            if not (corrected := self._new_edition(place, item, editions)):
                return False
            items.replace_row(position, item := corrected)
        (text,), (details,) = _hashes(
            [item.content_hash], [item.group_key], [item.category], [item.extra]
        )
        if earlier := self._seen.get(name):
            file, line, earlier_text, earlier_details = _SEEN.unpack(earlier)
            if text != earlier_text:
                file_name, is_line = list(self._files)[file]
                has_id = bool(block.texts("id")[position].strip())
                raise RowError(warnings.repeat(item, Place(file_name, line, is_line), has_id))
        self._join_group(place, item.group_key, item.group_name, item.split)
        if earlier:
            is_equal = details == earlier_details
            self._tally.count(warnings.repeats if is_equal else warnings.unequal, place)
            self._tally.unchanged += 1
            return False
        file = self._files[place.file, place.is_line]
        self._seen[name] = _SEEN.pack(file, place.number, text, details)
        if editions:
            self._tally.count(warnings.superseding, place)
            self.replaced += [editions[-1].id] if editions[-1].is_used else []
        return True

    def _new_edition(self, place: Place, item: ItemRow, editions: list[Edition]) -> ItemRow | None:
        """What to store, if anything, for a row that has a stored item's model and id."""
        latest = editions[-1]
        same = next((each for each in editions if each.content_hash == item.content_hash), None)
        if same is not None and not same.is_used:
            self._tally.leave_out(of_retired_items, place)
            return None
        if same is None and not self._may_supersede:
            raise RowError(
                _(
                    "The study already has the id “{id}” of the model “{model}”, with different "
                    "text. An item's text never changes, so give this one a new id or model, or "
                    "give a reason to supersede the old one. (Command line: --supersede REASON.)",
                    id=brief(item.key),
                    model=brief(item.model),
                )
            )
        self._compare_with_stored(place, item, latest)
        if same is not None:
            self._tally.unchanged += 1
            self.unchanged.add(same.id)
            return None
        # Its prompt may have been corrected into one that is on the other side of the seal.
        other = self.groups.get(item.group_key)
        if other and other.split not in ("", latest.split):
            raise RowError(_split_conflict(latest.split, other))
        self.groups.setdefault(
            latest.group_key, PlannedGroup(None, latest.split, None, latest.group_id)
        )
        return item._replace(
            group_key=latest.group_key,
            split="",
            category=item.category or latest.category,
            extra=latest.extra | item.extra,
            edition=latest.edition + 1,
        )

    def _compare_with_stored(self, place: Place, item: ItemRow, stored: Edition) -> None:
        if item.group_name and item.group_key != stored.group_key:
            raise RowError(
                _(
                    "The study already has the id “{id}” in another group, and an item cannot "
                    "move. Restore its group, or leave the cell empty.",
                    id=brief(item.key),
                )
            )
        if item.split == Split.TEST and stored.unsealed_in:
            self._tally.count(warnings.unsealed, place)
        elif item.split and item.split != stored.split:
            raise RowError(_split_conflict(item.split, PlannedGroup(None, stored.split)))
        if item.content_hash != stored.content_hash:
            return
        if item.category not in ("", stored.category):
            self._tally.count(warnings.other_category, place)
        if not item.extra.items() <= stored.extra.items():
            self._tally.count(warnings.other_extras, place)

    def _join_group(self, place: Place, key: str, name: str, split: str) -> None:
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = PlannedGroup(name or None, "")
        if split == Split.TEST and group.is_unsealed:
            self._tally.count(warnings.unsealed, place)
        elif split and not group.split:
            group.split, group.said_at = split, place
        elif split and split != group.split:
            raise RowError(_split_conflict(split, group))

    def _look_up(self, items: ItemColumns) -> dict[str, list[Edition]]:
        """The stored editions of these items. Their stored groups join `groups`."""
        if not self._study or not self._models:
            return {}
        unknown = {key for key in items.group_keys if key not in self.groups}
        known = items.only([model in self._models for model in items.models])
        with self._study.db.read() as session:
            for key, group_id, split, unsealed_in in stored_groups(session, self._study, unknown):
                self.groups[key] = PlannedGroup(None, split, None, group_id, bool(unsealed_in))
            return stored_editions(session, self._study, known.models, known.keys)


@contextmanager
def checked_items(
    study: Study | None, blocks: Iterable[Block], tally: ImportTally, options: ImportOptions
) -> Iterator[CheckedItems]:
    """Without a study, the rows are checked as if for an empty one."""
    with spooled() as spool:
        checked = CheckedItems(study, tally, spool, options)
        for block in blocks:
            checked.add(block)
        checked.compare_names()
        yield checked


def _hashes(
    contents: list[str], group_keys: list[str], categories: list[str], extras: list[dict[str, str]]
) -> tuple[Iterator[int], Iterator[int]]:
    """Of each row's text with its group, and of its other details."""
    details = zip(categories, map(frozenset, map(dict.items, extras)), strict=True)
    return map(hash, zip(contents, group_keys, strict=True)), map(hash, details)


def _split_conflict(split: str, group: PlannedGroup) -> str:
    if group.said_at:
        return _(
            "Its split is {split}, but {place} puts the same group or prompt in {other}. A group "
            "cannot be divided, so give both the same split.",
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
