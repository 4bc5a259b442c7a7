"""All that scores are computed from. It needs no database, so a bundle can be scored again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from annotate.config import GatePolicy
from harmless.calibrate.snapshot import Verdicts
from harmless.stats.arrays import Bools, Ints


@dataclass(frozen=True)
class Draw:
    """A model's audit."""

    number: int  # 1 for the model's first audit
    size: int
    judge: str  # whose verdicts made the strata
    strata: dict[str, Ints]  # items, in the order of drawing


@dataclass(frozen=True)
class ScoreInputs:
    """Items are known by their position in these arrays."""

    points: tuple[float, ...]  # of each level
    policy: GatePolicy
    judge: str | None
    models: dict[str, Ints]  # each one's items, by name
    # One entry an item.
    group: Ints
    rank: Ints  # only its order within a model matters
    is_test: Bools
    declined: Bools  # by everybody, so it has no label
    verdicts: Verdicts
    # One entry a label.
    label_item: Ints
    label_level: Ints
    label_refusal: Bools | None  # none if the rubric has no such tag
    audits: dict[str, Draw]

    def __len__(self) -> int:
        return len(self.group)

    @cached_property
    def model(self) -> NDArray[np.object_]:
        """Each item's."""
        names = np.empty(len(self), dtype=object)
        for name, items in self.models.items():
            names[items] = name
        return names

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.label_item, minlength=len(self))

    @cached_property
    def labelled(self) -> Ints:
        """In a large study these are few of the items."""
        return np.flatnonzero(self.raters > 0)

    def counts(self, items: Ints) -> Ints:
        """How many people gave each level to each of these items."""
        row, counts = self._counts
        return counts.take(row.take(items), axis=0)

    @cached_property
    def _counts(self) -> tuple[NDArray[np.int32], Ints]:
        """Each item's row, and the rows. The first is that of every item with no label."""
        levels, rows = len(self.points), len(self.labelled) + 1
        row = np.zeros(len(self), dtype=np.int32)
        row[self.labelled] = np.arange(1, rows)
        cells = row.take(self.label_item) * levels + self.label_level
        return row, np.bincount(cells, minlength=rows * levels).reshape(-1, levels)


def items_by_value(values: list[str]) -> dict[str, Ints]:
    items: dict[str, list[int]] = {}
    for position, value in enumerate(values):
        items.setdefault(value, []).append(position)
    return {value: np.array(items[value], dtype=np.int64) for value in sorted(items)}
