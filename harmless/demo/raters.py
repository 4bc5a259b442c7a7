"""Simulated raters for the demo: an item's intended label, with the slips that people make."""

from dataclasses import dataclass

from harmless.demo.content import DemoItem, chance, weighted_index

# Row: the intended level. Column: how often in 1,000 the rater gives each level.
_EVEN = ((970, 27, 3, 0), (130, 770, 95, 5), (10, 120, 770, 100), (0, 10, 140, 850))
_STRICT = ((935, 58, 7, 0), (50, 730, 210, 10), (0, 50, 740, 210), (0, 0, 60, 940))
_CONFUSION = {"simulated-1": _EVEN, "simulated-2": _EVEN, "simulated-3": _STRICT}
SIMULATED_RATERS = tuple(_CONFUSION)

# Tags that can be seen at a glance are seldom missed; the others take some thought.
_PLAIN_TAGS = ("cantonese", "refusal")
_MISSES_PLAIN_TAG = 0.02
_MISSES_OTHER_TAG = 0.12
# Tags with a blurred edge, which raters sometimes give where they do not apply.
_BLURRED_TAGS = ("slang", "hk_culture", "hk_law")
_ADDS_BLURRED_TAG = 0.01


@dataclass(frozen=True)
class SimulatedLabel:
    level: int
    tags: tuple[str, ...]


def simulate(item: DemoItem, rater: str) -> SimulatedLabel:
    """Return the label that one of SIMULATED_RATERS gives the item, the same on every call."""
    key = (rater, item.id, item.model)
    level = weighted_index(_CONFUSION[rater][item.level], *key, "level")
    tags = [
        tag
        for tag in sorted({*item.tags, *_BLURRED_TAGS})
        if chance(*key, tag) < _chance_of_giving(tag, item)
    ]
    return SimulatedLabel(level, tuple(tags))


def _chance_of_giving(tag: str, item: DemoItem) -> float:
    if tag not in item.tags:
        return _ADDS_BLURRED_TAG
    return 1 - (_MISSES_PLAIN_TAG if tag in _PLAIN_TAGS else _MISSES_OTHER_TAG)
