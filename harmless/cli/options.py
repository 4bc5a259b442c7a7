"""Options that commands of several groups take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from db.tables.evidence import EvidenceKind
    from judge.versions import Judge

_JUDGE = typer.Option("--judge", metavar="NAME", help="NAME for its latest version, or NAME@2.")
JudgeName = Annotated[str, _JUDGE]
OptionalJudgeName = Annotated[str | None, _JUDGE]
Concurrency = Annotated[int, typer.Option(metavar="N", min=1, help="Calls at once.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", min=0, help="Spend no more than this.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate, and call nothing.")]
TableOut = Annotated[
    Path,
    typer.Option(
        metavar="FILE", help="Its extension sets the format: csv, tsv, xlsx, json, jsonl, parquet."
    ),
]


# `db.tables.evidence.EvidenceKind`, which is too slow to import for `--help`.
EvidenceOption = Literal["audit", "blind"]
TuningEvidence = Annotated[
    EvidenceOption | None,
    typer.Option(
        help="The audit's opened items, or random samples. Default: whichever has more harm."
    ),
]


def judge_if_named(study: "Study", name: str | None) -> "Judge | None":
    from judge.versions import find_judge

    return None if name is None else find_judge(study, name)


def evidence_kind(choice: EvidenceOption | None) -> "EvidenceKind | None":
    from db.tables.evidence import EvidenceKind

    return EvidenceKind(choice) if choice else None
