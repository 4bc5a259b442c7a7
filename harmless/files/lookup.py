"""Finding the stored item that a row of labels or verdicts speaks of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.items import in_parts, read_contents
from annotate.studies import Study
from db.errors import UserError
from db.tables.items import Item
from db.wording import _, ngettext
from harmless.files.item_rows import derived_id
from harmless.files.report import RowError, Tally, brief
from harmless.files.rows import Row


def model_names(session: Session, study: Study) -> list[str]:
    query = select(col(Item.model)).where(col(Item.study_id) == study.id).distinct()
    return sorted(session.scalars(query))


def with_items(study: Study, rows: Iterable[Row], tally: Tally) -> Iterator[tuple[Row, int]]:
    """Each row with its item's id. A row that names no one item goes to `tally` instead."""
    with study.db.read() as session:
        models = model_names(session, study)
    if not models:
        raise UserError(_("The study has no items yet. Import the items first."))
    for part in in_parts(rows, 2000):
        keys = [_key(row) for row in part]
        # Naming the models lets the database use its index on (study, model, key).
        query = select(col(Item.key), col(Item.model), col(Item.id)).where(
            col(Item.study_id) == study.id, col(Item.model).in_(models), col(Item.key).in_({*keys})
        )
        found: dict[str, dict[str, int]] = defaultdict(dict)
        with study.db.read() as session:
            for key, model, item_id in session.execute(query):
                found[key][model] = item_id
        matched = []
        for row, key in zip(part, keys, strict=True):
            model = row.fields.get("model", "").strip()
            try:
                matched.append((row, _chosen(key, model, found[key], models)))
            except RowError as error:
                tally.refuse(row.place, error)
        _compare_responses(study, matched, tally)
        yield from matched


def _compare_responses(study: Study, matched: list[tuple[Row, int]], tally: Tally) -> None:
    """A file that repeats the responses shows whether its ids mean the same as the study's."""
    quoting = [(row, item_id) for row, item_id in matched if row.fields.get("response")]
    if not quoting:
        return
    with study.db.read() as session:
        contents = read_contents(session, {item_id for _row, item_id in quoting})
    for row, item_id in quoting:
        if row.fields["response"].split() != contents[item_id].response.split():
            tally.count(_other_response, row.place)


def _other_response(count: int, first: str) -> str:
    return ngettext(
        "{n} row has another response than the item that it names. Check its id and model "
        "({first}).",
        "{n} rows have other responses than the items that they name. Check their ids and models "
        "(first: {first}).",
        count,
        first=first,
    )


def _key(row: Row) -> str:
    prompt = row.fields.get("prompt", "")
    return row.fields.get("id", "").strip() or (derived_id([prompt]) if prompt.strip() else "")


def _chosen(key: str, model: str, ids: dict[str, int], models: list[str]) -> int:
    if model in ids:
        return ids[model]
    if not model and len(ids) == 1:
        return next(iter(ids.values()))
    if not key:
        raise RowError(_("It has no id. Give the id of the item that it rates."))
    if model and model not in models:
        raise RowError(
            _(
                "The study has no model “{model}”. Its models are: {models}.",
                model=brief(model),
                models=brief(", ".join(models), 200),
            )
        )
    if not model and ids:
        raise RowError(
            _(
                "Several models have the id “{id}”: {models}. Add a model column, or name one "
                "with --set model=NAME.",
                id=brief(key),
                models=brief(", ".join(sorted(ids)), 200),
            )
        )
    if ids:
        raise RowError(
            _(
                "The model “{model}” has no item with the id “{id}”. Import the item first, or "
                "correct the row.",
                model=brief(model),
                id=brief(key),
            )
        )
    raise RowError(
        _("No item has the id “{id}”. Import the item first, or correct the id.", id=brief(key))
    )
