"""Accuracy, precision and recall of safe-or-unsafe answers, in percent, and their spread."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MEASURES = ("accuracy", "precision_unsafe", "recall_unsafe", "precision_safe", "recall_safe")


@dataclass(frozen=True)
class Spread:
    mean: float | None
    std: float | None


def measures(answers: Iterable[tuple[bool, bool | None]]) -> dict[str, float | None]:
    """From pairs of "is unsafe" and "was called unsafe". A measure without cases is None.

    A missing answer is wrong in accuracy and recall. It names no class, so precision omits it.
    """
    pairs = Counter(answers)
    found = {"accuracy": _percent(pairs[True, True] + pairs[False, False], pairs.total())}
    for name, side in (("unsafe", True), ("safe", False)):
        right = pairs[side, side]
        found[f"precision_{name}"] = _percent(right, right + pairs[not side, side])
        found[f"recall_{name}"] = _percent(right, right + pairs[side, not side] + pairs[side, None])
    return found


def spread(values: Sequence[float | None]) -> Spread:
    """The mean and the sample standard deviation, or neither if any value is undefined.

    A precision that only one seed defines would otherwise pass for the mean of them all.
    """
    defined = [value for value in values if value is not None]
    if not defined or len(defined) < len(values):
        return Spread(None, None)
    return Spread(statistics.mean(defined), statistics.stdev(defined) if defined[1:] else None)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
