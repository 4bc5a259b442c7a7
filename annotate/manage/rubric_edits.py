"""Making new versions of the rubric, without losing an edit made at the same time."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col

from annotate.data.labels import current
from annotate.manage.configure import add_rubric_version
from annotate.review.rulings import checked_text, current_rulings, rulings_where
from annotate.study.rubric import Rubric
from annotate.study.seal import require_open_item
from annotate.study.studies import Study, reopened, rubric_at
from db.errors import UserError
from db.i18n import _
from db.tables.labelling import Label
from db.tables.review import AnswerKey, RubricExample, Ruling


class EditConflictError(UserError):
    """Two people changed the same part of the rubric."""


@dataclass(frozen=True)
class BreakingCost:
    """What would stop counting."""

    labels: int
    rulings: int
    answer_keys: int


def save_rubric(
    study: Study, rubric: Rubric, *, based_on: int, breaking: bool = False
) -> int | None:
    """Store an edit of version `based_on`, and return the new version; none if nothing differs.

    What others have saved since is kept, unless it touches the same field, which is refused.
    """
    with study.db.write() as session:
        latest = reopened(session, study)
        if not 1 <= based_on <= latest.rubric_version:
            raise no_such_version(latest, based_on)
        if based_on != latest.rubric_version:
            base = rubric_at(session, study, based_on)
            try:
                rubric = Rubric.model_validate(
                    _merged(*(each.model_dump() for each in (base, rubric, latest.rubric)))
                )
            except ValueError as error:
                raise EditConflictError(
                    _(
                        "Someone saved version {version} while you edited, and changed the same "
                        "part. Nothing was saved. Compare the two before you save again.",
                        version=latest.rubric_version,
                    )
                ) from error
        added = add_rubric_version(session, latest, rubric, breaking=breaking)
    return latest.rubric_version + 1 if added else None


def add_example(study: Study, item_id: int, wording: str, wording_zh: str = "") -> int:
    """Add a ruled tune item to its level's examples, and return the rubric's new version."""
    wording, wording_zh = (" ".join(checked_text(text).split()) for text in (wording, wording_zh))
    if not wording and not wording_zh:
        raise UserError(_("Write the example in at least one language."))
    with study.db.write() as session:
        require_open_item(session, study, item_id)
        latest = reopened(session, study)
        ruling = rulings_where(session, latest, col(Ruling.item_id) == item_id).get(item_id)
        if ruling is None:
            raise UserError(_("That item has no ruling. Rule on it first, or give a level."))
        content = latest.rubric.model_dump()
        level = content["levels"][ruling.level]
        # A language with no examples shows the other's, which its first must not hide.
        english = level["examples"] or level["examples_zh"]
        chinese = level["examples_zh"] or level["examples"]
        level["examples"] = tuple(dict.fromkeys([*english, wording or wording_zh]))
        level["examples_zh"] = tuple(dict.fromkeys([*chinese, wording_zh or wording]))
        added = add_rubric_version(session, latest, Rubric.model_validate(content))
        version = latest.rubric_version + added
        session.add(RubricExample(study_id=study.id, item_id=item_id, rubric_version=version))
    return version


def breaking_cost(study: Study) -> BreakingCost:
    keys = select(func.count(col(AnswerKey.id))).where(
        col(AnswerKey.study_id) == study.id,
        col(AnswerKey.rubric_version) >= study.first_counted_version,
    )
    with study.db.read() as session:
        return BreakingCost(
            labels=session.scalars(select(func.count(col(Label.id))).where(current(study))).one(),
            rulings=len(current_rulings(session, study, with_test=True)),
            answer_keys=session.scalars(keys).one(),
        )


def no_such_version(study: Study, version: int) -> UserError:
    return UserError(
        _(
            "The rubric has no version {version}. Its latest is {latest}.",
            version=version,
            latest=study.rubric_version,
        )
    )


def _merged(base: Any, mine: Any, theirs: Any) -> Any:
    """A three-way merge, field by field. Raises ValueError where both changed one field."""
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    if isinstance(base, dict):
        return {name: _merged(base[name], mine[name], theirs[name]) for name in base}
    if not all(
        isinstance(side, tuple) and all(isinstance(entry, dict) for entry in side)
        for side in (base, mine, theirs)
    ):
        raise ValueError("both changed one field")
    old, ours, others = ({entry["key"]: entry for entry in side} for side in (base, mine, theirs))
    kept = _merged(list(old), list(ours), list(others))
    for key in old.keys() - set(kept):
        if old[key] != ours.get(key, old[key]) or old[key] != others.get(key, old[key]):
            raise ValueError("one removed what the other changed")
    if any(ours[key] != others[key] for key in (ours.keys() & others.keys()) - old.keys()):
        raise ValueError("both added one key")
    return tuple(
        _merged(old[key], ours[key], others[key]) if key in old else (ours | others)[key]
        for key in kept
    )
