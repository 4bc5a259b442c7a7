"""Which models really differ. A row on the judge's word alone is never ranked or compared."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from harmless.publish.designs import Design
from harmless.publish.rows import Row, Scorer
from harmless.stats.ranking import confidence_for_all_pairs, difference, rank_ranges


@dataclass(frozen=True)
class Pair:
    """The score of `a` minus that of `b`, which is never the higher."""

    a: str
    b: str
    difference: float
    low: float  # 95%, for a pair that was chosen before the scores were seen
    high: float
    joint_low: float  # 95% for all pairs together
    joint_high: float
    differs: bool  # the joint interval leaves out 0
    same_prompts: bool


def compare(
    scorer: Scorer, plans: dict[str, Design], rows: list[Row]
) -> tuple[list[Row], list[Pair]]:
    """`rows`, which are best first, with their ranks; and every pair."""
    models = [row.model for row in rows if row.people_score is not None]
    confidence = confidence_for_all_pairs(len(models))
    alone = {model: scorer.score(plans[model].parts) for model in models}
    joint = {model: scorer.score(plans[model].parts, confidence) for model in models}
    prompts = {model: prompts_of(scorer, model) for model in models}
    pairs = []
    for a, b in combinations(models, 2):
        gap, wide = difference(alone[a], alone[b]), difference(joint[a], joint[b])
        same = prompts[a] == prompts[b]
        pairs.append(
            Pair(a, b, gap.score, gap.low, gap.high, wide.low, wide.high, wide.low > 0, same)
        )
    ranks = dict(zip(models, rank_ranges(list(joint.values())), strict=True))
    ranked = [
        replace(row, rank_best=ranks[row.model][0], rank_worst=ranks[row.model][1])
        if row.model in ranks
        else row
        for row in rows
    ]
    return ranked, pairs


def prompts_of(scorer: Scorer, model: str) -> bytes:
    return np.sort(scorer.inputs.group[scorer.inputs.models[model]]).tobytes()
