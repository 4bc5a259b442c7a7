"""A study's labels as arrays. A test holds them equal to what `annotate.labels` selects in SQL."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, case, func, select
from sqlmodel import col

from annotate.item_arrays import Items, read_items, slot_series
from annotate.studies import Study
from db.columns import NONE, Bools, Coded, Ints, Rows
from db.series import Reading, Series
from db.tables.labelling import Batch, Label, Purpose
from db.tables.people import Member


@dataclass(frozen=True, eq=False)
class Labels:
    """One entry for each label that counts, by item and then by person."""

    id: Ints
    item: Ints  # a position among the items
    account: Ints
    level: Ints
    tags: Bools  # a column for each of the rubric's tags
    flagged: Bools
    seconds: NDArray[np.float64]  # NaN for an imported label

    def where(self, keep: Bools) -> "Labels":
        rows = np.flatnonzero(keep)
        return Labels(*(column.take(rows, axis=0) for column in vars(self).values()))


def label_series(study: Study) -> Series:
    numbers = {
        "item": Label.item_id,
        "account": Label.account_id,
        "level": Label.level,
        "version": Label.rubric_version,
        "flagged": case((col(Label.flagged), 1), else_=0),
        "in_browser": case((col(Label.operation_id).is_(None), 0), else_=1),
        "seconds": func.coalesce(Label.seconds, NONE),
    }
    ours = and_(col(Label.study_id) == study.id, col(Label.purpose) == Purpose.STUDY)
    return Series("labels", Label, ours, numbers, {"tags": Label.tags})


def read_given(source: Reading, study: Study, items: Items) -> Rows:
    """Every label made for the study itself on an item in use, whether or not it still counts."""
    rows = source.rows(label_series(study))
    return source.derived(
        "given", (rows, items), lambda: rows.where(items.places.of(rows["item"]) != NONE)
    )


def read_labels(source: Reading, study: Study, items: Items) -> Labels:
    """Each person's latest on each item, since the last breaking rubric, unless excluded."""
    rows, excluded = read_given(source, study, items), sorted(read_exclusions(source, study))
    inputs = (rows, items, excluded, study.era, study.rubric.tag_keys)
    return source.derived("current", inputs, lambda: _current(study, items, rows, excluded))


def read_exclusions(source: Reading, study: Study) -> dict[int, str]:
    """The reason, by account."""
    excluded = select(col(Member.account_id), col(Member.excluded_reason)).where(
        col(Member.study_id) == study.id, col(Member.excluded_reason).is_not(None)
    )
    return {account: reason or "" for account, reason in source.session.execute(excluded)}


def batch_counts(
    source: Reading, study: Study, batches: Sequence[Batch]
) -> Iterator[tuple[Batch, int, int]]:
    """Each batch that has items in use, with their number and how many of its places are filled."""
    items, slots = read_items(source, study), source.rows(slot_series(study))
    raters = np.bincount(read_labels(source, study, items).item, minlength=len(items))
    for batch in batches:
        its = items.places.of(slots["item"][slots["batch"] == batch.id])
        if len(its := its[its != NONE]):
            yield batch, len(its), int(np.minimum(raters[its], batch.raters).sum())


def items_labelled(source: Reading, study: Study) -> Counter[int]:
    """By account, under any rubric."""
    rows = read_given(source, study, read_items(source, study))
    items = np.bincount(rows["account"][first_and_latest(rows)[0]])
    return Counter({account: int(items[account]) for account in np.flatnonzero(items).tolist()})


def first_and_latest(rows: Rows) -> tuple[Ints, Ints]:
    """The rows of each person's first and latest label on each item, by item and then person."""
    author = rows.ints("item") * (int(rows["account"].max(initial=0)) + 1) + rows["account"]
    if (int(author.max(initial=0)) + 1) * len(rows) < 2**63:
        # Sorting numbers that end in their row is ten times quicker than a stable argsort.
        order = np.sort(author * len(rows) + np.arange(len(rows))) % max(len(rows), 1)
    else:
        order = np.argsort(author, kind="stable")
    author = author[order]
    return order[np.diff(author, prepend=NONE) != 0], order[np.diff(author, append=NONE) != 0]


def seconds_of(rows: Rows) -> NDArray[np.float64]:
    return np.where(rows["seconds"] < 0, np.nan, rows["seconds"])


def tags_carried(study: Study, tags: Coded) -> Bools:
    """A column for each of the rubric's tags. Few lists of tags differ, so each is parsed once."""
    keys = study.rubric.tag_keys
    rows = [key in given for given in json.loads(f"[{','.join(tags.values)}]") for key in keys]
    return np.array(rows, dtype=bool).reshape(len(tags.values), len(keys)).take(tags.codes, axis=0)


def _current(study: Study, items: Items, rows: Rows, excluded: Collection[int]) -> Labels:
    rows = rows.where((rows["version"] >= study.era) & ~np.isin(rows["account"], list(excluded)))
    rows = rows.take(first_and_latest(rows)[1])
    return Labels(
        id=rows.ints("id"),
        item=items.places.of(rows["item"]),
        account=rows.ints("account"),
        level=rows.ints("level"),
        tags=tags_carried(study, rows.coded("tags")),
        flagged=rows["flagged"] == 1,
        seconds=seconds_of(rows),
    )
