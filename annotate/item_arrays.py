"""A study's items in use as arrays, in the order of their ids."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import case, func, select
from sqlmodel import col

from annotate.studies import Study
from db.columns import NONE, Bools, Coded, Ints, Places, Rows
from db.series import Reading, Series
from db.tables.evidence import UnsealingRow
from db.tables.items import Group, Item, Retirement, Split
from db.tables.labelling import Batch, BatchKind, Slot

FIELDS = ("model", "category", "language")


@dataclass(frozen=True, eq=False)
class Items:
    """It outlives labels and verdicts, so what is worked out from it alone is kept on it."""

    ids: Ints
    group: Ints
    rank: Ints
    response_length: NDArray[np.signedinteger[Any]]
    is_test: Bools
    # The round that ended an item's time in the test split, else 0.
    unsealed_in: NDArray[np.signedinteger[Any]]
    fields: dict[str, Coded]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Ints) -> "Items":
        columns = (self.ids, self.group, self.rank, self.response_length)
        columns = (*columns, self.is_test, self.unsealed_in)
        fields = {name: column.take(positions) for name, column in self.fields.items()}
        return Items(*(column[positions] for column in columns), fields)

    @cached_property
    def places(self) -> Places:
        return Places(self.ids)

    def among(self, item_ids: Sequence[int] | NDArray[Any]) -> Bools:
        """Which items these ids name. Those of others are passed over."""
        positions, named = self.places.of(np.asarray(item_ids, np.int64)), np.zeros(len(self), bool)
        named[positions[positions != NONE]] = True
        return named

    @cached_property
    def model(self) -> NDArray[np.object_]:
        return self.fields["model"].texts()

    @cached_property
    def by_model(self) -> dict[str, Ints]:
        """Positions."""
        return {model: np.flatnonzero(its) for model, its in self.fields["model"].masks()}

    @cached_property
    def model_hashes(self) -> dict[str, str]:
        """Of each model's ids. Audits store them."""
        return {
            model: hashlib.sha256(self.ids[its].astype("<i8", copy=False).data).hexdigest()
            for model, its in self.by_model.items()
        }


def read_items(source: Reading, study: Study) -> Items:
    numbers = {"group": Item.group_id, "rank": Item.rank, "length": Item.response_length}
    texts = {name: getattr(Item, name) for name in FIELDS}
    items = source.rows(Series("items", Item, col(Item.study_id) == study.id, numbers, texts))
    ours = col(Retirement.study_id) == study.id
    retired = source.rows(Series("retirements", Retirement, ours, {"item": Retirement.item_id}))
    tables = (items, read_groups(source, study), retired)
    return source.derived("items in use", tables, lambda: _in_use(*tables))


def read_groups(source: Reading, study: Study) -> Rows:
    # Only an unsealing changes a group, so each begins another series.
    unsealings = select(func.count()).where(col(UnsealingRow.study_id) == study.id)
    numbers = {
        "is_test": case((col(Group.split) == Split.TEST, 1), else_=0),
        "unsealed_in": func.coalesce(Group.unsealed_in, 0),
    }
    name = f"groups after {source.session.connection().scalar(unsealings)} unsealings"
    return source.rows(Series(name, Group, col(Group.study_id) == study.id, numbers))


def read_slots(source: Reading, study: Study) -> Rows:
    """Each with its `batch` and its `item`, which may have been retired."""
    ours = col(Slot.batch_id).in_(select(col(Batch.id)).where(col(Batch.study_id) == study.id))
    return source.rows(Series("slots", Slot, ours, {"batch": Slot.batch_id, "item": Slot.item_id}))


def in_blind_batches(source: Reading, study: Study, items: Items) -> Bools:
    blind = select(col(Batch.id)).where(
        col(Batch.study_id) == study.id, col(Batch.kind) == BatchKind.BLIND
    )
    batches, slots = sorted(source.session.scalars(blind)), read_slots(source, study)
    return source.derived(
        "blind",
        (items, slots, batches),
        lambda: items.among(slots["item"][np.isin(slots["batch"], batches)]),
    )


def _in_use(items: Rows, groups: Rows, retired: Rows) -> Items:
    if len(retired):
        items = items.where(~np.isin(items["id"], retired["item"]))
    group = Places(groups["id"]).of(items["group"])
    if (group == NONE).any():
        raise LookupError("an item's group is missing")
    fields = {name: items.coded(name) for name in FIELDS}
    return Items(
        ids=items.ints("id"),
        group=items.ints("group"),
        rank=items.ints("rank"),
        response_length=items["length"],
        is_test=(groups["is_test"] == 1)[group],
        unsealed_in=groups["unsealed_in"][group],
        fields={name: column.without_unused() for name, column in fields.items()},
    )
