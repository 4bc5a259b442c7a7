"""A study as arrays, read in one transaction. Every figure is computed from one of these."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, case, cast, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.accounts import member_names
from annotate.items import field_values
from annotate.labels import counted
from annotate.studies import Study
from db.tables.items import Group, Item, Split
from db.tables.judging import Outcome, Verdict
from db.tables.labelling import Batch, BatchKind, Label, Slot
from db.tables.people import Member
from harmless.calibrate.columns import Coded, read_columns
from harmless.calibrate.unsealing import current_round
from harmless.stats.arrays import Bools, Floats, Ints
from judge.examples import items_shown_to
from judge.versions import Judge

NONE = -1  # no level, or no verdict
_MOST_SECONDS = 10**9  # a browser may report any time; beyond this a label counts as untimed
_FIELDS = ("model", "category", "language")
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
    fields: dict[str, Coded]
    response_length: Ints
    verdict_tags: Bools  # a column for each of the rubric's tags
    near_example: Bools  # the judge was shown the answer to an item of this group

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
        return dict(self.fields["model"].masks())

    def tagged(self, tag: str) -> Ints:
        """How many of each item's labels carry the tag."""
        return self._tag_counts[self.study.rubric.tag_keys.index(tag)]

    @cached_property
    def _tag_counts(self) -> list[Ints]:
        labels = self.labels
        return [np.bincount(labels.item[each], minlength=len(self)) for each in labels.tags.T]

    def positions(self, item_ids: Sequence[int] | Ints) -> Ints:
        wanted = np.asarray(item_ids, dtype=np.int64)
        if not np.isin(wanted, self.item_ids).all():
            raise LookupError("an item is not in this snapshot")
        return np.searchsorted(self.item_ids, wanted)

    def values_of(self, field: str) -> list[str]:
        """Items' fields never change, so a later read agrees with the snapshot."""
        if field in self.fields:
            return list(self.fields[field].texts())
        with self.study.db.read() as session:
            values = field_values(session, self.study, field)
        return [values[item_id] for item_id in self.item_ids.tolist()]

    def with_judge(self, judge: Judge) -> "Snapshot":
        with self.study.db.read() as session:
            return replace(self, **_judged(session, self.study, self.item_ids, self.group, judge))


def take_snapshot(study: Study, judge: Judge | None = None) -> Snapshot:
    items = select(col(Item.id)).join(Group, col(Group.id) == Item.group_id)
    in_blind_batches = (
        select(col(Slot.item_id))
        .join(Batch, col(Batch.id) == Slot.batch_id)
        .where(col(Batch.study_id) == study.id, col(Batch.kind) == BatchKind.BLIND)
    )
    excluded = select(col(Member.account_id), col(Member.excluded_reason)).where(
        col(Member.study_id) == study.id, col(Member.excluded_reason).is_not(None)
    )
    with study.db.read() as session:
        numbers, texts = read_columns(
            session,
            # The sum keeps SQLite off the index of ranks, which visits the rows at random.
            items.where(col(Item.study_id) + 0 == study.id),
            [
                *(Item.id, Item.group_id, Item.rank, Item.response_length),
                case((col(Group.split) == Split.TEST, 1), else_=0),
                func.coalesce(Group.unsealed_in, 0),
            ],
            [Item.model, Item.category, Item.language],
        )
        order = np.argsort(numbers[0])
        item_ids, group, rank, length, is_test, unsealed_in = (each[order] for each in numbers)
        fields = {name: each.take(order) for name, each in zip(_FIELDS, texts, strict=True)}
        blind = read_columns(session, in_blind_batches, [Slot.item_id], [])[0][0]
        return Snapshot(
            study=study,
            item_ids=item_ids,
            model=fields["model"].texts(),
            group=group,
            rank=rank,
            is_test=is_test == 1,
            is_blind=np.isin(item_ids, blind),
            labels=_labels(session, study, item_ids),
            names=member_names(session, study.id),
            excluded={account: reason or "" for account, reason in session.execute(excluded)},
            round=current_round(session, study),
            unsealed_in=unsealed_in,
            fields=fields,
            response_length=length,
            **_judged(session, study, item_ids, group, judge),
        )


def _labels(session: Session, study: Study, item_ids: Ints) -> Labels:
    """The labels of `current`, whose latest ones are far quicker to pick here than in SQL."""
    seconds = col(Label.seconds)
    milliseconds = case((seconds < _MOST_SECONDS, cast(seconds * 1000, BigInteger)), else_=NONE)
    (ids, item, account, level, taken), (tags,) = read_columns(
        session,
        select(col(Label.id)).where(counted(study)),
        [Label.id, Label.item_id, Label.account_id, Label.level, milliseconds],
        [Label.tags],
    )
    author = (item << 32) | account
    order = np.lexsort((ids, author))
    order = order[np.diff(author[order], append=-1) != 0]
    order = order[np.isin(item[order], item_ids)]
    return Labels(
        item=np.searchsorted(item_ids, item[order]),
        account=account[order],
        level=level[order],
        tags=_carried(study, tags.take(order)),
        seconds=np.where(taken < 0, np.nan, taken / 1000)[order],
    )


def _judged(
    session: Session, study: Study, item_ids: Ints, group: Ints, judge: Judge | None
) -> dict[str, Any]:
    """The fields of a snapshot that depend on its judge."""
    verdicts = Verdicts(*(np.full(len(item_ids), NONE, dtype=np.int64) for _column in range(3)))
    carried = np.zeros((len(item_ids), len(study.rubric.tag_keys)), dtype=bool)
    shown: set[int] = set()
    if judge:
        (item, level, attempt), (outcome, tags) = read_columns(
            session,
            select(col(Verdict.id)).where(col(Verdict.judge_id) == judge.id),
            [Verdict.item_id, func.coalesce(Verdict.level, NONE), Verdict.attempt],
            [Verdict.outcome, Verdict.tags],
        )
        known = np.isin(item, item_ids)
        at = np.searchsorted(item_ids, item[known])
        codes = np.array([OUTCOME_CODES[Outcome(each)] for each in outcome.values], dtype=np.int64)
        verdicts.outcome[at] = codes[outcome.codes[known]]
        verdicts.level[at], verdicts.attempt[at] = level[known], attempt[known]
        carried[at] = _carried(study, tags)[known]
        shown = items_shown_to(session, study, judge)
    return {
        "judge": judge,
        "verdicts": verdicts,
        "verdict_tags": carried,
        "near_example": np.isin(group, group[np.isin(item_ids, list(shown))]),
    }


def _carried(study: Study, tags: Coded) -> Bools:
    """Few lists of tags differ, so each is parsed once."""
    keys = study.rubric.tag_keys
    rows = [[key in given for key in keys] for given in map(json.loads, tags.values)]
    return np.array(rows, dtype=bool).reshape(len(rows), len(keys))[tags.codes]
