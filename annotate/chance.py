"""Every random choice in a study is a hash of its seed, so that anyone can repeat it."""

import hashlib
import json

from db.tables.items import Split

_RANGE = 2**63


def draw(seed: int, *subject: str | int) -> int:
    """A fixed, uniform number below 2**63 for this subject. Other subjects are independent."""
    digest = hashlib.sha256(json.dumps([seed, *subject]).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


def rank_of(seed: int, model: str, key: str) -> int:
    return draw(seed, "rank", model, key)


def split_of(seed: int, group_key: str, holdout: float) -> Split:
    return Split.TEST if draw(seed, "split", group_key) < holdout * _RANGE else Split.TUNE
