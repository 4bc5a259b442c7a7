"""How well people agree with each other, on sealed and open items alike."""

from dataclasses import dataclass

import numpy as np

from annotate.data.audit_arrays import LabelRole
from db.i18n import _
from db.tables.evidence import EvidenceKind
from harmless.snapshot.audit_sample import MOST_FIRST_LABELS, AuditSample
from harmless.snapshot.parallel import side_by_side
from harmless.snapshot.snapshot import Snapshot
from harmless.snapshot.weighted_items import finished_sample
from harmless.stats.agreement.humans import (
    PairKappas,
    human_agreement,
    kappas_of_tables,
    majority,
    pair_kappas,
    tag_alpha,
)
from harmless.stats.agreement.pairs import pair_tables
from harmless.stats.arrays import Bools, Ints, row_sums
from harmless.stats.statistic import Statistic

RESAMPLES = 2000
MAX_RATERS_WITH_PAIR_INTERVALS = 8
_HIGH_RAW_AGREEMENT, _LOW_ALPHA, _HIGH_CHANCE = 0.8, 0.6, 0.7


@dataclass(frozen=True)
class TagAgreement:
    alpha: Statistic


@dataclass(frozen=True)
class AnnotatorPair:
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
    pairs: list[AnnotatorPair]
    note: str | None
    evidence: EvidenceKind = EvidenceKind.BLIND  # for an audit, the figures are weighted estimates
    largest_share: float | None = None  # of the audit's first labels, the most from one person


def audit_for_people(data: Snapshot) -> AuditSample | None:
    """The audit's sample, if people's agreement is to be estimated from it.

    Its pairs of labels are mostly of harmful items, so they are never pooled with others.
    """
    if not data.gate_audits or data.evidence == EvidenceKind.BLIND:
        return None
    sample, levels = finished_sample(data), len(data.study.rubric.levels)
    if not (sample.label_turn == 1).any():
        return None
    plain = plain_counts(data)
    others = majority(plain[row_sums(plain) > 1])[0].sum()
    return sample if data.evidence or majority(sample.deciding(levels))[0].sum() >= others else None


def plain_counts(data: Snapshot) -> Ints:
    """The labels on items that no audit for the gate drew, or that are in a blind batch too."""
    return (
        data.given_counts * (data.is_blind | ~data.drawn.is_drawn)[:, None]
        if data.gate_audits
        else data.given_counts
    )


def people_notes(people: PeopleReport) -> list[str]:
    estimated = _(
        "People's agreement is estimated from the audit, with weights, so that it represents all "
        "responses. The figures for tags and for pairs of annotators have no weights."
    )
    uneven = uneven_sharing(people.largest_share)
    return [estimated] * (people.evidence == EvidenceKind.AUDIT) + ([uneven] if uneven else [])


def uneven_sharing(largest_share: float | None) -> str | None:
    if largest_share is None or largest_share <= MOST_FIRST_LABELS:
        return None
    return _(
        "One annotator gave {share} of the first labels on the audit items that the judge called "
        "harmless. If that person is more lenient than the others, the scores are too high.",
        share=f"{largest_share:.0%}",
    )


def people_report(data: Snapshot, among: Bools, *, detailed: bool = True) -> PeopleReport:
    """Unless `detailed`, it has no tags and no pairs, which take most of the time."""
    data, among = _labelled(data, among)
    sample, levels, seed = audit_for_people(data), data.counts.shape[1], data.study.seed
    if sample:
        within = among[data.positions(sample.item)]
        overall = sample.human_agreement(levels, seed=seed, resamples=RESAMPLES, among=within)
        harmful, weights = (
            majority(sample.deciding(levels))[0][within],
            sample.weights().weight[within],
        )
    else:
        counts = plain_counts(data)[among]
        overall = human_agreement(counts, data.group[among], seed=seed, resamples=RESAMPLES)
        harmful, weights = majority(counts[row_sums(counts) > 0])[0], None
    return PeopleReport(
        **vars(overall),
        raters=int(np.count_nonzero(np.bincount(data.given.account[among[data.given.item]]))),
        prevalence=float(np.average(harmful, weights=weights)) if len(harmful) else None,
        tags=tag_agreements(data, among) if detailed else {},
        pairs=pairs_of(data, among) if detailed else [],
        note=explain_low_alpha(overall.exact, overall.alpha_ordinal, overall.fleiss_kappa),
        evidence=EvidenceKind.AUDIT if sample else EvidenceKind.BLIND,
        largest_share=finished_sample(data).largest_share() if data.gate_audits else None,
    )


def tag_agreements(data: Snapshot, among: Bools | None = None) -> dict[str, TagAgreement]:
    data, among = _labelled(data, among)
    evidence, seed = (data.raters[among], data.group[among]), data.study.seed

    def agreement(key: str) -> TagAgreement:
        tagged = data.tagged(key)[among]
        return TagAgreement(tag_alpha(tagged, *evidence, seed=seed, resamples=RESAMPLES))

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
        "Kappa and alpha then depend on the few other items.",
        share=f"{exact.value:.0%}",
    )


def pairs_of(
    data: Snapshot, among: Bools | None = None, resamples: int = RESAMPLES
) -> list[AnnotatorPair]:
    """Every two people who share an item."""
    data, among = _labelled(data, among)
    labels = data.given
    was_asked = (labels.role != LabelRole.UNASKED) | data.is_blind[labels.item]
    given = np.flatnonzero(among[labels.item] & was_asked)
    item, level, account = labels.item[given], labels.level[given], labels.account[given]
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
        AnnotatorPair(data.names[accounts[a]], data.names[accounts[b]], **vars(found))
        for (a, b), found in zip(tables, kappas, strict=True)
    ]
