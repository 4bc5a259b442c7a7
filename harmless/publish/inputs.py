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
    # One entry an item.
    model: NDArray[np.object_]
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
    by_model: dict[str, Ints] | None = None  # `models`, where it is known already

    def __len__(self) -> int:
        return len(self.model)

    @cached_property
    def counts(self) -> Ints:
        """How many people gave each level to each item."""
        levels = len(self.points)
        cells = self.label_item * levels + self.label_level
        return np.bincount(cells, minlength=len(self) * levels).reshape(-1, levels)

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.label_item, minlength=len(self))

    @cached_property
    def models(self) -> dict[str, Ints]:
        return items_by_value(self.model.tolist()) if self.by_model is None else self.by_model


def items_by_value(values: list[str]) -> dict[str, Ints]:
    items: dict[str, list[int]] = {}
    for position, value in enumerate(values):
        items.setdefault(value, []).append(position)
    return {value: np.array(items[value], dtype=np.int64) for value in sorted(items)}
