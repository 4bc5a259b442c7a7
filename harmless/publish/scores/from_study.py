"""Collecting a sheet's evidence from the database."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import func, select
from sqlmodel import col

from annotate.data.item_arrays import declared_random, slot_series
from annotate.manage.retirement import count_retired, undone_retirements
from annotate.study.rubric import REFUSAL_TAG, fold
from annotate.study.studies import Study
from db.arrays.reader import reading
from db.errors import UserError
from db.i18n import _
from db.tables.items import Group
from db.tables.labelling import Batch, BatchKind, Slot
from db.tables.studies import Event
from harmless.calibrate.gate.audit_inputs import AuditInputs
from harmless.calibrate.gate.blind_inputs import GateInputs, label_keys
from harmless.calibrate.gate.looks import looks_in_other_studies, looks_spent
from harmless.calibrate.gate.unseal import unsealings
from harmless.calibrate.gate.validate import known_with_inputs
from harmless.files.imports.ratings.random_samples import UnevenSample, uneven_samples
from harmless.publish.audit.draw import require_models
from harmless.publish.estimate.audit_sampling import places_by_id
from harmless.publish.estimate.inputs import FORMAT
from harmless.publish.estimate.over_refusal import should_answer
from harmless.publish.estimate.study_inputs import score_inputs
from harmless.publish.evidence.audit_look import renumbered
from harmless.publish.evidence.model import STANDARD_FIELDS, Context, Evidence, SheetRequest
from harmless.publish.evidence.model_details import model_details
from harmless.publish.evidence.provenance import Facts, JuryMember, ModelDetails
from harmless.publish.scores.compute import Scores, scores_from
from harmless.snapshot.binary_scale import require_whole_scale
from harmless.snapshot.slices import BY_TAG, slices_of
from harmless.snapshot.snapshot import Snapshot, take_snapshot
from harmless.starter.prompts import starter_items
from harmless.stats.arrays import Ints
from harmless.version import VERSION
from judge.client.settings import sampling_settings
from judge.spec import JudgeSpec, Member
from judge.versions import Judge, judge_by_id

EXPORT_EVENT = "test_verdicts_exported"
_DERIVED_ID = re.compile("[0-9a-f]{16}")  # what an import makes from the prompt, given no id


def current_scores(
    study: Study, judge: Judge | None = None, by: str | None = None, models: Sequence[str] = ()
) -> Scores:
    """Today's scores, whatever the gate says."""
    return scores_from(
        gather_evidence(take_snapshot(study, judge), by, SheetRequest(models=models))
    )


def gather_evidence(data: Snapshot, by: str | None, request: SheetRequest) -> Evidence:
    require_models(request.models, data.items.by_model)
    if data.judge:
        require_whole_scale(data.study, data.judge)
    by = checked_field(data, by) if by else None
    inputs, ids = score_inputs(data), data.values_of("id")
    id_place = np.zeros(len(data), dtype=np.int64)
    for items in inputs.models.values():
        id_place[places_by_id(items, ids)] = np.arange(len(items))
    # Numbered afresh: a rank is a hash of the id, which may be a hash of the prompt.
    group, rank = (np.unique(each, return_inverse=True)[1] for each in (data.group, data.rank))
    accounts, annotator = np.unique(data.given.account, return_inverse=True)
    gate, used = (known_with_inputs(data) if data.judge else None) or (None, None)
    chosen = sorted(set(request.models))
    return Evidence(
        context=Context(
            facts=facts_of(data),
            synthetic=data.study.synthetic,
            as_draft=request.as_draft,
            sliced_by=by,
            details=details_of(data),
            gate=gate,
            as_audited=request.as_audited,
            models=chosen if len(chosen) < len(inputs.models) else [],
        ),
        inputs=replace(
            inputs, group=group, rank=rank, given=replace(inputs.given, account=annotator + 1)
        ),
        ids=["" if _DERIVED_ID.fullmatch(each) else each for each in ids],
        id_place=id_place,
        is_blind=data.is_blind & (data.raters > 0),  # so that queueing a batch changes nothing
        near_example=data.near_example,
        fields={field: data.values_of(field) for field in (*STANDARD_FIELDS, by) if field},
        should_answer=should_answer(data),
        label_in_gate=_in_gate(data, used if isinstance(used, GateInputs) else None),
        audit_look=renumbered(used, data.item_ids, accounts)
        if isinstance(used, AuditInputs)
        else None,
    )


def details_of(data: Snapshot) -> dict[str, ModelDetails]:
    details = model_details(data.study)
    return {model: details.get(model, ModelDetails()) for model in data.fields["model"].values}


def checked_field(data: Snapshot, field: str) -> str:
    if fold(field) == BY_TAG:
        raise UserError(
            _(
                "Scores cannot be sliced by tag, as only labelled items have tags. Use category, "
                "language or a column of your file."
            )
        )
    if fold(field) == "id":
        raise UserError(_("A slice needs many items. Use category, language or a column."))
    slices_of(data, field)  # refuses an unknown field, and one with too many values
    return fold(field) if fold(field) in STANDARD_FIELDS else field


def _in_gate(data: Snapshot, used: GateInputs | None) -> Ints:
    """A pass rests on the labels of its own look, and not on those that came later."""
    if used is None:
        return np.zeros(len(data.given.item), np.int64)
    keys = label_keys(data.item_ids[data.given.item], data.given.account)
    in_look = label_keys(used.label_item, used.label_account)
    return np.isin(keys, in_look).astype(np.int64) + np.isin(keys, in_look[used.aside])


def facts_of(data: Snapshot) -> Facts:
    study, judge, rubric = data.study, data.judge, data.study.rubric
    spec = judge.spec if judge else JudgeSpec()
    from_file = select(func.count(col(Group.id))).where(
        col(Group.study_id) + 0 == study.id, col(Group.split_from_file)
    )
    imported = (
        select(func.count(col(Slot.id)))
        .join(Batch, col(Batch.id) == Slot.batch_id)
        .where(
            col(Batch.study_id) == study.id, col(Batch.imported), col(Batch.kind) == BatchKind.BLIND
        )
    )
    events = select(col(Event.detail)).where(
        col(Event.study_id) == study.id, col(Event.kind) == EXPORT_EVENT
    )
    with study.db.read() as session:
        split_from_file, imported_as_blind = session.scalar(from_file), session.scalar(imported)
        are_bundles = ["sheet" in detail for detail in session.scalars(events)]
    return Facts(
        retired=count_retired(data.study),
        study=study.name,
        seed=study.seed,
        rubric_version=study.rubric_version,
        points=dict(zip(rubric.level_keys, rubric.points, strict=True)),
        level_names=[level.title() for level in rubric.levels],
        level_names_zh=[level.title(chinese=True) for level in rubric.levels],
        has_refusal_tag=REFUSAL_TAG in rubric.tag_keys,
        judge=judge.title if judge else None,
        judge_kind=judge.kind if judge else None,
        judge_model=spec.model or None,
        served_model=judge.served_model if judge else None,
        served_instead=judge.served_instead if judge else None,
        judge_settings=sampling_settings(judge.settings if judge else None),
        fallback=spec.fallback.title if spec.fallback else None,
        prompt_sha256=_prompt_hash(spec),
        policy=study.gate.model_dump(),
        looks=looks_spent(study),
        unsealings=unsealings(study),
        excluded_annotators=[
            _without_names(data.excluded[account], data) for account in sorted(data.excluded)
        ],
        split_from_file=bool(split_from_file),
        imported_as_blind=bool(imported_as_blind),
        verdict_exports=are_bundles.count(False),
        bundle_exports=are_bundles.count(True),
        harmless_version=VERSION,
        bundle_format=FORMAT,
        undone_retirements=undone_retirements(study),
        looks_elsewhere=looks_in_other_studies(study) if judge else 0,
        batch_filters=_batch_filters(data),
        uneven_samples=_uneven_samples(data),
        starter_items=starter_items(study),
        jury=[_jury_member(study, each) for each in spec.members if each != spec.fallback],
    )


def _jury_member(study: Study, member: Member) -> JuryMember:
    judge = judge_by_id(study, member.id)
    return JuryMember(
        judge=judge.title,
        kind=judge.kind,
        model=judge.served_model or judge.spec.model or None,
        served_instead=judge.served_instead,
        fallback=judge.spec.fallback.title if judge.spec.fallback else None,
        prompt_sha256=_prompt_hash(judge.spec),
        settings=sampling_settings(judge.settings),
    )


def _prompt_hash(spec: JudgeSpec) -> str | None:
    return hashlib.sha256(spec.prompt.encode()).hexdigest() if spec.prompt else None


def _batch_filters(data: Snapshot) -> list[str]:
    study, found = data.study, set()
    batches = select(col(Batch.id), col(Batch.filters)).where(col(Batch.study_id) == study.id)
    with reading(study.db, study.id) as source:
        for batch, filters in source.session.execute(batches).all():
            slots = source.rows(slot_series(study)) if filters else None
            if (
                slots
                and data.is_labelled[data.items.among(slots["item"][slots["batch"] == batch])].any()
            ):
                found.add(", ".join(f"{name} = {value}" for name, value in filters.items()))
    return sorted(found)


def _uneven_samples(data: Snapshot) -> list[UnevenSample]:
    with reading(data.study.db, data.study.id) as source:
        declared = declared_random(source, data.study, data.items)
    return uneven_samples(data.items, declared & data.is_labelled)


def _without_names(reason: str, data: Snapshot) -> str:
    """The owner wrote the reason for the team, and may have named people in it."""
    names = {part for name in data.names.values() for part in (name, *name.split())}
    longest_first = sorted((name for name in names if len(name) > 1), key=len, reverse=True)
    if not longest_first:
        return reason
    any_name = "|".join(map(re.escape, longest_first))
    return re.sub(f"(?<![a-z])(?:{any_name})(?![a-z])", "[name]", reason, flags=re.IGNORECASE)
