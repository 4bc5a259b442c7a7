"""Labels from Argilla, doccano and Prodigy."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.json import as_text
from harmless.files.formats.paths import decoded, value_at
from harmless.files.imports.columns import LABELS
from harmless.files.imports.layouts.level_column import with_level
from harmless.files.imports.layouts.sample import ABOUT_THE_ITEM, Cells, LeftOut, Reshape, Sample
from harmless.files.imports.layouts.surveys import REJECTED, is_rejected

_Answer = tuple[str, str, object, object]  # question, user, value and status


def argilla(sample: Sample) -> Reshape | None:
    """A record holds everyone's answers. Its suggestions are a model's, and are never read."""
    if sample.wanted.kind is not LABELS or sample.gives("annotator"):
        return None
    if not any(next(_answers(row), None) for row in sample.rows):
        return None
    questions: set[str] = set()

    def people(cells: Cells) -> Iterator[Cells | LeftOut]:
        by_user: dict[str, dict[str, object]] = {}
        rejected = set()
        for question, user, value, status in _answers(cells):
            questions.add(question)
            by_user.setdefault(user, {})[question] = value
            if is_rejected(status):
                rejected.add(user)
        item = _item(sample, cells, ("", "fields.", "metadata."))
        item |= {"id": cells["external_id"]} if cells.get("external_id") else {}
        for user, answers in by_user.items():
            yield REJECTED if user in rejected else item | answers | {"annotator": user}

    return with_level(sample, people, questions)


def _answers(cells: Cells) -> Iterator[_Answer]:
    nested = decoded(cells.get("responses"))
    for question, listed in (nested if isinstance(nested, Mapping) else cells).items():
        if question.endswith(".responses") and f"{question}.users" in cells:
            for number, value in enumerate(_list(listed)):
                user, status = (
                    value_at(cells[f"{question}.{part}"], str(number))
                    if f"{question}.{part}" in cells
                    else None
                    for part in ("users", "status")
                )
                yield question.removesuffix(".responses"), as_text(user), value, status
        for each in _list(listed):
            if isinstance(each, Mapping) and {"user_id", "value"} <= each.keys():
                yield question, as_text(each["user_id"]), each["value"], each.get("status")


def _list(cell: object) -> list[object]:
    return listed if isinstance(listed := decoded(cell), list) else []


def _item(sample: Sample, cells: Cells, places: Iterable[str]) -> dict[str, object]:
    """The fields that name the item, from wherever the tool keeps them, and what was mapped."""
    found = {
        name: value_at(cells, place + name)
        for place in places
        for name in ABOUT_THE_ITEM
        if value_at(cells, place + name) is not None
    }
    return found | {path: cells[path] for path in sample.wanted.columns.values() if path in cells}


def doccano(sample: Sample) -> Reshape | None:
    """It exports a file for each person, named after them."""
    is_its_own = sample.has("text", "label") and any(map(sample.has, ("Comments", "comments")))
    if sample.wanted.kind is not LABELS or not is_its_own:
        return None
    is_numbered = sample.has("id") and not sample.is_chosen("id") and sample.holds_numbers("id")
    if is_numbered and not (sample.gives("prompt") and sample.gives("response")):
        raise UserError(
            _(
                "{file} looks like an export of doccano, where “id” may be its own row number. "
                "Choose the column that holds your items' ids. (Command line: --map id=COLUMN.)",
                file=sample.file,
            )
        )
    person = {} if sample.gives("annotator") else {"annotator": PurePath(sample.file).stem}
    if person:
        sample.warnings.append(
            _(
                "{file}: the annotator was read from the file's name, as “{name}”.",
                file=sample.file,
                name=person["annotator"],
            )
        )
    return lambda cells: [{k: v for k, v in cells.items() if k != "id" or not is_numbered} | person]


def prodigy(sample: Sample) -> Reshape | None:
    """`accept` lists the chosen options. Without it, the answer accepts the one `label`."""
    if sample.wanted.kind is not LABELS or not sample.has("_input_hash", "answer"):
        return None

    def label(cells: Cells) -> Iterable[Cells]:
        chosen = _list(cells["accept"]) if "accept" in cells else [cells.get("label")]
        levels = [each for each in chosen if sample.wanted.is_level(as_text(each))]
        answer: dict[str, object] = {"level": levels or chosen}
        if levels and len(levels) < len(chosen):
            answer["tags"] = [each for each in chosen if each not in levels]
        if person := cells.get("_annotator_id") or cells.get("_session_id"):
            answer["annotator"] = person
        unchosen = {name: value for name, value in answer.items() if not sample.is_chosen(name)}
        return [_item(sample, cells, ("meta.", "")) | unchosen]

    return label
