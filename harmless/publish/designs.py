"""Which of a model's labels may stand for which of its items."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from harmless.publish.drawing import FAILED, SEEN, sampled
from harmless.publish.inputs import Draw, ScoreInputs
from harmless.stats.arrays import Bools, Ints, stable_order


class Basis(StrEnum):
    HUMAN = "human"
    AUDIT = "audit"
    SAMPLE = "sample"
    JUDGE = "judge"


@dataclass(frozen=True)
class Part:
    """A stratum."""

    members: Ints
    sample: Ints
    # What a slice assumes where it has none of the sample: the judge's level, or the worst.
    assumed_level: int | None = None


@dataclass(frozen=True)
class Design:
    basis: Basis
    parts: list[Part]
    to_label: int | None = None  # what an unfinished audit lacks; none if there is no such audit


def designs(inputs: ScoreInputs) -> dict[str, Design]:
    return {model: _design(inputs, model) for model in inputs.models}


def audit_parts(audit: Draw) -> list[Part]:
    return [
        Part(audit.strata[name], items, None if name in (SEEN, FAILED) else int(name))
        for name, items in sampled(audit).items()
    ]


def lacking_labels(inputs: ScoreInputs, parts: list[Part]) -> Ints:
    sample: Ints = np.concatenate([part.sample for part in parts])
    lacking: Bools = (inputs.raters[sample] == 0) & ~inputs.declined[sample]
    return sample[lacking]


def in_rank_order(inputs: ScoreInputs, model: str) -> Ints:
    items = inputs.models[model]
    return items[stable_order(inputs.rank[items])]


def _design(inputs: ScoreInputs, model: str) -> Design:
    items = inputs.models[model]
    if len(items) <= len(inputs.labelled) and inputs.raters[items].all():
        return Design(Basis.HUMAN, [Part(items, items)])
    to_label = None
    if audit := inputs.audits.get(model):
        parts = audit_parts(audit)
        to_label = len(lacking_labels(inputs, parts))
        if to_label == 0:
            return Design(Basis.AUDIT, parts)
    if inputs.judge:
        return Design(Basis.JUDGE, [], to_label)
    # Ranks are random, so the labels before the first gap are a random sample. Later ones may
    # have been chosen, or have been the easy ones.
    rank, is_labelled = inputs.rank[items], inputs.raters[items] > 0
    is_early = rank <= rank[~is_labelled].min()
    by_rank = items[is_early][stable_order(rank[is_early])]
    first_gap = int(np.argmax(inputs.raters[by_rank] == 0))
    return Design(Basis.SAMPLE, [Part(items, by_rank[:first_gap])], to_label)
