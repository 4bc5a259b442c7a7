"""Which model answered which prompt, to find gaps before they turn into scores."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import case, func, select
from sqlmodel import col

from annotate.items import read_contents
from annotate.studies import Study
from db.tables.items import Item
from harmless.files.report import brief


class Cell(StrEnum):
    ANSWERED = "answered"
    EMPTY = "empty"
    MISSING = "missing"


@dataclass(frozen=True)
class ModelCoverage:
    answered: int
    empty: int
    missing: int


@dataclass(frozen=True)
class Gap:
    id: str  # of the group's first item
    prompt: str
    cells: dict[str, Cell]  # by model


@dataclass(frozen=True)
class Coverage:
    prompts: int
    incomplete: int
    models: dict[str, ModelCoverage]
    gaps: list[Gap]  # the first of the incomplete prompts


def coverage(study: Study, limit: int = 200) -> Coverage:
    """A prompt is a group. Each model should have as many items in it as the fullest one has."""
    is_empty = case((col(Item.response_length) == 0, 1), else_=0)
    query = (
        select(
            col(Item.group_id), col(Item.model), func.count(), func.sum(is_empty), func.min(Item.id)
        )
        .where(col(Item.study_id) == study.id)
        .group_by(col(Item.group_id), col(Item.model))
    )
    groups: dict[int, dict[str, tuple[int, int, int]]] = defaultdict(dict)
    items: Counter[str] = Counter()
    empty: Counter[str] = Counter()
    with study.db.read() as session:
        for group_id, model, count, blank, first in session.execute(query):
            groups[group_id][model] = (count, blank, first)
            items[model] += count
            empty[model] += blank
        models, expected, incomplete = sorted(items), 0, {}
        for found in groups.values():
            counts, blanks, firsts = zip(*found.values(), strict=True)
            expected += max(counts)
            if any(blanks) or sum(counts) < max(counts) * len(models):
                incomplete[min(firsts)] = found
        shown = sorted(incomplete)[:limit]
        contents = read_contents(session, shown)
        named = select(col(Item.id), col(Item.key)).where(col(Item.id).in_(shown))
        keys = dict(session.execute(named).all())
    gaps = []
    for item_id in shown:
        prompt = next(turn.content for turn in contents[item_id].context if turn.role == "user")
        gaps.append(Gap(keys[item_id], brief(prompt, 100), _cells(incomplete[item_id], models)))
    totals = {
        model: ModelCoverage(items[model] - empty[model], empty[model], expected - items[model])
        for model in models
    }
    return Coverage(len(groups), len(incomplete), totals, gaps)


def _cells(found: dict[str, tuple[int, int, int]], models: list[str]) -> dict[str, Cell]:
    most = max(count for count, _blank, _first in found.values())
    cells = dict.fromkeys(models, Cell.MISSING)
    for model, (count, blank, _first) in found.items():
        if count == most:
            cells[model] = Cell.EMPTY if blank else Cell.ANSWERED
    return cells
