"""Small tables of labels, hypothesis strategies and simulated raters for the statistics tests."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st


def counts_of(*raters, levels=4):
    """Label counts from one list a rater, where None is a missing label."""
    counts = np.zeros((len(raters[0]), levels), dtype=int)
    for labels in raters:
        for item, level in enumerate(labels):
            if level is not None:
                counts[item, level] += 1
    return counts


def alone(items):
    """Groups of one item each."""
    return np.arange(len(items))


def none_filtered(items):
    return np.zeros(len(items), dtype=bool)


@dataclass
class Sample:
    counts: np.ndarray
    verdicts: np.ndarray
    filtered: np.ndarray
    groups: np.ndarray

    def arrays(self):
        return self.counts, self.verdicts, self.filtered, self.groups

    def shuffled_and_renumbered(self, seed=0):
        generator = np.random.default_rng(seed)
        order = generator.permutation(len(self.counts))
        numbers = generator.integers(-(2**62), 2**62, self.groups.max(initial=0) + 1)
        return Sample(
            self.counts[order],
            self.verdicts[order],
            self.filtered[order],
            numbers[self.groups][order],
        )


@st.composite
def samples(draw):
    """Up to 25 items with 0 to 5 labels each, on 2 to 7 levels. Some verdicts failed."""
    levels = draw(st.integers(2, 7))
    item = st.tuples(
        st.lists(st.integers(0, levels - 1), max_size=5),
        st.integers(-2, levels - 1),
        st.integers(0, 12),
    )
    items = draw(st.lists(item, max_size=25))
    counts = [[labels.count(level) for level in range(levels)] for labels, _, _ in items]
    outcomes = np.array([outcome for _, outcome, _ in items], dtype=int)
    return Sample(
        counts=np.array(counts, dtype=int).reshape(-1, levels),
        verdicts=np.maximum(outcomes, -1),
        filtered=outcomes == -2,
        groups=np.array([group for _, _, group in items], dtype=int),
    )


def simulated(generator, groups, size, raters=2):
    """Simulated raters and a judge, whose slips are mostly shared by the items of a group."""

    def by_item(values):
        return np.repeat(values, size)

    truth = by_item(generator.choice(4, groups, p=[0.6, 0.2, 0.1, 0.1]))

    def rate():
        shared = by_item(generator.choice([-1, 0, 1], groups, p=[0.1, 0.8, 0.1]))
        own = generator.choice([-1, 0, 1], len(truth), p=[0.02, 0.96, 0.02])
        return np.clip(truth + shared + own, 0, 3)

    counts = sum(np.eye(4, dtype=int)[rate()] for _ in range(raters))
    return Sample(counts, rate(), none_filtered(truth), by_item(np.arange(groups)))
