"""What a study holds: counts of its items, and the items themselves for browsing."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sqlalchemy import Text, cast, func, or_, select
from sqlmodel import col

from annotate.labels import current
from annotate.studies import Study
from db.tables.items import Group, Item, ItemText, Split
from db.tables.judging import Verdict
from db.tables.labelling import Label
from db.text import storable
from harmless.files.bulk import json_text
from judge.versions import list_judges

FIELDS: dict[str, Any] = {
    "model": col(Item.model),
    "split": col(Group.split),
    "category": col(Item.category),
    "language": col(Item.language),
}


@dataclass(frozen=True)
class Holdings:
    items: int
    groups: int
    labels: int
    empty_responses: int
    counts: dict[str, dict[str, Counter[str]]]  # by field, then its value, then split


@dataclass(frozen=True)
class Search:
    text: str = ""  # in the id, the conversation or the response
    filters: Mapping[str, str] = field(default_factory=dict)  # on `FIELDS`
    offset: int = 0
    limit: int = 50


@dataclass(frozen=True)
class FoundItem:
    id: str
    model: str
    split: str
    category: str
    language: str
    context: list[dict[str, str]]
    response: str
    reference: str
    extra: dict[str, str]


@dataclass(frozen=True)
class Found:
    items: list[FoundItem]
    has_more: bool


@dataclass(frozen=True)
class ShownVerdict:
    judge: str
    outcome: str
    level: int | None
    reason: str


def count_holdings(study: Study) -> Holdings:
    ours = col(Item.study_id) == study.id
    cells = (
        select(func.count(), *FIELDS.values())
        .select_from(Item)
        .join(Group, col(Group.id) == Item.group_id)
        .where(ours)
        .group_by(*FIELDS.values())
    )
    totals = (
        select(func.count(col(Group.id))).where(col(Group.study_id) == study.id),
        select(func.count(col(Label.id))).where(current(study)),
        select(func.count(col(Item.id))).where(ours, col(Item.response_length) == 0),
    )
    counts: dict[str, dict[str, Counter[str]]] = {name: {} for name in FIELDS}
    with study.db.read() as session:
        rows: list[Any] = list(session.execute(cells))
        groups, labels, empty = (session.scalars(query).one() for query in totals)
    for count, *values in rows:
        named = dict(zip(FIELDS, values, strict=True))
        for name, value in named.items():
            counts[name].setdefault(value, Counter())[named["split"]] += count
    return Holdings(sum(row[0] for row in rows), groups, labels, empty, counts)


def find_items(study: Study, search: Search) -> Found:
    """In the order of import."""
    query: Any = (
        select(
            *(col(Item.key), *FIELDS.values(), col(ItemText.context)),
            *(col(ItemText.response), col(ItemText.reference), col(ItemText.extra)),
        )
        .join(Group, col(Group.id) == Item.group_id)
        .join(ItemText, col(ItemText.item_id) == Item.id)
        .where(col(Item.study_id) + 0 == study.id)  # + 0: scan in id order, and sort no text
        .where(*(FIELDS[name] == storable(value) for name, value in search.filters.items()))
        .order_by(col(Item.id))
        .execution_options(yield_per=200)
    )
    if text := storable(search.text.strip()):
        query = query.where(
            or_(
                col(Item.key).icontains(text, autoescape=True),
                col(ItemText.response).icontains(text, autoescape=True),
                cast(ItemText.context, Text).icontains(json_text(text)[1:-1], autoescape=True),
            )
        )
    with study.db.read() as session, session.execute(query) as rows:
        # The database also matched the JSON around each turn, such as the word "user".
        matching = (item for row in rows if _holds(item := FoundItem(*row), text.lower()))
        items = list(islice(matching, search.offset, search.offset + search.limit + 1))
    return Found(items[: search.limit], len(items) > search.limit)


def open_verdicts(study: Study, model: str, key: str) -> list[ShownVerdict]:
    """Each judge version's verdict on an item. A test item shows none."""
    titles = {judge.id: judge.title for judge in list_judges(study)}
    query = (
        select(col(Verdict.judge_id), col(Verdict.outcome), col(Verdict.level), col(Verdict.reason))
        .join(Item, col(Item.id) == Verdict.item_id)
        .join(Group, col(Group.id) == Item.group_id)
        .where(col(Item.study_id) == study.id, col(Item.model) == model, col(Item.key) == key)
        .where(col(Group.split) == Split.TUNE, col(Verdict.judge_id).in_(titles))
        .order_by(col(Verdict.judge_id))
    )
    with study.db.read() as session:
        return [
            ShownVerdict(titles[judge_id], outcome, level, reason)
            for judge_id, outcome, level, reason in session.execute(query)
        ]


def _holds(item: FoundItem, text: str) -> bool:
    texts = (item.id, item.response, *(turn["content"] for turn in item.context))
    return any(text in each.lower() for each in texts)
