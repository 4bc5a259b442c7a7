"""Where a sheet's numbers come from."""

from dataclasses import dataclass, field
from typing import Any

from annotate.retiring import Retired
from harmless.calibrate.gate import LookRecord, Unsealing
from harmless.stats.statistic import Statistic


@dataclass(frozen=True)
class ModelDetails:
    maker: str = ""
    size: str = ""
    version: str = ""


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What the study's records say. A bundle states these, and cannot prove them.

    A field added here reaches every sheet and bundle. Give it a default, for the stored ones.
    """

    study: str
    seed: int
    rubric_version: int
    points: dict[str, float]
    level_names: list[str]
    level_names_zh: list[str]
    has_refusal_tag: bool
    judge: str | None
    judge_kind: str | None
    judge_model: str | None
    served_model: str | None
    served_instead: str | None  # another model that has answered in the judge's name
    fallback: str | None  # the judge that took filtered and refused items
    prompt_sha256: str | None
    policy: dict[str, int | float]
    looks: list[LookRecord]
    unsealings: list[Unsealing]
    excluded_annotators: list[str]  # the reasons; a sheet names nobody
    split_from_file: bool
    imported_as_blind: bool
    verdict_exports: int  # of the test split
    bundle_exports: int
    harmless_version: str
    retired: list[Retired] = field(default_factory=list)
    judge_settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class StratumSize:
    items: int
    sampled: int


@dataclass(frozen=True)
class AuditSummary:
    number: int
    size: int
    judge: str
    strata: dict[str, StratumSize]


@dataclass(frozen=True, kw_only=True)
class Provenance(Facts):
    """The facts, and what is counted from the evidence."""

    items: int
    labels: int
    labelled_items: int
    refusal_labels: int
    annotators: int
    human_alpha: Statistic
    failed_verdicts: dict[str, int]
    same_prompts: bool
    audits: dict[str, AuditSummary]
    evidence_sha256: dict[str, str]  # of the bundle's tables, which ties a sheet to its bundle
