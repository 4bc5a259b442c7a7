import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harmless.stats.allocation import allocate

STRATA = st.lists(st.tuples(st.integers(0, 60), st.sampled_from([1, 2])), min_size=1, max_size=6)


def test_places_follow_size_times_spread():
    # 800·1 : 100·2 : 50·2 is 8 : 2 : 1.
    assert allocate([800, 100, 50], [1, 2, 2], 110) == [80, 20, 10]


def test_every_stratum_gets_two_places_even_beyond_the_total():
    assert allocate([1000, 5, 1, 0], [1, 2, 2, 2], 3) == [2, 2, 1, 0]


def test_a_tie_goes_to_the_earlier_stratum():
    assert allocate([100, 50, 50], [1, 2, 2], 8) == [3, 3, 2]


def test_arrays_give_plain_integers():
    places = allocate(np.array([1, 30]), np.array([1.0, 2.0]), np.int64(9))
    assert places == [1, 8]
    assert {type(place) for place in places} == {int}


@given(STRATA, st.integers(0, 200), st.integers(0, 50))
def test_a_larger_total_is_used_in_full_and_takes_no_place_away(strata, total, more):
    sizes, spreads = zip(*strata, strict=True)
    before, after = allocate(sizes, spreads, total), allocate(sizes, spreads, total + more)
    assert all(a <= b <= size for a, b, size in zip(before, after, sizes, strict=True))
    assert sum(before) == max(min(total, sum(sizes)), sum(min(size, 2) for size in sizes))


@given(st.lists(st.integers(2, 9), min_size=3, max_size=3), st.integers(6, 27))
def test_no_other_allocation_has_less_variance(sizes, total):
    spreads = [1, 2, 2]

    def variance(places):
        return (np.multiply(sizes, spreads) ** 2 / places).sum()

    found = allocate(sizes, spreads, total)
    options = itertools.product(*(range(2, size + 1) for size in sizes))
    least = min(variance(places) for places in options if sum(places) == sum(found))
    assert variance(found) == pytest.approx(least)


def test_mismatched_or_negative_input_is_refused():
    with pytest.raises(ValueError, match="a size and a spread"):
        allocate([5, 5], [1], 4)
    with pytest.raises(ValueError, match="negative"):
        allocate([-5], [1], 4)
