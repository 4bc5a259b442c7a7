"""Checks on the arrays that callers pass. NumPy would broadcast or wrap a wrong one silently."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

NO_VERDICT = -1


def as_counts(counts: ArrayLike) -> Ints:
    array = _whole_numbers(counts, "counts")
    if array.ndim != 2 or array.shape[1] < 2:
        raise ValueError(f"counts must be items x levels, with 2 or more levels: {array.shape}")
    if (array < 0).any():
        raise ValueError("counts must not be negative")
    return array


def as_column(values: ArrayLike, name: str, length: int | None = None) -> Ints:
    array = _whole_numbers(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension: {array.shape}")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} must hold {length} values, not {len(array)}")
    return array


def check_range(values: Ints, name: str, lowest: int, highest: int) -> None:
    if ((values < lowest) | (values > highest)).any():
        raise ValueError(f"{name} must be from {lowest} to {highest}")


def distinct(values: Ints) -> Ints:
    """Sorted. `np.unique` hashes instead, which is many times slower when most values differ."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def stable_order(values: Ints) -> Ints:
    """A stable argsort, by the far quicker unstable one where no two values are equal."""
    order = np.argsort(values)
    ordered = values[order]
    return np.argsort(values, kind="stable") if (ordered[1:] == ordered[:-1]).any() else order


def smallest(values: Ints, count: int) -> Ints:
    """The first `count` of `stable_order`, without sorting the rest."""
    if count >= len(values):
        return stable_order(values)
    early = np.flatnonzero(values <= np.partition(values, count)[count])
    return early[stable_order(values[early])[:count]]


def row_sums(counts: Ints) -> Ints:
    """`sum(axis=1)`, which is several times slower on rows this short."""
    return np.asarray(np.einsum("ij->i", counts))


def _whole_numbers(values: ArrayLike, name: str) -> Ints:
    array = np.asarray(values)
    # An empty list becomes an array of floats, so only a filled one shows its type.
    if array.size and array.dtype.kind not in "biu":
        raise ValueError(f"{name} must hold integers, not {array.dtype}")
    return array.astype(np.int64, copy=False)
