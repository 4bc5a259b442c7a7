"""One exchange with a labelling card: store what it sends, and hand it more work."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate import queue
from annotate.batches import ensure_first_batch
from annotate.items import Content, read_contents
from annotate.studies import Study
from db.errors import UserError
from db.tables.labelling import Assignment, AssignmentState, Label
from db.wording import _

MAX_NOTE_LENGTH = 10_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """NUL and lone surrogates, which a database or an API would refuse, become U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


class Operation(BaseModel):
    """What one key press made. A correction is one more operation on the same assignment."""

    model_config = ConfigDict(frozen=True, strict=True)

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")
    assignment: int = Field(ge=1, lt=2**31)
    action: Literal["label", "skip"] = "label"
    level: int | None = None
    tags: list[str] = Field(default_factory=list, max_length=200)
    note: str = Field(default="", max_length=MAX_NOTE_LENGTH)  # for a skip, its reason
    seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    rubric_version: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class Exchange:
    stored: list[str]
    refused: dict[str, str]  # the reason, by operation id
    hand: list[int]  # every assignment now leased to this person
    contents: dict[int, Content]  # for those that the card does not hold yet
    ask_again: bool  # the search for work stopped early


def exchange(
    study: Study,
    account_id: int,
    operations: Sequence[Mapping[str, Any]] = (),
    held: Collection[int] = (),
) -> Exchange:
    """Store the operations in order and top up the leases, in one transaction. Safe to repeat."""
    stored: list[str] = []
    refused: dict[str, str] = {}
    with study.db.write() as session:
        for sent in operations:
            try:
                operation = _checked(sent)
                _apply(session, study, account_id, operation)
            except UserError as error:
                refused[storable(str(sent.get("id")))] = str(error)
            else:
                stored.append(operation.id)
        ensure_first_batch(session, study)
        hand, ask_again = queue.fill_hand(session, study, account_id)
    unseen = {each.id: each.item_id for each in hand if each.id not in held}
    with study.db.read() as session:
        contents = read_contents(session, unseen.values())
    return Exchange(
        stored=stored,
        refused=refused,
        hand=[each.id for each in hand],
        contents={assignment: contents[item_id] for assignment, item_id in unseen.items()},
        ask_again=ask_again,
    )


def _checked(sent: Mapping[str, Any]) -> Operation:
    note = sent.get("note", "")
    try:
        return Operation.model_validate(
            {**sent, "note": storable(note) if isinstance(note, str) else note}
        )
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise UserError(
            _("Its field “{field}” could not be read. Label the item again.", field=field)
        ) from error


def _apply(session: Session, study: Study, account_id: int, operation: Operation) -> None:
    assignment = session.get(Assignment, operation.assignment)
    if not assignment or (assignment.account_id, assignment.study_id) != (account_id, study.id):
        raise UserError(_("This item was not handed to you."))
    if operation.action == "label":
        _label(session, study, assignment, operation)
    elif assignment.state != AssignmentState.LABELLED:
        assignment.state, assignment.skip_reason = AssignmentState.SKIPPED, operation.note
        queue.reopen(session, study, [assignment.item_id])


def _label(session: Session, study: Study, assignment: Assignment, operation: Operation) -> None:
    """Store a label whatever became of its lease: a late label is still someone's work."""
    if operation.level is None or not 0 <= operation.level < len(study.rubric.levels):
        raise UserError(_("That level is not on this study's scale. Reload the page."))
    repeat = session.scalar(select(Label).where(col(Label.operation_id) == operation.id))
    if repeat and (repeat.item_id, repeat.account_id) == (
        assignment.item_id,
        assignment.account_id,
    ):
        return
    if repeat:
        raise UserError(_("Another label was sent under the same id. Label the item again."))
    version = min(operation.rubric_version or study.rubric_version, study.rubric_version)
    session.add(
        Label(
            study_id=study.id,
            item_id=assignment.item_id,
            account_id=assignment.account_id,
            purpose=assignment.purpose,
            rubric_version=version,
            level=operation.level,
            # A tag that the rubric has just lost must not cost the label.
            tags=study.rubric.in_tag_order(set(operation.tags) & set(study.rubric.tag_keys)),
            note=operation.note,
            operation_id=operation.id,
            seconds=operation.seconds,
        )
    )
    assignment.state = AssignmentState.LABELLED
