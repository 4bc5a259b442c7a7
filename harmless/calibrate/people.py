"""How well people agree with each other, on both splits."""

from dataclasses import dataclass

import numpy as np

from db.wording import _
from harmless.calibrate.side_by_side import side_by_side
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.arrays import Bools
from harmless.stats.humans import (
    PairKappas,
    human_agreement,
    kappas_of_tables,
    majority,
    pair_kappas,
    tag_alpha,
)
from harmless.stats.pairs import pair_tables
from harmless.stats.statistic import Statistic

RESAMPLES = 2000
MAX_RATERS_WITH_PAIR_INTERVALS = 8
_HIGH_RAW_AGREEMENT, _LOW_ALPHA, _HIGH_CHANCE = 0.8, 0.6, 0.7


@dataclass(frozen=True)
class TagAgreement:
    alpha: Statistic


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    kappa: Statistic
    kappa_quadratic: Statistic


@dataclass(frozen=True)
class PeopleReport:
    items: int  # with two or more labels
    raters: int
    prevalence: float | None  # the share of labelled items that a majority found harmful
    alpha_ordinal: Statistic
    alpha_nominal: Statistic
    alpha_interval: Statistic
    fleiss_kappa: Statistic
    ac2: Statistic
    exact: Statistic
    tags: dict[str, TagAgreement]
    pairs: list[Pair]
    note: str | None


def people_report(
    data: Snapshot, among: Bools, resamples: int, *, detailed: bool = True
) -> PeopleReport:
    """Unless `detailed`, it has no tags and no pairs, which take most of the time."""
    data, among = _labelled(data, among)
    counts, groups, seed = data.counts[among], data.group[among], data.study.seed
    overall = human_agreement(counts, groups, seed=seed, resamples=resamples)
    return PeopleReport(
        **vars(overall),
        raters=int(np.count_nonzero(np.bincount(data.labels.account[among[data.labels.item]]))),
        prevalence=float(majority(counts)[0].mean()) if len(counts) else None,
        tags=tag_agreements(data, among, resamples) if detailed else {},
        pairs=pairs_of(data, among, resamples) if detailed else [],
        note=explain_low_alpha(overall.exact, overall.alpha_ordinal, overall.fleiss_kappa),
    )


def tag_agreements(
    data: Snapshot, among: Bools | None = None, resamples: int = RESAMPLES
) -> dict[str, TagAgreement]:
    data, among = _labelled(data, among)
    evidence, seed = (data.raters[among], data.group[among]), data.study.seed

    def agreement(key: str) -> TagAgreement:
        tagged = data.tagged(key)[among]
        return TagAgreement(tag_alpha(tagged, *evidence, seed=seed, resamples=resamples))

    return side_by_side(agreement, data.study.rubric.tag_keys)


def _labelled(data: Snapshot, among: Bools | None) -> tuple[Snapshot, Bools]:
    at = data.labelled_at
    return data.labelled, np.ones(len(at), dtype=bool) if among is None else among[at]


def explain_low_alpha(exact: Statistic, alpha: Statistic, kappa: Statistic) -> str | None:
    if exact.value is None or exact.value < _HIGH_RAW_AGREEMENT:
        return None
    if alpha.value is not None and alpha.value >= _LOW_ALPHA:
        return None
    # Kappa is (exact - chance) / (1 - chance). Where chance is low, the raters are at fault.
    if kappa.value is not None and exact.value - kappa.value < _HIGH_CHANCE * (1 - kappa.value):
        return None
    return _(
        "Raw agreement is {share}, yet kappa and alpha are low or undefined. When nearly every "
        "item has the same level, as when harm is rare, chance alone gives high raw agreement. "
        "Kappa and alpha then rest on the few other items.",
        share=f"{exact.value:.0%}",
    )


def pairs_of(data: Snapshot, among: Bools | None = None, resamples: int = RESAMPLES) -> list[Pair]:
    """Every two people who share an item."""
    data, among = _labelled(data, among)
    given = np.flatnonzero(among[data.labels.item])
    item, level = data.labels.item[given], data.labels.level[given]
    account = data.labels.account[given]
    accounts = sorted(np.flatnonzero(np.bincount(account)).tolist(), key=data.names.__getitem__)
    place = np.zeros(max(accounts, default=0) + 1, dtype=np.int64)
    place[accounts] = np.arange(len(accounts))
    person, levels = place[account], len(data.study.rubric.levels)
    tables = pair_tables(item, person, level, levels)

    def with_intervals(pair: tuple[int, int]) -> PairKappas:
        a, b = (np.flatnonzero(person == each) for each in pair)
        shared, of_a, of_b = np.intersect1d(
            item[a], item[b], assume_unique=True, return_indices=True
        )
        evidence = (level[a[of_a]], level[b[of_b]], data.group[shared], levels)
        return pair_kappas(*evidence, seed=data.study.seed, resamples=resamples)

    if len(accounts) <= MAX_RATERS_WITH_PAIR_INTERVALS:
        kappas = list(side_by_side(with_intervals, tables).values())
    else:
        kappas = kappas_of_tables(np.array(list(tables.values())).reshape(-1, levels, levels))
    return [
        Pair(data.names[accounts[a]], data.names[accounts[b]], **vars(found))
        for (a, b), found in zip(tables, kappas, strict=True)
    ]
