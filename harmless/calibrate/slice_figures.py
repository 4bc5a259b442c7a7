"""The few figures of each slice that a page shows. They equal the whole report's."""

from dataclasses import dataclass

import numpy as np

from db.tables.judging import Outcome
from harmless.calibrate.in_view import on_judges_scale, open_to_view
from harmless.calibrate.people import RESAMPLES
from harmless.calibrate.side_by_side import side_by_side
from harmless.calibrate.slices import slices_of
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.arrays import Ints, row_sums
from harmless.stats.detection import detection
from harmless.stats.humans import ordinal_alpha
from harmless.stats.judged import alpha_and_shares
from harmless.stats.statistic import Statistic


@dataclass(frozen=True)
class JudgedSlice:
    failed: int
    alpha: Statistic
    recall: Statistic
    false_alarm: Statistic
    accuracy: Statistic


@dataclass(frozen=True)
class SliceFigures:
    people_alpha: Statistic
    judge: JudgedSlice | None


def slice_figures(data: Snapshot, by: str) -> dict[str, SliceFigures]:
    slices, seen, seed = slices_of(data, by), data.labelled, data.study.seed
    usable = open_to_view(seen) & seen.verdicts.present
    counts, levels = on_judges_scale(seen)
    failed, filtered = seen.verdicts.failed, seen.verdicts.ended(Outcome.FILTERED)

    def judged(at: Ints) -> JudgedSlice:
        given, groups = counts[at], seen.group[at]
        shares = alpha_and_shares(
            given, levels[at], filtered[at], groups, seed=seed, resamples=RESAMPLES
        )
        flagged = (levels[at] > 0) | filtered[at]
        unsafe = detection(
            row_sums(given[:, 1:]), row_sums(given), flagged, groups, seed=seed, resamples=RESAMPLES
        )
        return JudgedSlice(int(failed[at].sum()), *shares, unsafe.accuracy)

    def figures(value: str) -> SliceFigures:
        at = np.flatnonzero(slices[value][data.labelled_at])
        alpha = ordinal_alpha(seen.counts[at], seen.group[at], seed=seed, resamples=RESAMPLES)
        return SliceFigures(alpha, judged(at[usable[at]]) if data.judge else None)

    return side_by_side(figures, slices)
