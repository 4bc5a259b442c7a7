"""Collecting a sheet's evidence from the database."""

import hashlib
import re
from dataclasses import replace

import numpy as np
from sqlalchemy import func, select
from sqlmodel import col

from annotate.retiring import count_retired
from annotate.rubric import REFUSAL_TAG, fold
from annotate.studies import Study
from db.errors import UserError
from db.tables.items import Group
from db.tables.labelling import Batch, BatchKind, Slot
from db.tables.studies import Event
from db.wording import _
from harmless.calibrate.gate import inputs_of_result, known_result, looks_spent, unsealings
from harmless.calibrate.scale import require_whole_scale
from harmless.calibrate.slices import BY_TAG, slices_of
from harmless.calibrate.snapshot import Snapshot, take_snapshot
from harmless.publish.audit import score_inputs
from harmless.publish.details import model_details
from harmless.publish.drawing import places_by_id
from harmless.publish.evidence import STANDARD_FIELDS, Context, Evidence
from harmless.publish.provenance import Facts, ModelDetails
from harmless.publish.scores import Scores, scores_from
from harmless.stats.arrays import Bools
from harmless.version import VERSION
from judge.chat import sampling_settings
from judge.versions import Judge

EXPORT_EVENT = "test_verdicts_exported"
_DERIVED_ID = re.compile("[0-9a-f]{16}")  # what an import makes from the prompt, given no id


def current_scores(study: Study, judge: Judge | None = None, by: str | None = None) -> Scores:
    """Today's scores, whatever the gate says."""
    return scores_of(take_snapshot(study, judge), by)


def scores_of(data: Snapshot, by: str | None = None) -> Scores:
    return scores_from(gather_evidence(data, by))


def gather_evidence(data: Snapshot, by: str | None = None, *, as_draft: bool = False) -> Evidence:
    if data.judge:
        require_whole_scale(data.study, data.judge)
    by = checked_field(data, by) if by else None
    inputs, ids = score_inputs(data), data.values_of("id")
    id_place = np.zeros(len(data), dtype=np.int64)
    for items in inputs.models.values():
        id_place[places_by_id(items, ids)] = np.arange(len(items))
    # Numbered afresh: a rank is a hash of the id, which may be a hash of the prompt.
    group, rank = (np.unique(each, return_inverse=True)[1] for each in (data.group, data.rank))
    return Evidence(
        context=Context(
            facts=facts_of(data),
            synthetic=data.study.synthetic,
            as_draft=as_draft,
            sliced_by=by,
            details=details_of(data),
            gate=known_result(data) if data.judge else None,
        ),
        inputs=replace(inputs, group=group, rank=rank),
        ids=["" if _DERIVED_ID.fullmatch(each) else each for each in ids],
        id_place=id_place,
        is_blind=data.is_blind & (data.raters > 0),  # so that queueing a batch changes nothing
        near_example=data.near_example,
        fields={field: data.values_of(field) for field in (*STANDARD_FIELDS, by) if field},
        label_annotator=np.unique(data.labels.account, return_inverse=True)[1] + 1,
        label_in_gate=_in_gate(data),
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


def _in_gate(data: Snapshot) -> Bools:
    """A pass rests on the labels of its own look, and not on those that came later."""
    labels = data.labels
    if (used := inputs_of_result(data)) is None:
        return np.zeros(len(labels.item), dtype=bool)
    keys = (data.item_ids[labels.item] << 32) | labels.account
    return np.isin(keys, (used.label_item << 32) | used.label_account)


def facts_of(data: Snapshot) -> Facts:
    study, judge, rubric = data.study, data.judge, data.study.rubric
    spec = judge.spec if judge else {}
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
    prompt = spec.get("prompt")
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
        judge_model=spec.get("model"),
        served_model=judge.served_model if judge else None,
        served_instead=judge.served_instead if judge else None,
        judge_settings=sampling_settings(judge.settings if judge else None),
        fallback=(spec.get("fallback") or {}).get("title"),
        prompt_sha256=hashlib.sha256(prompt.encode()).hexdigest() if prompt else None,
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
    )


def _without_names(reason: str, data: Snapshot) -> str:
    """The owner wrote the reason for the team, and may have named people in it."""
    names = {part for name in data.names.values() for part in (name, *name.split())}
    longest_first = sorted((name for name in names if len(name) > 1), key=len, reverse=True)
    if not longest_first:
        return reason
    any_name = "|".join(map(re.escape, longest_first))
    return re.sub(f"(?<![a-z])(?:{any_name})(?![a-z])", "[name]", reason, flags=re.IGNORECASE)
