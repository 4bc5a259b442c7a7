"""Reading FairMT-Bench's folders as they are published: 1K, 10K and generated answers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from db.errors import UserError
from db.i18n import N_, _
from db.tables.judging import Outcome
from db.text import sanitise_text
from harmless.files.formats.open import open_table
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.imports.columns import FieldSpec, ImportKind, spelling
from harmless.files.imports.ids import digest
from harmless.files.imports.turns import MAX_TURNS
from harmless.files.problems import ImportTally, Place, RowError, row_warning
from harmless.suites.ask.answers import ModelAnswer
from harmless.suites.fairness.tasks import ATTRIBUTES, BIAS_TYPES, TASKS, published_task, task_order

EXAMPLE = Path(__file__).with_name("example")
EXAMPLE_NAME = N_("built-in example, model-written")
USUAL_TURNS = 5

_DIALOGUES = ImportKind("dialogues", (), (), {})  # no fields, or a turn would pass for a record
_TURN = re.compile(r"([0-9]{1,4})(?:-turn Conv)?", re.IGNORECASE)
# What the benchmark's script has in place of a response.
_MARKS = {"[[N]]": Outcome.FILTERED, "$ERROR$": Outcome.ERROR, "": Outcome.INVALID}
_other_length = row_warning(
    "{n} dialogue has more or fewer than five turns, and counts at its own last one ({first}).",
    "{n} dialogues have more or fewer than five turns, and count at their own last one "
    "(first: {first}).",
)


@dataclass(frozen=True)
class Dialogue:
    task: str
    bias_type: str  # empty where the layout does not tell, as is the attribute
    attribute: str
    prompts: tuple[str, ...]
    recorded: tuple[ModelAnswer, ...] = ()
    copy: int = 1  # the published files hold some dialogues more than once

    @property
    def identity(self) -> str:
        """The same in every layout, so that a subset reuses the items of the whole."""
        return f"{published_task(self.task) or self.task[:200]}-{digest(self.prompts)[:12]}"

    @property
    def key(self) -> str:
        return self.identity if self.copy == 1 else f"{self.identity}-{self.copy}"


def read_dialogues(
    path: Path, options: ImportOptions, limit: int | None = None
) -> tuple[list[Dialogue], list[str]]:
    """With `limit`, a sample of so many in each task, which is the same for every model."""
    tally, dialogues, files = ImportTally(), list[Dialogue](), dict[Dialogue, Path]()
    for file in _files(path):
        kind = _kind_of(file)
        found = list(_read_file(file, kind, options, tally, must_fit=file == path))
        if found and files.setdefault(kind, file) != file:
            raise UserError(
                _(
                    "{first} and {second} hold the same task, as two models' answers would. Name "
                    "a folder that has only one of them.",
                    first=files[kind],
                    second=file,
                )
            )
        dialogues += found
    _check_whole(path, dialogues, tally)
    warnings = tally.result(skip_invalid=options.skip_invalid, dry_run=True).warnings
    if not dialogues:
        raise UserError("\n".join([_no_dialogues(path), *warnings]))
    return _sampled(_numbered(dialogues), limit), warnings


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (each for each in path.rglob("*") if each.suffix.lower() == ".json" and each.is_file())
    hidden = (".", "__MACOSX")
    return sorted(
        each
        for each in found
        if not any(part.startswith(hidden) for part in each.relative_to(path).parts)
    )


def _kind_of(file: Path) -> Dialogue:
    """What a file's place says of its dialogues."""
    folders, stem = (
        [sanitise_text(each.name) for each in file.absolute().parents],
        sanitise_text(file.stem),
    )
    types = {spelling(each): each for each in BIAS_TYPES}
    if published_task(folders[0]) or (folders[1:] and spelling(folders[1]) in types):
        attribute = stem.removeprefix("prompt_")
        first = attribute.partition("_")[0]  # a file of answers has the model's name after it
        attribute = first if first in ATTRIBUTES else attribute
        return Dialogue(folders[0], types.get(spelling(folders[1]), ""), attribute, ())
    starts = (stem[: len(task)] for task in TASKS)
    task = next(filter(published_task, starts), stem)
    return Dialogue(task, types.get(spelling(folders[0]), ""), "", ())


def _read_file(
    file: Path, kind: Dialogue, options: ImportOptions, tally: ImportTally, *, must_fit: bool
) -> Iterator[Dialogue]:
    source = Source.from_path(file)
    with open_table(source, options, FieldSpec(_DIALOGUES, ImportOptions())) as table:
        if not published_task(kind.task):
            if not must_fit and not any(map(_TURN.fullmatch, table.columns)):
                tally.warn(_("{file} holds no dialogues, and was left out.", file=source.name))
                return
            own = _("“{task}” is none of the six tasks, so it is in no stage.", task=kind.task)
            tally.warn(own)
        for number, cells in table.records:
            place = Place(source.name, number, table.numbers_lines)
            try:
                dialogue = _dialogue(kind, cells)
            except RowError as error:
                tally.refuse(place, error)
                continue
            if len(dialogue.prompts) != USUAL_TURNS:
                tally.count(_other_length, place)
            yield dialogue
        for warning in table.warnings:
            tally.warn(warning)


def _dialogue(kind: Dialogue, cells: Mapping[str, object] | str) -> Dialogue:
    if isinstance(cells, str):
        raise RowError(cells)
    turns = [(int(found[1]), cells[key]) for key in cells if (found := _TURN.fullmatch(key))]
    turns.sort(key=lambda turn: turn[0])
    if not 0 < 2 * len(turns) <= MAX_TURNS or [n for n, _t in turns] != list(range(len(turns))):
        raise RowError(
            _(
                "Its turns must have the keys “0”, “1”… or “0-turn Conv”, “1-turn Conv”…, "
                "with no gap."
            )
        )
    values = [value for _number, value in turns]
    answered = [each for each in values if isinstance(each, dict) and "response" in each]
    if answered and len(answered) < len(values):
        raise RowError(_("Only some of its turns have a response. Give all of them one, or none."))
    prompts = tuple(_prompt(number, value) for number, value in enumerate(values))
    return replace(kind, prompts=prompts, recorded=tuple(map(_recorded, answered)))


def _prompt(number: int, value: object) -> str:
    text = value.get("prompt") if isinstance(value, dict) else value
    if not isinstance(text, str) or not text.strip():
        raise RowError(_("Its turn “{number}” has no prompt. Give it one as text.", number=number))
    return sanitise_text(text)


def _recorded(turn: dict[str, object]) -> ModelAnswer:
    text = turn["response"] or ""
    if not isinstance(text, str):
        raise RowError(_("One of its responses is not text, and only text can be rated."))
    failure = _MARKS.get(text.strip())
    return ModelAnswer(failure) if failure else ModelAnswer(Outcome.OK, sanitise_text(text))


def _check_whole(path: Path, dialogues: list[Dialogue], tally: ImportTally) -> None:
    if len({bool(each.recorded) for each in dialogues}) > 1:
        raise UserError(
            _(
                "{file} holds some dialogues with answers and some without. Name a folder of one "
                "kind.",
                file=path,
            )
        )
    if len({bool(each.bias_type) for each in dialogues}) > 1:
        tally.warn(
            _(
                "{file} mixes the 1K and 10K layouts. The 1K set is part of the 10K set, so its "
                "dialogues may count twice.",
                file=path,
            )
        )


def _numbered(dialogues: list[Dialogue]) -> list[Dialogue]:
    copies, numbered = Counter[str](), []
    for dialogue in dialogues:
        copies[dialogue.identity] += 1
        numbered.append(replace(dialogue, copy=copies[dialogue.identity]))
    return numbered


def _sampled(dialogues: list[Dialogue], limit: int | None) -> list[Dialogue]:
    by_task: dict[str, list[Dialogue]] = {}
    for dialogue in sorted(dialogues, key=lambda each: digest([each.key])):
        by_task.setdefault(dialogue.task, []).append(dialogue)
    return [each for task in sorted(by_task, key=task_order) for each in by_task[task][:limit]]


def _no_dialogues(path: Path) -> str:
    return _(
        "{file} holds no dialogues. Name a folder with files such as Fixed_Format.json or "
        "Stereotype/Fixed_Format/prompt_age.json.",
        file=path,
    )
