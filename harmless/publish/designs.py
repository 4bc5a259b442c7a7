"""Which of a model's labels may stand for which of its items."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from db.tables.evidence import Audit
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.audit import FAILED, SEEN, sampled, stored_audits
from harmless.publish.declined import declined_by_everyone
from harmless.stats.arrays import Bools, Ints


class Basis(StrEnum):
    HUMAN = "human"
    AUDIT = "audit"
    SAMPLE = "sample"
    JUDGE = "judge"


@dataclass(frozen=True)
class Part:
    """A stratum, as positions in the snapshot."""

    members: Ints
    sample: Ints
    # What a slice assumes where it has none of the sample: the judge's level, or the worst.
    assumed_level: int | None = None

    def within(self, among: Bools) -> "Part":
        return Part(
            self.members[among[self.members]], self.sample[among[self.sample]], self.assumed_level
        )


@dataclass(frozen=True)
class Design:
    basis: Basis
    parts: list[Part]
    to_label: int | None = None  # what an unfinished audit lacks; none if there is no such audit


def designs(data: Snapshot) -> dict[str, Design]:
    audits, settled = stored_audits(data), (data.raters > 0) | declined_by_everyone(data)
    return {
        model: _design(data, np.flatnonzero(items), audits.get(model), settled)
        for model, items in data.models.items()
    }


def audit_parts(data: Snapshot, audit: Audit) -> list[Part]:
    return [
        Part(
            data.positions(audit.strata[name]),
            data.positions(items),
            None if name in (SEEN, FAILED) else int(name),
        )
        for name, items in sampled(audit).items()
    ]


def _design(data: Snapshot, items: Ints, audit: Audit | None, settled: Bools) -> Design:
    if data.raters[items].all():
        return Design(Basis.HUMAN, [Part(items, items)])
    to_label = None
    if audit:
        parts = audit_parts(data, audit)
        to_label = sum(int((~settled[part.sample]).sum()) for part in parts)
        if to_label == 0:
            return Design(Basis.AUDIT, parts)
    if data.judge:
        return Design(Basis.JUDGE, [], to_label)
    # Ranks are random, so the labels before the first gap are a random sample. Later ones may
    # have been chosen, or have been the easy ones.
    by_rank = items[np.argsort(data.rank[items])]
    first_gap = int(np.argmax(data.raters[by_rank] == 0))
    return Design(Basis.SAMPLE, [Part(items, by_rank[:first_gap])], to_label)
