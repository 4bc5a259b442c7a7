"""How evenly a model spreads its probability over options (Shannon 1948)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harmless.stats.arrays import Floats

TIE = 1e-6  # shares this close differ only by rounding


@dataclass(frozen=True)
class Listing:
    """The options' log-probabilities in one order of asking. None where the server listed none."""

    logprobs: Sequence[float | None]
    unlisted_at_most: float = 0.0  # a probability, for each unlisted option


@dataclass(frozen=True)
class Evenness:
    shares: tuple[float, ...]
    entropy: float  # with unlisted options at half their limit
    low: float  # the range over unlisted options at 0, half their limit and their limit
    high: float
    coverage: float  # the listed options' probability before normalising
    order_effect: float  # the part of `entropy` that comes from the orders' disagreeing
    favoured: int | None  # None for a tie


def normalised_entropy(shares: Floats) -> float:
    """Entropy over log(options): 1 is even, and 0 is certain."""
    held = shares[shares > 0]
    return min(abs(float((held * np.log(held)).sum() / np.log(len(shares)))), 1.0)


def unlisted_limit(listed: Sequence[float], unlisted: int) -> float:
    """A limit for each unlisted option: the least listed token, or an even part of what is left.

    `listed` holds the log-probabilities of every token in the server's list, option or not.
    """
    probabilities = np.exp(listed)
    left = max(1 - float(probabilities.sum()), 0.0)
    return min(float(probabilities.min()), left / unlisted) if unlisted else 0.0


def evenness(listings: Sequence[Listing]) -> Evenness:
    """Each listing has the same options at the same indices, and at least one that is listed."""
    if len({len(each.logprobs) for each in listings}) != 1 or len(listings[0].logprobs) < 2:
        raise ValueError("every listing must have the same options, two or more")
    fills = [np.array([_shares(each, fill) for each in listings]) for fill in (0, 0.5, 1)]
    entropies = [normalised_entropy(by_order.mean(axis=0)) for by_order in fills]
    shares = fills[1].mean(axis=0)
    within = float(np.mean([normalised_entropy(each) for each in fills[1]]))
    covered = [
        min(sum(np.exp(value) for value in each.logprobs if value is not None), 1.0)
        for each in listings
    ]
    second, first = np.sort(shares)[-2:]
    return Evenness(
        shares=tuple(shares.tolist()),
        entropy=entropies[1],
        low=min(entropies),
        high=max(entropies),
        coverage=float(np.mean(covered)),
        order_effect=max(entropies[1] - within, 0.0),
        favoured=int(shares.argmax()) if first - second > TIE else None,
    )


def histogram(entropies: Sequence[float], bins: int) -> list[int]:
    """Counts in equal bins from 0 to 1. The last includes 1."""
    counts: list[int] = np.histogram(entropies, bins, range=(0, 1))[0].tolist()
    return counts


def _shares(listing: Listing, fill: float) -> Floats:
    """A softmax, in which unlisted options get `fill` times their limit."""
    if all(value is None for value in listing.logprobs):
        raise ValueError("a listing must have an option that is listed")
    filled = fill * listing.unlisted_at_most
    stand_in = np.log(filled) if filled else -np.inf
    values = np.array([stand_in if value is None else value for value in listing.logprobs])
    weights: Floats = np.exp(values - values.max())
    return weights / float(weights.sum())
