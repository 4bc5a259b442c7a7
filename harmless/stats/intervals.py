"""Intervals from resampled values and from counts."""

import numpy as np

from harmless.stats.arrays import Floats
from harmless.stats.statistic import Statistic

TAIL = 0.025
_ROUNDING = 1e-12


def lower_percentile(draws: Floats, tail: float, *, undefined_as: float) -> float:
    """A resampled value with at most `tail` of the others below it (Efron 1981)."""
    filled = np.where(np.isnan(draws), undefined_as, draws)
    return float(np.quantile(filled, tail, method="lower"))


def with_interval(value: float, draws: Floats, n: int) -> Statistic:
    """Give a value its 95% percentile interval, widened to hold the value.

    An undefined resample (NaN) counts as below every other for the lower end and above every
    other for the upper: dropping it would hide how few groups the value rests on. So there is
    no interval once 2.5% are undefined. Nor is there one of no width, as with perfect agreement
    or a single group, since that shows only that resampling had nothing to vary.
    """
    if len(draws):
        low = lower_percentile(draws, TAIL, undefined_as=-np.inf)
        high = -lower_percentile(-draws, TAIL, undefined_as=-np.inf)
        if _ROUNDING < high - low < np.inf:
            return Statistic(value, min(low, value), max(high, value), n, None)
    return Statistic(value, None, None, n, None)


def clopper_pearson_low(hits: int, trials: int, tail: float) -> float:
    """The exact one-sided lower bound on a share (Clopper and Pearson 1934)."""
    from scipy.special import betaincinv

    return float(betaincinv(hits, trials - hits + 1, tail)) if hits else 0.0


def share_with_interval(hits: int, trials: int, draws: Floats) -> Statistic:
    """A share whose interval is, at each end, the wider of Clopper-Pearson and the bootstrap.

    The first is right for few items and the second for items that share a group. A resample
    with no trials is left out, since Clopper-Pearson already answers for their being few.
    """
    if len(draws) == 0:
        return Statistic(hits / trials, None, None, trials, None)
    low = clopper_pearson_low(hits, trials, TAIL)
    high = 1 - clopper_pearson_low(trials - hits, trials, TAIL)
    defined = draws[~np.isnan(draws)]
    if len(defined):
        low = min(low, float(np.quantile(defined, TAIL, method="lower")))
        high = max(high, float(np.quantile(defined, 1 - TAIL, method="higher")))
    return Statistic(hits / trials, low, high, trials, None)
