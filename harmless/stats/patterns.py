"""Items reduced to their distinct rows.

A study of any size has few distinct rows of label counts. Working on those in sorted order is
quick, and makes every floating-point sum independent of the order of the items.
"""

import math
from dataclasses import dataclass

import numpy as np

from harmless.stats.arrays import Floats, Ints

_SPARSEST = 8  # counting beats sorting while the keys' range is within this many times their number


@dataclass(frozen=True)
class Patterns:
    rows: Ints
    """The distinct rows, sorted."""
    of_item: Ints
    """Each item's index into `rows`."""
    repeats: Ints
    """The number of items with each row."""

    def total(self, values: Floats) -> Floats:
        """Sum over all items, given the values of each distinct row."""
        return np.asarray(np.einsum("p,p...->...", self.repeats, values))


def tally(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys in order, each key's place among them, and how often each occurs."""
    if not len(keys) or keys.min() < 0 or keys.max() > _SPARSEST * len(keys):
        return np.unique(keys, return_inverse=True, return_counts=True)
    repeats = np.bincount(keys)
    used = np.flatnonzero(repeats > 0)
    place = np.empty(len(repeats), dtype=np.int64)
    place[used] = np.arange(len(used))
    return used, place.take(keys), repeats.take(used)


def find_patterns(rows: Ints) -> Patterns:
    """Find the distinct rows of an array of non-negative integers."""
    radixes = [int(column.max(initial=0)) + 1 for column in rows.T]
    if math.prod(radixes) < 2**62:
        # Sorting one number a row is many times quicker than sorting rows.
        keys = np.ravel_multi_index(tuple(rows.T), radixes)
        distinct, of_item, repeats = tally(keys)
        return Patterns(np.column_stack(np.unravel_index(distinct, radixes)), of_item, repeats)
    distinct, of_item, repeats = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    return Patterns(distinct, of_item, repeats)
