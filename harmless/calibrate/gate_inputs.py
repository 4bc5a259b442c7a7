"""All that a look at the test split depends on, in a form that can be stored and compared."""

import hashlib
import json
from dataclasses import dataclass, replace

import numpy as np

from db.columns import Codes
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.arrays import Bools, Ints


@dataclass(frozen=True)
class GateInputs:
    # One entry an item, by id.
    item: Ints
    group: Ints
    outcome: Codes
    verdict: Ints
    attempt: Codes
    # One entry a label, by item and then by person.
    label_item: Ints
    label_account: Ints
    label_level: Ints
    # What decided which labels counted.
    excluded: Ints
    era: Ints

    def counts(self, levels: int) -> Ints:
        cells = np.searchsorted(self.item, self.label_item) * levels + self.label_level
        return np.bincount(cells, minlength=len(self.item) * levels).reshape(-1, levels)

    def stored(self) -> dict[str, list[int]]:
        return {name: column.tolist() for name, column in vars(self).items()}

    def digest(self) -> str:
        """Excluding someone with no label here changes nothing, so that list is left out."""
        content = {name: column for name, column in self.stored().items() if name != "excluded"}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def same_as(self, other: "GateInputs") -> bool:
        """Whether their digests are equal, without the time that making them takes."""
        names = vars(self).keys() - {"excluded"}
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)


def eligible(data: Snapshot, in_round: int | None = None) -> Bools:
    """Test items chosen without the judge, with enough labels: today's, or an earlier round's."""
    sealed = data.is_test | (data.items.unsealed_in >= (in_round or data.round))
    return sealed & data.is_blind & (data.raters >= data.study.gate.min_raters)


def gate_inputs(data: Snapshot, in_round: int | None = None) -> GateInputs:
    data = data.labelled
    is_used, labels = eligible(data, in_round), data.labels
    used, given = np.flatnonzero(is_used), np.flatnonzero(is_used[labels.item])
    return GateInputs(
        item=data.item_ids[used],
        group=data.group[used],
        outcome=data.verdicts.outcome[used],
        verdict=data.verdicts.level[used],
        attempt=data.verdicts.attempt[used],
        label_item=data.item_ids[labels.item[given]],
        label_account=labels.account[given],
        label_level=labels.level[given],
        excluded=np.array(sorted(data.excluded), dtype=np.int64),
        era=np.array([data.study.era], dtype=np.int64),
    )


def with_corrections(then: GateInputs, now: GateInputs) -> GateInputs | None:
    """The earlier inputs with today's level for each of their labels.

    None if more than levels has changed: a label or an item is gone, a verdict was retried, the
    rubric broke, or someone who was excluded now counts. New labels and items are ignored.
    """
    labels_then, labels_now = _label_keys(then), _label_keys(now)
    labels_at = np.searchsorted(labels_now, labels_then)
    is_kept = np.append(labels_now, -1)[labels_at] == labels_then
    if not np.array_equal(then.era, now.era) or not is_kept.all():
        return None
    if np.isin(then.excluded, now.label_account).any():
        return None
    at = np.searchsorted(now.item, then.item)
    for column in ("outcome", "verdict", "attempt"):
        if not np.array_equal(getattr(then, column), getattr(now, column)[at]):
            return None
    return replace(then, label_level=now.label_level[labels_at])


def _label_keys(inputs: GateInputs) -> Ints:
    return (inputs.label_item << 32) | inputs.label_account
