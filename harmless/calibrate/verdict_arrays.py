"""One judge version's verdicts as arrays."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, literal_column, select
from sqlmodel import col

from annotate.item_arrays import Items
from annotate.label_arrays import tags_carried
from annotate.studies import Study
from db.columns import NONE, Coded, Rows, read_rows
from db.series import Reading, Series
from db.tables.judging import Outcome, Verdict
from db.visibility import is_finished
from harmless.stats.arrays import Bools, Ints
from judge.examples import items_shown_to
from judge.versions import Judge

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
_NUMBERS = {
    "item": Verdict.item_id,
    "level": func.coalesce(Verdict.level, NONE),
    "attempt": Verdict.attempt,
}
_TEXTS = {"outcome": Verdict.outcome, "tags": Verdict.tags}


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
class Judged:
    """All of a snapshot that depends on its judge, with one entry an item."""

    verdicts: Verdicts
    tags: Bools  # a column for each of the rubric's tags
    near_example: Bools  # the judge was shown the answer to an item of this group
    gives_tags: bool  # on any tune item of the study

    def take(self, positions: Ints) -> "Judged":
        verdicts = Verdicts(*(column[positions] for column in vars(self.verdicts).values()))
        tags = self.tags.take(positions, axis=0)
        return Judged(verdicts, tags, self.near_example[positions], self.gives_tags)


def read_judged(source: Reading, study: Study, items: Items, judge: Judge | None) -> Judged:
    if judge is None:
        nothing, no = np.broadcast_to(np.int64(NONE), len(items)), np.zeros(len(items), dtype=bool)
        no_tags = np.broadcast_to(False, (len(items), len(study.rubric.tag_keys)))
        return Judged(Verdicts(nothing, nothing, nothing), no_tags, no, gives_tags=False)
    its = col(Verdict.judge_id) == judge.id
    rows = source.rows(Series(f"verdicts of {judge.id}", Verdict, its, _NUMBERS, _TEXTS))
    # A retry is the one thing that rewrites a verdict, so all retried ones are read each time.
    # The literal and the sum lead SQLite to their partial index.
    again = select(col(Verdict.id)).where(
        col(Verdict.attempt) > literal_column("1"),
        col(Verdict.judge_id) + 0 == judge.id,
        is_finished(Verdict),
    )
    retried = read_rows(source.session.connection(), again, {"id": Verdict.id, **_NUMBERS}, _TEXTS)
    shown = sorted(items_shown_to(source.session, study, judge))
    attempts = int(retried.ints("attempt").sum())
    return source.derived(
        ("judged", judge.id),
        (items, rows, attempts, shown, study.rubric.tag_keys),
        lambda: _by_item(study, items, (rows, retried), shown),
    )


def _by_item(study: Study, items: Items, layers: tuple[Rows, Rows], shown: list[int]) -> Judged:
    # The last row takes the verdicts of other items, whose position is -1.
    outcome, level, attempt = np.full((3, len(items) + 1), NONE, dtype=np.int64)
    tag_lists, which = [np.zeros((1, len(study.rubric.tag_keys)), dtype=bool)], np.zeros_like(level)
    for rows in layers:
        at, tags = items.places.of(rows["item"]), rows.texts["tags"]
        codes = [OUTCOME_CODES[Outcome(each)] for each in rows.texts["outcome"]]
        outcome[at] = np.array(codes, dtype=np.int8)[rows["outcome"]]
        level[at], attempt[at] = rows["level"], rows["attempt"]
        which[at] = rows.ints("tags") + sum(map(len, tag_lists))
        tag_lists.append(tags_carried(study, Coded(tags, np.arange(len(tags)))))
    table, which = np.vstack(tag_lists), which[:-1]
    return Judged(
        verdicts=Verdicts(outcome[:-1], level[:-1], attempt[:-1]),
        tags=table.take(which, axis=0),
        near_example=np.isin(items.group, items.group[items.among(shown)]),
        gives_tags=bool(((table.sum(axis=1) > 0)[which] & ~items.is_test).any()),
    )
