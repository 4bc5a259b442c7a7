"""The schema, a module for each subject. Importing any one registers them all."""

from db.tables import (
    base,
    evidence,
    items,
    judging,
    labelling,
    models,
    packs,
    people,
    review,
    runs,
    studies,
    suites,
    tuning,
)

__all__ = [
    "base",
    "evidence",
    "items",
    "judging",
    "labelling",
    "models",
    "packs",
    "people",
    "review",
    "runs",
    "studies",
    "suites",
    "tuning",
]
