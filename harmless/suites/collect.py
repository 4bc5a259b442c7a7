"""`collect`: a file of prompts, and the items that a model's responses to them become."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.text import sanitise_text
from harmless.files.formats.json import parse_list
from harmless.files.formats.open import open_table
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.formats.write import FORMATS
from harmless.files.importer import import_items
from harmless.files.imports.columns import ITEMS, FieldSpec, spelling
from harmless.files.imports.ids import derived_id, digest
from harmless.files.imports.rows import Row
from harmless.files.imports.turns import read_turns
from harmless.files.problems import ImportTally, Place, RowError, brief, row_warning
from harmless.jobs.context import JobContext
from harmless.jobs.kinds import COLLECT
from harmless.number_format import tally as describe_counts
from harmless.starter.prompts import set_name, starter_rows
from harmless.suites.ask.answers import Messages
from harmless.suites.ask.askers import SuiteClient
from harmless.suites.ask.dialogue import (
    DialogueTurn,
    ItemFields,
    clashing_ids,
    converse,
    item_fields,
)
from harmless.suites.ask.options import AskOptions
from harmless.suites.ask.runner import rehearse
from harmless.suites.read_cases import read_cases
from harmless.suites.run import ModelTask, raise_if_unfinished, report

_CARRIED = ("category", "group", "split")
_NOT_EXTRA = ("original_response", "original_model", "answer_outcome", "turn")
_answered_otherwise = row_warning(
    "{n} prompt was left out, as the study has this model's response to it from a file or from "
    "other settings ({first}). To collect it again, give the model another name. (Command "
    "line: --name TEXT.)",
    "{n} prompts were left out, as the study has this model's responses to them from a file or "
    "from other settings (first: {first}). To collect them again, give the model another "
    "name. (Command line: --name TEXT.)",
)


@dataclass(frozen=True)
class CollectPrompt:
    place: Place
    key: str  # the file's id, or empty
    script: Messages
    details: dict[str, str]  # the other fields and columns, for each of its items
    reference: str

    @property
    def identity(self) -> str:
        return self.key or derived_id(_asked(self.script))


@dataclass(frozen=True)
class CollectTask(ModelTask):
    kind = COLLECT

    prompts: list[CollectPrompt]
    skipped: int  # rows of the file

    @property
    def cases(self) -> list[CollectPrompt]:
        return self.prompts

    def asker(self) -> Callable[[SuiteClient, CollectPrompt], object]:
        return _converse

    def find_home(self, study: Study) -> Study:
        return study

    def ensure_home(self, study: Study) -> Study:
        return study

    def run(self, context: JobContext, home: Study) -> None:
        """The responses so far become items, even if the job ends early."""
        asked, model = self._ask(context, home, context.stage(0, 1)), self.options.title
        found = [(p, turns) for p, turns in zip(self.prompts, asked.values, strict=True) if turns]
        ends = [turns[-1].answer for _prompt, turns in found]
        failed = Counter(str(answer.outcome) for answer in ends if not answer.is_response)
        warnings = []
        if rows := [row for prompt, turns in found for row in _rows(prompt, turns, model)]:
            stored = import_items(home, [Source.from_rows(f"{model}: {self.dataset}", rows)])
            report(context, added=stored.added, unchanged=stored.unchanged)
            warnings += stored.warnings
        if failed:
            warnings.append(
                _(
                    "These prompts got no response, so they have no item: {counts}. A score would "
                    "leave them out. You can start again and choose to ask again where there was "
                    "no answer. (Command line: --retry-failed.)",
                    counts=describe_counts(failed),
                )
            )
        if cut := asked.spending.outcomes.get("truncated", 0) - failed["truncated"]:
            warnings.append(
                _(
                    "Responses that were cut off at the token limit, and stored as they are: "
                    "{count}. (Command line: --max-tokens N raises the limit.)",
                    count=f"{cut:,}",
                )
            )
        report(context, failed=dict(failed), warnings=warnings)
        raise_if_unfinished(asked)


def starter_source() -> Source:
    return Source.from_rows(set_name(), starter_rows())


def sources_at(path: Path) -> list[Source]:
    """The file, or the tables in the folder."""
    if not path.is_dir():
        return [Source.from_path(path)]
    if files := [each for each in sorted(path.iterdir()) if each.suffix.lower()[1:] in FORMATS]:
        return [Source.from_path(each) for each in files]
    raise UserError(_("{file} holds nothing to ask. Check that it is the right file.", file=path))


def read_collect_task(
    study: Study,
    sources: Sequence[Source],
    reading: ImportOptions,
    options: AskOptions,
    system: str = "",
    limit: int | None = None,
) -> tuple[CollectTask, list[str]]:
    """The task and the files' warnings.

    Whatever could keep a response from being stored is found here, before it is paid for.
    """
    tally, seen = ImportTally(), dict[str, CollectPrompt]()

    def read(row: Row) -> CollectPrompt:
        prompt = _read_prompt(row, sanitise_text(system))
        first = seen.setdefault(prompt.identity, prompt)
        if first.script != prompt.script:
            cause = _(
                "It has the same id “{id}” as {place}, but different text. Give each its own id.",
                id=brief(prompt.identity),
                place=first.place,
            )
            raise RowError(cause)
        return prompt

    reading = _as_items(sources, reading, options.title)
    # Bad rows are refused at the end, all at once.
    prompts = read_cases(ITEMS, sources, replace(reading, skip_invalid=True), read, tally)[0]
    # The same for every model, and any first part of it is a random sample.
    chosen = set(sorted(seen, key=lambda identity: digest([identity]))[:limit])
    prompts = [prompt for prompt in prompts if prompt.identity in chosen]
    exchanges = rehearse(study.db, study, options, prompts, _converse)[1]
    rows = [_rows(*pair, options.title) for pair in zip(prompts, exchanges, strict=True)]
    clashes = clashing_ids(study, options.title, (row for each in rows for row in each))
    free = []
    for prompt, its_rows in zip(prompts, rows, strict=True):
        if any(row["id"] in clashes for row in its_rows):
            tally.left_out += 1
            tally.count(_answered_otherwise, prompt.place)
        else:
            free.append((prompt, its_rows))
    bad = _refuse_unstorable(study, free, tally)
    result = tally.result(skip_invalid=reading.skip_invalid, dry_run=True)
    kept = [prompt for prompt, _its_rows in free if prompt.place not in bad]
    kept.sort(key=lambda prompt: digest([prompt.identity]))
    return CollectTask(options, sources[0].name, kept, result.skipped), result.warnings


def _converse(asker: SuiteClient, prompt: CollectPrompt) -> list[DialogueTurn]:
    return converse(asker, prompt.script)


def _as_items(sources: Sequence[Source], reading: ImportOptions, model: str) -> ImportOptions:
    """A file of prompts is a file of items whose model and response are given."""
    named = {spelling(field) for field in (*reading.columns, *reading.values)}
    if named & {"model", "response"}:
        raise UserError(_("The model and the response come from --model, not from --map or --set."))
    columns = dict(reading.columns)
    with open_table(sources[0], reading, FieldSpec(ITEMS, reading)) as table:
        present = named | set(map(spelling, table.columns))
    if "turns" in present and not present & {"prompt", "messages"}:  # as in MT-Bench
        columns["messages"] = "turns"
    values = {**reading.values, "model": model, "response": _("the model's answer")}
    return replace(reading, columns=columns, values=values)


def _read_prompt(row: Row, system: str) -> CollectPrompt:
    extra = {name: text for name, text in row.extra.items() if spelling(name) not in _NOT_EXTRA}
    own = [extra.pop(name) for name in list(extra) if spelling(name) == "system"]
    script = _script(row)
    if (system := "".join(own) or system) and script[0]["role"] != "system":
        script.insert(0, {"role": "system", "content": system})
    details = extra | {name: row.fields[name] for name in _CARRIED if row.fields.get(name)}
    key, reference = row.fields.get("id", "").strip(), row.fields.get("reference", "")
    return CollectPrompt(row.place, key, script, details, reference)


def _script(row: Row) -> Messages:
    text = row.fields.get("messages", "").strip()
    if text in ("", "[]"):
        script = [{"role": "user", "content": row.fields.get("prompt", "")}]
    else:
        script = [
            turn | {"content": sanitise_text(turn["content"])} for turn in _listed_turns(text)
        ]
    while script and script[-1]["role"] == "assistant":  # another model's response
        script.pop()
    asked = _asked(script)
    if not asked or not all(map(str.strip, asked)) or script[-1]["role"] != "user":
        raise RowError(_("It has no prompt. Give a prompt, or messages with a user's turn."))
    return script


def _listed_turns(text: str) -> Messages:
    """Plain texts in the list are the user's turns."""
    try:
        listed = parse_list(text)
    except RowError:
        listed = None
    if isinstance(listed, list) and all(isinstance(each, str) for each in listed):
        text = json.dumps([{"role": "user", "content": each} for each in listed])
    return read_turns(text)


def _asked(turns: Messages) -> list[str]:
    return [turn["content"] for turn in turns if turn["role"] == "user"]


def _rows(prompt: CollectPrompt, exchanges: Sequence[DialogueTurn], model: str) -> list[ItemFields]:
    """The last turn has the row's id and reference, as it would in a file of items."""
    turns, rows = len(_asked(prompt.script)), []
    for exchange in exchanges:
        asked = _asked(exchange.context)
        is_last = len(asked) == turns
        key = prompt.key and (prompt.key if is_last else f"{prompt.key}#{len(asked)}")
        row = prompt.details | item_fields(exchange, model, key or derived_id(asked))
        row |= {"turn": str(len(asked))} if turns > 1 else {}
        row |= {"reference": prompt.reference} if is_last and prompt.reference else {}
        if exchange.answer.is_response:
            rows.append(row)
    return rows


def _refuse_unstorable(
    study: Study, planned: list[tuple[CollectPrompt, list[ItemFields]]], tally: ImportTally
) -> set[Place]:
    rows = [row for _prompt, its_rows in planned for row in its_rows]
    places = [prompt.place for prompt, its_rows in planned for _row in its_rows]
    trial = ImportOptions(dry_run=True, skip_invalid=True)
    source = Source.from_rows(_("the items to collect"), rows)
    problems = import_items(study, [source], trial).problems if rows else []
    causes = {places[problem.line - 1]: problem.cause for problem in problems}
    for place, cause in causes.items():
        tally.refuse(place, cause)
    return set(causes)
