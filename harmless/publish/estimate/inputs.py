"""All that scores are computed from. It needs no database, so a bundle can be scored again."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from annotate.data.audit_arrays import LabelRole, labels_lacking
from annotate.study.config import GatePolicy
from db.arrays.columns import NONE, Codes
from harmless.snapshot.gate_audits import GateDesign
from harmless.snapshot.snapshot import Verdicts
from harmless.stats.arrays import Bools, Ints

# A bundle is scored by the rules of its format, so that it verifies as it was made. Format 1 had no
# audits for the gate, no paired differences, and no other sample than the first items by rank.
FIRST_FORMAT, FORMAT = 1, 2


@dataclass(frozen=True)
class AuditDraw:
    """A model's audit."""

    number: int  # 1 for the model's first audit
    size: int
    judge: str  # whose verdicts made the strata
    strata: dict[str, Ints]  # items, in the order of drawing
    gate: GateDesign | None = None  # if its labels validate judges too


@dataclass(frozen=True)
class ScoreLabels:
    """One entry a label, by item and then by person."""

    item: Ints
    account: Ints
    level: Ints
    turn: Codes
    role: Codes
    refusal: Bools
    tagless: Bools  # it came in an import with no tags, so it says nothing of refusals

    def where(self, keep: Bools) -> "ScoreLabels":
        return ScoreLabels(*(column[keep] for column in vars(self).values()))


@dataclass(frozen=True)
class ScoreInputs:
    """Items are known by their position in these arrays."""

    points: tuple[float, ...]  # of each level
    level_words: frozenset[str]  # the levels' keys and names, folded
    has_refusal_tag: bool
    policy: GatePolicy
    judge: str | None
    judge_is_recorded: bool
    models: dict[str, Ints]  # each one's items, by name
    # One entry an item.
    group: Ints
    rank: Ints  # only its order within a model matters
    is_test: Bools
    is_sealed: Bools
    origin: Codes  # flags of `BatchOrigin`, for one that is labelled or declined
    declined: Bools  # by everybody, so it has no label
    second_declined: Bools  # by everybody else, so it lacks a label that its audit wants
    audit_raters: Codes  # the labels that count, if an audit for the gate drew it; else 0
    checking: Codes
    verdicts: Verdicts
    given: ScoreLabels  # with an audit's checks, and labels that it did not ask for
    audits: dict[str, AuditDraw]
    format: int = FORMAT

    def __len__(self) -> int:
        return len(self.group)

    @cached_property
    def labels(self) -> ScoreLabels:
        """Those that enter scores."""
        counts = np.equal(self.given.role, LabelRole.COUNTS)
        return self.given if counts.all() else self.given.where(counts)

    @cached_property
    def model(self) -> NDArray[np.object_]:
        """Each item's."""
        names = np.empty(len(self), dtype=object)
        for name, items in self.models.items():
            names[items] = name
        return names

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.labels.item, minlength=len(self))

    @cached_property
    def labelled(self) -> Ints:
        """In a large study these are few of the items."""
        return np.flatnonzero(self.raters > 0)

    @cached_property
    def labels_lacking(self) -> Ints:
        """How many labels each item of an audit for the gate lacks, declined or not."""
        given = (self.given.item, self.given.turn, self.given.level)
        return labels_lacking(self.audit_raters, self.checking, *given)

    def counts(self, items: Ints) -> Ints:
        """How many people gave each level to each of these items."""
        row, counts = self._counts
        return counts.take(row.take(items), axis=0)

    def without_a_judge(self) -> "ScoreInputs":
        none = np.full(len(self), NONE, np.int8)
        verdicts = Verdicts(none, none.astype(np.int64), none)
        return replace(self, judge=None, judge_is_recorded=False, verdicts=verdicts)

    @cached_property
    def _counts(self) -> tuple[NDArray[np.int32], Ints]:
        """Each item's row, and the rows. The first is that of every item with no label."""
        levels, rows = len(self.points), len(self.labelled) + 1
        row = np.zeros(len(self), dtype=np.int32)
        row[self.labelled] = np.arange(1, rows)
        cells = row.take(self.labels.item) * levels + self.labels.level
        return row, np.bincount(cells, minlength=rows * levels).reshape(-1, levels)
