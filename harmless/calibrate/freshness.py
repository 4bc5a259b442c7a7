"""Keeping a page's figures for as long as nothing has changed, and no longer."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from annotate.studies import Study
from db.revision import read_revision
from db.wording import translations
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from judge.versions import Judge

T = TypeVar("T")

MOST_KEPT = 48

_kept: OrderedDict[tuple[Hashable, Hashable, Hashable], tuple[Hashable, Any]] = OrderedDict()
_lock = threading.Lock()


def fingerprint(study: Study) -> Hashable:
    """Equal only if no figure can differ. Runs, experiments and sign-ins are not covered.

    The settings are in it because `study` may have been opened before they last changed.
    """
    with study.db.read() as session:
        revision = read_revision(session.connection())
    settings = (study.seed, study.holdout, study.raters_per_item, study.rubric_version)
    return revision, settings, study.gate.model_dump_json(), study.quality.model_dump_json()


def remembered(study: Study, key: Hashable, compute: Callable[[], T]) -> T:
    """What `compute` gives, kept by `key` and the reader's language until the study changes.

    `compute` must do its own reading: a snapshot from before this call may be out of date.
    The result is shared between visitors, so it must not be altered.
    """
    owner = (study.db.name, study.id)
    place, now = (owner, key, translations()), fingerprint(study)
    with _lock:
        if place in _kept and _kept[place][0] == now:
            _kept.move_to_end(place)
            kept: T = _kept[place][1]
            return kept
        for old in [each for each in _kept if each[0] == owner and _kept[each][0] != now]:
            del _kept[old]
    value = compute()
    with _lock:
        _kept[place] = (now, value)
        while len(_kept) > MOST_KEPT:
            _kept.popitem(last=False)
    return value


def fresh_snapshot(study: Study, judge: Judge | None = None) -> Snapshot:
    return remembered(study, ("snapshot", judge and judge.id), lambda: take_snapshot(study, judge))


def figures_of(
    study: Study, judge: Judge | None, key: Hashable, compute: Callable[[Snapshot], T]
) -> T:
    """`remembered`, for what is computed from a snapshot."""
    subject = (key, judge.id if judge else None)
    return remembered(study, subject, lambda: compute(fresh_snapshot(study, judge)))
