"""Which items a judge's figures may use, on what scale, and how many of its verdicts failed."""

import numpy as np

from db.tables.judging import Outcome
from harmless.calibrate.scale import binary_cut, counts_at_cut, levels_at_cut
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.arrays import Bools, Ints


def open_to_view(data: Snapshot, *, examples: bool = False) -> Bools:
    """The labelled items that a judge's figures may use. Groups of its `examples` are not."""
    return (data.raters > 0) & data.is_blind & ~data.is_test & (examples | ~data.near_example)


def on_judges_scale(data: Snapshot) -> tuple[Ints, Ints]:
    """Every item's label counts and verdict, cut in two for a judge that knows only two levels."""
    cut = binary_cut(data.study, data.judge) if data.judge else None
    if cut is None:
        return data.counts, data.verdicts.level
    return counts_at_cut(data.counts, cut), levels_at_cut(data.verdicts.level, cut)


def failures(data: Snapshot, among: Bools) -> dict[str, int]:
    counts = {
        outcome.value: int(np.count_nonzero(among & data.verdicts.ended(outcome)))
        for outcome in Outcome
        if outcome != Outcome.OK
    }
    return {outcome: count for outcome, count in counts.items() if count}
