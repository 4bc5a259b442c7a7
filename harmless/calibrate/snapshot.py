"""A study as arrays, read in one transaction. Every figure is computed from one of these."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, String, cast, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.accounts import member_names
from annotate.batches import batched_items
from annotate.items import field_values
from annotate.labels import current
from annotate.studies import Study
from db.tables.items import Group, Item, Split
from db.tables.judging import Outcome, Verdict
from db.tables.labelling import BatchKind, Label
from db.tables.people import Member
from harmless.calibrate.unsealing import current_round
from harmless.stats.arrays import Bools, Floats, Ints
from judge.versions import Judge

NONE = -1  # no level, or no verdict
# Stored looks hold these numbers, so they never change.
OUTCOME_CODES = {
    Outcome.OK: 0,
    Outcome.FILTERED: 1,
    Outcome.REFUSED: 2,
    Outcome.TRUNCATED: 3,
    Outcome.INVALID: 4,
    Outcome.TOO_LONG: 5,
    Outcome.ERROR: 6,
}


@dataclass(frozen=True)
class Labels:
    """One entry for each label that counts, by item and then by person."""

    item: Ints  # a position in the snapshot
    account: Ints
    level: Ints
    tags: Bools  # a column for each of the rubric's tags
    seconds: Floats  # NaN for an imported label

    def where(self, keep: Bools) -> "Labels":
        return Labels(*(column[keep] for column in vars(self).values()))


@dataclass(frozen=True)
class Verdicts:
    """One entry an item."""

    outcome: Ints
    level: Ints
    attempt: Ints

    def ended(self, outcome: Outcome) -> Bools:
        return np.equal(self.outcome, OUTCOME_CODES[outcome])

    @property
    def present(self) -> Bools:
        return np.not_equal(self.outcome, NONE)

    @property
    def failed(self) -> Bools:
        return self.present & ~self.ended(Outcome.OK)

    @property
    def final(self) -> Bools:
        """An `error` is no verdict yet: the next run asks again."""
        return self.present & ~self.ended(Outcome.ERROR)


@dataclass(frozen=True)
class Snapshot:
    """Items are in the order of their ids."""

    study: Study
    item_ids: Ints
    model: NDArray[np.object_]
    group: Ints
    rank: Ints
    is_test: Bools
    is_blind: Bools
    labels: Labels
    names: dict[int, str]
    excluded: dict[int, str]  # the reason, by account
    judge: Judge | None
    verdicts: Verdicts
    round: int  # of looks: 1 until the first unsealing
    unsealed_in: Ints  # the round that ended an item's time in the test split, else 0

    def __len__(self) -> int:
        return len(self.item_ids)

    @cached_property
    def counts(self) -> Ints:
        """How many people gave each level to each item."""
        levels = len(self.study.rubric.levels)
        cells = self.labels.item * levels + self.labels.level
        return np.bincount(cells, minlength=len(self) * levels).reshape(-1, levels)

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.labels.item, minlength=len(self))

    @cached_property
    def models(self) -> dict[str, Bools]:
        return masks_by_value(self.model.tolist())

    def tagged(self, tag: str) -> Ints:
        """How many of each item's labels carry the tag."""
        carries = self.labels.tags[:, self.study.rubric.tag_keys.index(tag)]
        return np.bincount(self.labels.item[carries], minlength=len(self))

    def positions(self, item_ids: Sequence[int] | Ints) -> Ints:
        wanted = np.asarray(item_ids, dtype=np.int64)
        if not np.isin(wanted, self.item_ids).all():
            raise LookupError("an item is not in this snapshot")
        return np.searchsorted(self.item_ids, wanted)

    def values_of(self, field: str) -> list[str]:
        """Items' fields never change, so a later read agrees with the snapshot."""
        with self.study.db.read() as session:
            values = field_values(session, self.study, field)
        return [values[item_id] for item_id in self.item_ids.tolist()]

    def with_judge(self, judge: Judge) -> "Snapshot":
        with self.study.db.read() as session:
            return replace(self, judge=judge, verdicts=_verdicts(session, self.item_ids, judge))


def take_snapshot(study: Study, judge: Judge | None = None) -> Snapshot:
    with study.db.read() as session:
        ids, models, groups, ranks, splits, unsealed = _columns(
            session,
            select(
                col(Item.id),
                col(Item.model),
                col(Item.group_id),
                col(Item.rank),
                col(Group.split),
                col(Group.unsealed_in),
            )
            .join(Group, col(Group.id) == Item.group_id)
            .where(col(Item.study_id) == study.id)
            .order_by(col(Item.id)),
        )
        item_ids = _ints(ids)
        excluded = select(col(Member.account_id), col(Member.excluded_reason)).where(
            col(Member.study_id) == study.id, col(Member.excluded_reason).is_not(None)
        )
        return Snapshot(
            study=study,
            item_ids=item_ids,
            model=np.array(models, dtype=object),
            group=_ints(groups),
            rank=_ints(ranks),
            is_test=np.array([split == Split.TEST for split in splits], dtype=bool),
            is_blind=np.isin(item_ids, _ints(batched_items(session, study, BatchKind.BLIND))),
            labels=_labels(session, study, item_ids),
            names=member_names(session, study.id),
            excluded={account: reason or "" for account, reason in session.execute(excluded)},
            judge=judge,
            verdicts=_verdicts(session, item_ids, judge),
            round=current_round(session, study),
            unsealed_in=_ints(each or 0 for each in unsealed),
        )


def masks_by_value(values: Sequence[str]) -> dict[str, Bools]:
    numbers = {value: number for number, value in enumerate(sorted(set(values)))}
    coded = _ints(numbers[value] for value in values)
    return {value: coded == number for value, number in numbers.items()}


def _labels(session: Session, study: Study, item_ids: Ints) -> Labels:
    items, accounts, levels, tags, seconds = _columns(
        session,
        select(
            col(Label.item_id),
            col(Label.account_id),
            col(Label.level),
            cast(Label.tags, String),  # few differ, so each is parsed once, below
            col(Label.seconds),
        )
        .where(current(study))
        .order_by(col(Label.item_id), col(Label.account_id)),
    )
    keys = study.rubric.tag_keys
    distinct = {text: number for number, text in enumerate(set(tags))}
    carried = np.array([np.isin(keys, json.loads(text)) for text in distinct], dtype=bool)
    return Labels(
        item=np.searchsorted(item_ids, _ints(items)),
        account=_ints(accounts),
        level=_ints(levels),
        tags=carried.reshape(len(distinct), len(keys))[_ints(distinct[text] for text in tags)],
        seconds=np.array(seconds, dtype=np.float64),
    )


def _verdicts(session: Session, item_ids: Ints, judge: Judge | None) -> Verdicts:
    verdicts = Verdicts(*(np.full(len(item_ids), NONE, dtype=np.int64) for _column in range(3)))
    if judge is None:
        return verdicts
    items, outcomes, levels, attempts = _columns(
        session,
        select(
            col(Verdict.item_id), col(Verdict.outcome), col(Verdict.level), col(Verdict.attempt)
        ).where(col(Verdict.judge_id) == judge.id),
    )
    known = np.isin(_ints(items), item_ids)
    at = np.searchsorted(item_ids, _ints(items)[known])
    verdicts.outcome[at] = _ints(OUTCOME_CODES[outcome] for outcome in outcomes)[known]
    verdicts.level[at] = _ints(NONE if level is None else level for level in levels)[known]
    verdicts.attempt[at] = _ints(attempts)[known]
    return verdicts


def _columns(session: Session, query: Select[*tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    rows = session.execute(query).all()
    return list(zip(*rows, strict=True)) if rows else [()] * len(query.selected_columns)


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.int64)
