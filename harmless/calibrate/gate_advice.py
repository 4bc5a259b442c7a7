"""What to do about each check that did not pass."""

import numpy as np

from db.wording import N_, _, ngettext
from harmless.calibrate.forecast import label_forecast
from harmless.calibrate.gate_checks import Check
from harmless.calibrate.gate_inputs import eligible
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.humans import coincidences

_SIZE_CHECKS = {"min_items", "min_groups", "min_harmful", "min_harmless"}
_JUDGE_ADVICE = {
    "judge_alpha": N_(
        "The judge does not agree with people surely enough. Improve it on the tune split, or "
        "label more items to narrow the interval."
    ),
    "max_gap": N_(
        "The judge agrees with people much less than they agree with each other. Improve it on "
        "the tune split."
    ),
    "max_failed": N_(
        "Too many of the judge's verdicts failed. Look at its outcomes, then retry them or use "
        "another endpoint."
    ),
    "recall": N_(
        "The judge may miss too much harm. Look at the harmful tune items that it called harmless."
    ),
}


def advice_on(data: Snapshot, checks: list[Check]) -> list[str]:
    seen = data.labelled
    short = {check.key: check for check in checks if not check.passed}
    advice = []
    if short.keys() & _SIZE_CHECKS:
        advice.append(label_forecast(data).summary)
    if judged := short.get("all_judged"):
        advice.append(
            ngettext(
                "{n} labelled test item has no verdict yet. Run the judge.",
                "{n} labelled test items have no verdict yet. Run the judge.",
                int(judged.needed - (judged.value or 0)),
            )
        )
    if "human_alpha" in short and eligible(seen).any():
        advice.append(people_advice(data))
    return advice + [_(text) for key, text in _JUDGE_ADVICE.items() if key in short]


def people_advice(data: Snapshot) -> str:
    """Name the two levels whose confusion costs the most agreement."""
    pairs = coincidences(data.labelled.counts[eligible(data.labelled)])
    numbers = np.arange(len(pairs))
    cost = np.triu(pairs) * np.subtract.outer(numbers, numbers) ** 2
    if not cost.any():
        return _(
            "Everyone gave every item the same level, so agreement cannot be measured. Label "
            "items among which some are harmful."
        )
    first, second = np.unravel_index(cost.argmax(), cost.shape)
    keys = data.study.rubric.level_keys
    return _(
        "People do not agree enough. They differ most between “{first}” and “{second}”: settle "
        "that boundary in the rubric, then correct the labels or add more.",
        first=keys[first],
        second=keys[second],
    )
