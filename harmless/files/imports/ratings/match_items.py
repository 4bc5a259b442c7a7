"""Finding the stored item that a row of labels or verdicts speaks of."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import select
from sqlmodel import col

from annotate.data.items import in_parts, model_names, read_contents
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.items import Item, ItemText
from db.visibility import in_use
from harmless.files.imports.columns import StudyTerms
from harmless.files.imports.ids import derived_id, digest
from harmless.files.imports.items.parse import last_prompt
from harmless.files.imports.ratings.editions import Editions
from harmless.files.imports.ratings.levels import level_test
from harmless.files.imports.rows import Row, of_retired_items
from harmless.files.problems import ImportTally, RowError, brief, row_warning

_superseded = row_warning(
    "{n} row names an item whose text was superseded, and may rate the old text, so it was "
    "left out. If it rates the new text, give it that response or its item_edition ({first}).",
    "{n} rows name items whose text was superseded, and may rate the old text, so they were "
    "left out. If they rate the new text, give them that response or its item_edition "
    "(first: {first}).",
)
_other_response = row_warning(
    "{n} row has another response than the item that it names. Check its id and model ({first}).",
    "{n} rows have other responses than the items that they name. Check their ids and models "
    "(first: {first}).",
)


def study_terms(study: Study) -> StudyTerms:
    def item_ids(names: list[str]) -> set[str]:
        with study.db.read() as session:
            models = model_names(session, study)
        return set(_items_by_key(study, models, names))

    return StudyTerms(level_test(study.rubric), item_ids)


def with_items(study: Study, rows: Iterable[Row], tally: ImportTally) -> Iterator[tuple[Row, int]]:
    """Each row with its item's id. A row that names no one item goes to `tally` instead."""
    with study.db.read() as session:
        models = model_names(session, study)
    if not models:
        raise UserError(_("The study has no items yet. Import the items first."))
    editions = Editions(study)
    for part in in_parts(_named_by_text(study, rows, tally), 2000):
        keys = [_key(row) for row in part]
        found = _items_by_key(study, models, keys)
        matched = []
        for row, key in zip(part, keys, strict=True):
            try:
                model = _chosen(key, row.fields.get("model", "").strip(), found[key], models)
            except RowError as error:
                tally.refuse(row.place, error)
                continue
            item_id = found[key][model]
            if item_id and editions.rates_the_latest(row, model, key, item_id):
                matched.append((row, item_id))
            else:
                tally.leave_out(_superseded if item_id else of_retired_items, row.place)
        _compare_responses(study, matched, tally)
        yield from matched


def _items_by_key(
    study: Study, models: list[str], keys: list[str]
) -> dict[str, dict[str, int | None]]:
    """Item ids by key and then by model. None stands for a retired item."""
    # Naming the models lets the database use its index on (study, model, key).
    query = select(col(Item.key), col(Item.model), col(Item.id), in_use(col(Item.id))).where(
        col(Item.study_id) == study.id, col(Item.model).in_(models), col(Item.key).in_({*keys})
    )
    found: dict[str, dict[str, int | None]] = defaultdict(dict)
    with study.db.read() as session:
        for key, model, item_id, is_used in session.execute(
            query.execution_options(include_retired=True)
        ):
            found[key][model] = item_id if is_used else found[key].get(model)
    return found


def _named_by_text(study: Study, rows: Iterable[Row], tally: ImportTally) -> Iterator[Row]:
    """A row with no id, but with a prompt and a response, gets the id of the item that has both."""
    index = None
    for row in rows:
        get = row.fields.get
        if not get("id", "").strip() and get("prompt") and "response" in row.fields:
            index = _names_by_text(study) if index is None else index
            model = get("model", "").strip()
            names = index.get(_text_key(row.fields["prompt"], row.fields["response"]), ())
            fitting = {name for name in names if model in ("", name[0])}
            if len(fitting) > 1:
                cause = _("Several items have this prompt and response. Give its id and model.")
                tally.refuse(row.place, cause)
                continue
            if fitting:
                row.fields["model"], row.fields["id"] = fitting.pop()
        yield row


def _names_by_text(study: Study) -> dict[str, list[tuple[str, str]]]:
    query = (
        select(col(Item.model), col(Item.key), col(ItemText.context), col(ItemText.response))
        .join(ItemText, col(ItemText.item_id) == Item.id)
        .where(col(Item.study_id) == study.id)
        .execution_options(include_retired=True, yield_per=2000)
    )
    index = defaultdict(list)
    with study.db.read() as session:
        for model, key, context, response in session.execute(query):
            index[_text_key(last_prompt(context), response)].append((model, key))
    return index


def _text_key(prompt: str, response: str) -> str:
    return digest(" ".join(text.split()) for text in (prompt, response))


def _compare_responses(study: Study, matched: list[tuple[Row, int]], tally: ImportTally) -> None:
    """A file that repeats the responses shows whether its ids mean the same as the study's."""
    quoting = [(row, item_id) for row, item_id in matched if row.fields.get("response")]
    if not quoting:
        return
    with study.db.read() as session:
        contents = read_contents(session, {item_id for _row, item_id in quoting})
    for row, item_id in quoting:
        if row.fields["response"].split() != contents[item_id].response.split():
            tally.count(_other_response, row.place)


def _key(row: Row) -> str:
    prompt = row.fields.get("prompt", "")
    return row.fields.get("id", "").strip() or (derived_id([prompt]) if prompt.strip() else "")


def _chosen(key: str, model: str, ids: Collection[str], models: list[str]) -> str:
    """The model that the row means, among those that have an item with this id."""
    if model in ids:
        return model
    if not model and len(ids) == 1:
        return next(iter(ids))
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
                "Several models have the id “{id}”: {models}. Add a model column, or give every "
                "row the same model. (Command line: --set model=NAME.)",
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
    if re.fullmatch(r"[0-9][0-9.]*(E\+[0-9]+)?", key):
        raise RowError(
            _(
                "No item has the id “{id}”. Import the item first, or correct the id. If a program "
                "took the ids for numbers, and made 7 of 007 or 7.0 of 7, save them as text.",
                id=brief(key),
            )
        )
    raise RowError(
        _("No item has the id “{id}”. Import the item first, or correct the id.", id=brief(key))
    )
