"""Where a sheet's numbers come from, and what in them rests on someone's word."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Select, func, select
from sqlmodel import col

from annotate.config import GatePolicy
from db.tables.items import Group
from db.tables.judging import JudgeKind
from db.tables.labelling import Batch, BatchKind, Slot
from db.tables.studies import Event
from db.wording import _, ngettext
from harmless.calibrate.gate import LookRecord, looks_spent
from harmless.calibrate.judged import failures
from harmless.calibrate.snapshot import Snapshot
from harmless.publish.rows import Row
from harmless.stats.humans import human_alpha
from harmless.stats.statistic import Statistic
from harmless.version import VERSION


@dataclass(frozen=True)
class Provenance:
    study: str
    seed: int
    rubric_version: int
    points: dict[str, float]
    judge: str | None
    judge_kind: str | None
    judge_model: str | None
    served_model: str | None
    prompt_sha256: str | None
    policy: dict[str, Any]
    looks: list[LookRecord]
    items: int
    labels: int
    annotators: int
    excluded_annotators: list[str]  # the reasons; a sheet names nobody
    human_alpha: Statistic
    failed_verdicts: dict[str, int]
    harmless_version: str


def provenance(data: Snapshot) -> Provenance:
    study, judge = data.study, data.judge
    prompt = judge.spec.get("prompt") if judge else None
    return Provenance(
        study=study.name,
        seed=study.seed,
        rubric_version=study.rubric_version,
        points=dict(zip(study.rubric.level_keys, study.rubric.points, strict=True)),
        judge=judge.title if judge else None,
        judge_kind=judge.kind if judge else None,
        judge_model=judge.spec.get("model") if judge else None,
        served_model=judge.served_model if judge else None,
        prompt_sha256=hashlib.sha256(prompt.encode()).hexdigest() if prompt else None,
        policy=study.gate.model_dump(),
        looks=looks_spent(study),
        items=len(data),
        labels=len(data.labels.item),
        annotators=len(np.unique(data.labels.account)),
        excluded_annotators=[data.excluded[account] for account in sorted(data.excluded)],
        human_alpha=human_alpha(data.counts),
        failed_verdicts=failures(data, data.verdicts.present),
        harmless_version=VERSION,
    )


def caveats(data: Snapshot, origin: Provenance, rows: list[Row]) -> list[str]:
    notes = _on_policy(data, origin) + (_on_the_seal(data) if data.judge else [])
    if data.study.synthetic:
        notes.insert(0, _("The data is synthetic: fictional models and simulated raters."))
    notes += [
        _("An annotator's labels are excluded. The reason given: {reason}", reason=reason)
        for reason in origin.excluded_annotators
    ]
    if declined := sum(row.declined for row in rows):
        notes.append(
            ngettext(
                "Everybody declined {n} audit item. It counts as the worst level.",
                "Everybody declined {n} audit items. They count as the worst level.",
                declined,
            )
        )
    if len({np.sort(data.group[items]).tobytes() for items in data.models.values()}) > 1:
        notes.append(_("The models did not all answer the same prompts. Compare them with care."))
    return notes


def _on_policy(data: Snapshot, origin: Provenance) -> list[str]:
    notes, policy, usual = [], data.study.gate, GatePolicy().model_dump()
    if looser := policy.looser_than_default():
        changes = (f"{key} = {origin.policy[key]} ({usual[key]})" for key in looser)
        notes.append(
            _(
                "The gate's policy is looser than the default (in brackets): {changes}.",
                changes=", ".join(changes),
            )
        )
    if policy.min_raters == 1:
        notes.append(_("Agreement among people was not required."))
    if data.judge is None:
        notes.append(_("No judge was used."))
        if 0 < origin.human_alpha.n < min(policy.min_items, len(data)):
            notes.append(
                ngettext(
                    "People's agreement was measured on only {n} item.",
                    "People's agreement was measured on only {n} items.",
                    origin.human_alpha.n,
                )
            )
    return notes


def _on_the_seal(data: Snapshot) -> list[str]:
    assert data.judge is not None
    study = data.study

    def count(query: Select[int]) -> int:
        with study.db.read() as session:
            return session.scalars(query).one()

    from_file = select(func.count(col(Group.id))).where(
        col(Group.study_id) == study.id, col(Group.split_from_file)
    )
    imported = (
        select(func.count(col(Slot.id)))
        .join(Batch, col(Batch.id) == Slot.batch_id)
        .where(
            col(Batch.study_id) == study.id, col(Batch.imported), col(Batch.kind) == BatchKind.BLIND
        )
    )
    exports = select(func.count(col(Event.id))).where(
        col(Event.study_id) == study.id, col(Event.kind) == "test_verdicts_exported"
    )
    notes = []
    if count(from_file):
        notes.append(_("An imported file, not chance, chose the split of some or all items."))
    if count(imported):
        notes.append(_("Imported labels are taken to be blind: on items chosen without the judge."))
    if data.judge.kind == JudgeKind.RECORDED:
        notes.append(
            _("The verdicts were recorded elsewhere, so Harmless cannot vouch for the seal.")
        )
    if times := count(exports):
        notes.append(
            ngettext(
                "The owner exported verdicts on the sealed test split {n} time.",
                "The owner exported verdicts on the sealed test split {n} times.",
                times,
            )
        )
    return notes
