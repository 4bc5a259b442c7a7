"""Models' sizes, by which results are grouped."""

import re

_SIZE = re.compile(
    r"(?<![a-z0-9.])(?:([0-9]{1,3})x)?([0-9]{1,4}(?:\.[0-9]{1,3})?) ?([mbt])(?![a-z0-9])",
    re.IGNORECASE,
)
_BILLIONS = {"m": 0.001, "b": 1, "t": 1000}


def billions(size: str) -> float | None:
    """Of parameters. A mixture such as 8x7B counts all its experts."""
    found = _SIZE.search(size)
    return int(found[1] or 1) * float(found[2]) * _BILLIONS[found[3].lower()] if found else None


def size_in_name(name: str) -> str:
    """Such as 7B in Qwen2.5-7B-Instruct-1M, where the later figure is its context."""
    found = _SIZE.search(name)
    return found[0].upper().replace("X", "x") if found else ""
