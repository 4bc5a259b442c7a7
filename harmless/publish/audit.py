"""The audit: a stratified random sample of each model's items, for people to label."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.batches import batched_items, new_batch, write_batch
from annotate.chance import draw
from annotate.studies import Study
from db.errors import UserError
from db.loads import pending_load
from db.tables.evidence import Audit
from db.tables.labelling import BatchKind, BatchState
from db.wording import _
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.publish.declined import declined_by_everyone
from harmless.stats.allocation import allocate
from harmless.stats.arrays import Bools
from judge.versions import Judge

DEFAULT_SIZE = 100
SEEN, FAILED = "seen", "failed"  # the other strata are named by the judge's level number


@dataclass(frozen=True)
class ModelAudit:
    drawn: int
    to_label: int
    seen: int  # had a label before the draw; all are used, and stand only for themselves


@dataclass(frozen=True)
class ItemName:
    model: str
    id: str


@dataclass(frozen=True)
class AuditReport:
    models: dict[str, ModelAudit]
    to_label: list[ItemName]


def draw_audits(
    study: Study, judge: Judge, size: int = DEFAULT_SIZE, models: Collection[str] = ()
) -> AuditReport:
    """Draw or extend each model's audit, and queue what lacks a label. Nothing is redrawn."""
    require_whole_scale(study, judge)
    if not 1 <= size < 2**31:
        raise UserError(_("An audit needs a size of at least 1. The usual size is 100."))
    with pending_load(study.db, study.id, "audit") as load:
        data = take_snapshot(study, judge)
        audits = planned_audits(data, size, models)
        lacking = {model: _lacking_labels(data, audit) for model, audit in audits.items()}
        # By rank, so that the order tells annotators nothing of model or stratum.
        wanted = data.positions([item for items in lacking.values() for item in items])
        wanted = wanted[np.argsort(data.rank[wanted])]
        with study.db.read() as session:
            queued = batched_items(session, study, BatchKind.AUDIT, BatchState.OPEN)
        if new := [item for item in data.item_ids[wanted].tolist() if item not in queued]:
            write_batch(load, study, new_batch(study, BatchKind.AUDIT, raters=1), new)
        load.at_finish(partial(_store, audits.values()))
    keys = data.values_of("id")
    return AuditReport(
        models={
            model: ModelAudit(
                drawn=sum(len(items) for name, items in sampled(audit).items() if name != SEEN),
                to_label=len(lacking[model]),
                seen=len(audit.strata.get(SEEN, [])),
            )
            for model, audit in audits.items()
        },
        to_label=[ItemName(data.model[at], keys[at]) for at in wanted],
    )


def planned_audits(data: Snapshot, size: int, models: Collection[str] = ()) -> dict[str, Audit]:
    """The audits as they would be after a draw of this size. Nothing is stored."""
    if not len(data):
        raise UserError(_("The study has no items to audit. Import some first."))
    if unknown := set(models) - data.models.keys():
        raise UserError(
            _(
                "There is no model “{model}”. The study has: {models}.",
                model=min(unknown),
                models=", ".join(data.models),
            )
        )
    stored = stored_audits(data)
    audits = {
        model: stored.get(model) or _stratify(data, model, size)
        for model in data.models
        if not models or model in models
    }
    for audit in audits.values():
        audit.size = max(audit.size, size)
    return audits


def stored_audits(data: Snapshot) -> dict[str, Audit]:
    """Each model's audit, if it was drawn from exactly the items that the model has now."""
    hashes = [_items_hash(data, items) for items in data.models.values()]
    with data.study.db.read() as session:
        audits = session.scalars(
            select(Audit).where(
                col(Audit.study_id) == data.study.id, col(Audit.items_hash).in_(hashes)
            )
        )
        return {audit.model: audit for audit in audits}


def sampled(audit: Audit) -> dict[str, list[int]]:
    """The items whose labels are used, by stratum."""
    names = sorted(name for name in audit.strata if name != SEEN)
    places = allocate(
        [len(audit.strata[name]) for name in names],
        [1 if name == "0" else 2 for name in names],
        audit.size,
    )
    return audit.strata | {
        name: audit.strata[name][:count] for name, count in zip(names, places, strict=True)
    }


def _stratify(data: Snapshot, model: str, size: int) -> Audit:
    assert data.judge is not None
    items, verdicts = data.models[model], data.verdicts
    unseen = items & (data.raters == 0)
    if missing := int((unseen & ~verdicts.present).sum()):
        raise UserError(
            _(
                "{judge} has no verdict on {count} of the items of {model}. Run it on all items, "
                "then draw the audit.",
                judge=data.judge.title,
                count=f"{missing:,}",
                model=model,
            )
        )
    members = {SEEN: items & ~unseen, FAILED: unseen & verdicts.failed} | {
        str(level): unseen & (verdicts.level == level)
        for level in range(len(data.study.rubric.levels))
    }
    keys, seed, count = data.values_of("id"), data.study.seed, int(items.sum())

    def in_draw_order(among: Bools) -> list[int]:
        # The count tells this audit from a later one of the same model.
        order = sorted(
            np.flatnonzero(among), key=lambda at: draw(seed, "audit", model, count, keys[at])
        )
        return [int(item) for item in data.item_ids[order]]

    return Audit(
        study_id=data.study.id,
        model=model,
        items_hash=_items_hash(data, items),
        judge_id=data.judge.id,
        size=size,
        strata={name: in_draw_order(among) for name, among in members.items() if among.any()},
    )


def _lacking_labels(data: Snapshot, audit: Audit) -> list[int]:
    at = data.positions([item for items in sampled(audit).values() for item in items])
    lacking = at[(data.raters[at] == 0) & ~declined_by_everyone(data)[at]]
    return [int(item) for item in data.item_ids[lacking]]


def _items_hash(data: Snapshot, items: Bools) -> str:
    return hashlib.sha256(data.item_ids[items].astype("<i8").tobytes()).hexdigest()


def _store(audits: Collection[Audit], session: Session) -> None:
    for audit in audits:
        session.merge(audit)
