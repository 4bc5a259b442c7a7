"""Deciding which of a file's labels are news to the study, and which batches they form."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.data.items import in_parts
from annotate.queue.batches import batched_items
from annotate.study.accounts import member_names
from annotate.study.rubric import fold
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import N_, _
from db.tables.items import Item
from db.tables.labelling import BatchKind, Label, Purpose
from db.tables.people import Account
from harmless.files.formats.source import ImportOptions
from harmless.files.imports.ratings.labels import LabelKey, LabelRow, LabelRows, not_counting
from harmless.files.imports.similar_names import warn_of_lookalikes
from harmless.files.problems import ImportTally, RowError, row_warning

_NOT_RANDOM = N_(
    "This row comes from a workbook, an audit or a hand-picked batch, so it is not part of a "
    "random sample of yours. Import it without calling it one."
)

_corrections = row_warning(
    "{n} label is a correction of the same person's earlier label, which stays in the "
    "history ({first}).",
    "{n} labels are corrections of the same people's earlier labels, which stay in the "
    "history (first: {first}).",
)
_corrected_since = row_warning(
    "{n} label has since been corrected by its annotator, and the correction is kept ({first}).",
    "{n} labels have since been corrected by their annotators, and the corrections are kept "
    "(first: {first}).",
)
_old_rubric = row_warning(
    "{n} label equals one made before the rubric's breaking change, and still does not "
    "count. If it was made anew, give it a labelled_at ({first}).",
    "{n} labels equal ones made before the rubric's breaking change, and still do not "
    "count. If they were made anew, give them a labelled_at (first: {first}).",
)
_now_blind = row_warning(
    "{n} item that was hand-picked now counts as part of a random sample, so the gate may use "
    "it ({first}).",
    "{n} items that were hand-picked now count as part of a random sample, so the gate may use "
    "them (first: {first}).",
)


@dataclass
class LabelPlan:
    names: dict[str, str]
    last_label_id: int  # when the plan was made
    labels: list[tuple[LabelKey, LabelRow]] = field(default_factory=list)
    batches: dict[BatchKind, list[int]] = field(default_factory=dict)  # item ids by rank
    random_sample: list[int] = field(default_factory=list)  # item ids by rank
    last_item_id: int = 0  # of the items that the sample was drawn from


def plan_labels(
    study: Study, rows: LabelRows, tally: ImportTally, options: ImportOptions
) -> LabelPlan:
    if options.hand_picked and options.random_sample:
        raise UserError(_("Labels cannot be both hand-picked and a random sample. Choose one."))
    with study.db.read() as session:
        plan = LabelPlan(rows.names, session.scalar(select(func.max(Label.id))) or 0)
        for part in in_parts(rows.sequences.items()):
            stored = _stored_labels(session, {subject.item_id for subject, _rows in part})
            for subject, sequence in part:
                new = _news(study, sequence, stored.get(subject, []), tally)
                plan.labels += [(subject, label) for label in new]
        members = {fold(name): name for name in member_names(session, study.id).values()}
        strangers = [name for key, name in rows.names.items() if key not in members]
        warn_of_lookalikes("annotator", strangers, members.values(), tally)
        tally.added = len(plan.labels)
        if plan.labels:
            plan.batches = _batches(session, study, rows, tally, options.hand_picked)
    if options.random_sample:
        _plan_random_sample(study, rows, tally, plan)
    return plan


def _plan_random_sample(study: Study, rows: LabelRows, tally: ImportTally, plan: LabelPlan) -> None:
    """It holds all the file's items, even those whose labels or batches are stored already."""
    from annotate.data.item_arrays import declared_random, read_items
    from db.arrays.reader import reading
    from harmless.files.imports.ratings.random_samples import uneven_samples

    named = set()
    for subject, sequence in rows.sequences.items():
        label = sequence[-1]
        if label.handout or label.batch_kind in (BatchKind.AUDIT, BatchKind.HAND_PICKED):
            tally.refuse(label.place, RowError(_(_NOT_RANDOM)))
        elif subject.purpose == Purpose.STUDY:
            named.add(subject.item_id)
    plan.labels = [
        each for each in plan.labels if each[0].item_id in named or each[0].purpose != Purpose.STUDY
    ]
    tally.added = len(plan.labels)
    with reading(study.db, study.id) as source:
        items = read_items(source, study)
        declared = declared_random(source, study, items)
    in_file = items.among(list(named))
    for uneven in uneven_samples(items, in_file):
        tally.warn(uneven.text)
    new = in_file & ~declared
    plan.random_sample = items.ids[new][items.rank[new].argsort()].tolist()
    plan.last_item_id = int(items.ids.max(initial=0))
    plan.batches = {kind: ids for kind, ids in plan.batches.items() if kind == BatchKind.PILOT}


def _stored_labels(session: Session, item_ids: set[int]) -> dict[Any, list[Any]]:
    query = (
        select(
            col(Label.item_id),
            col(Account.name_key),
            col(Label.purpose),
            col(Label.level),
            col(Label.tags),
            col(Label.note),
            col(Label.rubric_version),
            col(Label.operation_id),
            col(Label.created_at),
        )
        .join(Account, col(Account.id) == Label.account_id)
        .where(col(Label.item_id).in_(item_ids))
        .order_by(col(Label.id))
    )
    labels = defaultdict(list)
    for row in session.execute(query):
        labels[row.item_id, row.name_key, row.purpose].append(row)
    return labels


def _news(
    study: Study, sequence: list[LabelRow], stored: list[Any], tally: ImportTally
) -> list[LabelRow]:
    """Those of one person's labels on one item that are to be added, in order."""
    if not stored:
        return sequence
    *earlier, last = sequence
    unknown = [label for label in earlier if not any(_same(label, each) for each in stored)]
    tally.unchanged += len(earlier) - len(unknown)
    if _supersedes(study, last, stored, tally):
        return [*unknown, last]
    tally.unchanged += 1
    for label in unknown:  # stored now, it would take the place of the one that counts
        tally.leave_out(not_counting, label.place)
    return []


def _supersedes(study: Study, label: LabelRow, stored: list[Any], tally: ImportTally) -> bool:
    latest = stored[-1]
    counts = latest.rubric_version >= study.first_counted_version
    if counts and _same(label, latest):
        return False
    matches = [position for position, each in enumerate(stored) if _same(label, each)]
    if matches and not (label.labelled_at and label.labelled_at > latest.created_at):
        match, since = stored[matches[-1]], stored[matches[-1] + 1 :]
        if match.rubric_version < study.first_counted_version:
            tally.count(_old_rubric, label.place)
            return False
        if label.labelled_at == match.created_at or any(each.operation_id for each in since):
            tally.count(_corrected_since, label.place)
            return False
    if counts:
        tally.count(_corrections, label.place)
    return True


def _same(label: LabelRow, stored: Any) -> bool:
    return (
        label.level == stored.level
        and (label.tags is None or set(label.tags) == set(stored.tags))
        and (label.note is None or label.note.split() == stored.note.split())
    )


def _batches(
    session: Session, study: Study, rows: LabelRows, tally: ImportTally, hand_picked: bool
) -> dict[BatchKind, list[int]]:
    batched = {kind: batched_items(session, study, kind) for kind in BatchKind}
    wanted: dict[BatchKind, set[int]] = defaultdict(set)
    for subject, sequence in rows.sequences.items():
        label, item_id = sequence[-1], subject.item_id
        if label.handout:  # its item is in the batch that it was dealt from, blind or not
            continue
        kind = label.batch_kind or BatchKind.BLIND
        if hand_picked and kind == BatchKind.BLIND:
            kind = BatchKind.HAND_PICKED
        # An audit is drawn by the judge's verdicts, so its items are not a blind sample.
        stays_out = item_id in batched[BatchKind.AUDIT] and kind != label.batch_kind
        if stays_out or item_id in batched[kind] or item_id in wanted[kind]:
            continue
        wanted[kind].add(item_id)
        if kind == BatchKind.BLIND and item_id in batched[BatchKind.HAND_PICKED]:
            tally.count(_now_blind, label.place)
    by_rank = select(col(Item.id)).where(col(Item.study_id) == study.id).order_by(col(Item.rank))
    return {
        kind: [item_id for item_id in session.scalars(by_rank) if item_id in item_ids]
        for kind, item_ids in wanted.items()
        if item_ids
    }
