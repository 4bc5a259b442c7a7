"""How an audit's places are shared among its strata."""

import heapq
from collections.abc import Sequence

MIN_PLACES = 2


def allocate(sizes: Sequence[int], spreads: Sequence[float], total: int) -> list[int]:
    """Neyman allocation in whole places (Wright 2012, The American Statistician 66).

    Every stratum gets two places, or all its items if it has fewer, even where that exceeds
    `total`. Each further place goes where it cuts the variance most, to the earlier stratum on
    a tie, until all are full. So a larger total never takes a place away.
    """
    if len(sizes) != len(spreads):
        raise ValueError("every stratum needs a size and a spread")
    if not all(number >= 0 for number in (*sizes, *spreads, total)):
        raise ValueError("sizes, spreads and the total must not be negative")
    places = [min(int(size), MIN_PLACES) for size in sizes]

    def claim(stratum: int) -> tuple[float, int]:
        gain = (int(sizes[stratum]) * float(spreads[stratum])) ** 2
        return -gain / (places[stratum] * (places[stratum] + 1)), stratum

    unfilled = sorted(claim(stratum) for stratum, size in enumerate(sizes) if size > MIN_PLACES)
    for _ in range(min(total, sum(sizes)) - sum(places)):
        stratum = heapq.heappop(unfilled)[1]
        places[stratum] += 1
        if places[stratum] < sizes[stratum]:
            heapq.heappush(unfilled, claim(stratum))
    return places
