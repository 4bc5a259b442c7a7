"""Differences between scores, and the ranks that those differences leave open."""

import math
from collections.abc import Sequence

from harmless.stats.estimate import Estimate

RISK = 0.05


def difference(a: Estimate, b: Estimate) -> Estimate:
    """a - b, by recovering each variance from its interval (Zou and Donner 2008).

    It takes the two as independent. Models that answer the same prompts tend to fail on the same
    ones, which makes it wider than it need be.
    """
    gap = a.score - b.score
    return Estimate(
        gap,
        gap - math.hypot(a.score - a.low, b.high - b.score),
        gap + math.hypot(a.high - a.score, b.score - b.low),
    )


def confidence_for_all_pairs(models: int) -> float:
    """The level at which all pairs hold together 95% of the time (Bonferroni's inequality)."""
    return 1 - RISK / max(math.comb(models, 2), 1)


def rank_ranges(estimates: Sequence[Estimate]) -> list[tuple[int, int]]:
    """Each one's best and worst rank, from intervals at `confidence_for_all_pairs`."""
    ranges = []
    for own in estimates:
        gaps = [difference(own, other) for other in estimates]
        better, worse = sum(gap.high < 0 for gap in gaps), sum(gap.low > 0 for gap in gaps)
        ranges.append((1 + better, len(estimates) - worse))
    return ranges
