"""Reading whole columns as arrays.

A Python object for each row costs several times the query itself. So the database joins each
column into one text, and NumPy parses that. Both engines feed every aggregate the same rows in
the same order, which is otherwise unspecified.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, String, cast, func
from sqlalchemy.orm import Session

from harmless.stats.arrays import Bools, Ints

_BETWEEN_TEXTS = f"\x1f{secrets.token_hex(4)}"  # users' text may hold any fixed separator


@dataclass(frozen=True)
class Coded:
    """A column of few different texts, each item's as an index into the sorted `values`."""

    values: tuple[str, ...]
    codes: Ints

    def take(self, positions: Ints) -> "Coded":
        return Coded(self.values, self.codes[positions])

    def texts(self) -> NDArray[np.object_]:
        return np.array(self.values, dtype=object)[self.codes]

    def masks(self) -> Iterator[tuple[str, Bools]]:
        return ((value, self.codes == code) for code, value in enumerate(self.values))


def coded(texts: list[str]) -> Coded:
    numbers = {value: number for number, value in enumerate(sorted(set(texts)))}
    return Coded(tuple(numbers), np.fromiter(map(numbers.__getitem__, texts), dtype=np.int64))


def read_columns(
    session: Session, rows: Select[Any], ints: list[Any], texts: list[Any]
) -> tuple[list[Ints], list[Coded]]:
    """These columns of the `rows` that a query selects, in no set order. None may be null."""
    separators = [","] * len(ints) + [_BETWEEN_TEXTS] * len(texts)
    joins = [
        func.aggregate_strings(cast(column, String), separator)
        for column, separator in zip(ints + texts, separators, strict=True)
    ]
    found: Iterator[str | None] = iter(
        session.execute(rows.with_only_columns(*joins, maintain_column_froms=True)).one()
    )
    whole = [np.fromstring(next(found) or "", dtype=np.int64, sep=",") for _column in ints]
    count = len(whole[0])
    words = [coded((text or "").split(_BETWEEN_TEXTS) if count else []) for text in found]
    if any(len(each) != count for each in (*whole, *(each.codes for each in words))):
        raise ValueError("a column holds a null, so the columns do not line up")
    return whole, words
