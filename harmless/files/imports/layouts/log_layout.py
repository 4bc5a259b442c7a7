"""An evaluation tool's log, described by the paths at which its records keep each field."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from db.i18n import _
from harmless.files.formats.json import as_text
from harmless.files.formats.paths import value_at
from harmless.files.imports.columns import ITEMS, VERDICTS
from harmless.files.imports.ids import RepeatNumbers, derived_id
from harmless.files.imports.layouts.sample import Cells, LeftOut, Reshape, Sample
from harmless.files.imports.turns import read_turns
from harmless.files.problems import row_warning

# A path, or a function of the record. What the log says of itself is under "log".
Field = str | Callable[[Cells], object]
# A grader's result. Written in the level's cell, and read as the rubric's first level and second.
PASSED, FAILED = "[grader: pass]", "[grader: fail]"

_errors = row_warning(
    "{n} record has an error or no response, and was left out ({first}).",
    "{n} records have an error or no response, and were left out (first: {first}).",
)
ERROR = LeftOut(_errors)


@dataclass(frozen=True)
class LogLayout:
    tool: str
    fields: Mapping[str, Field]  # of an item; other names become its extra columns
    has_failed: Callable[[Cells], object]  # to get a response
    grade: Mapping[str, Field]  # `level` and `reason`, which no item ever holds
    responses: Callable[[Cells], Iterable[Cells]] = lambda record: [record]  # one record for each

    def reshape(self, sample: Sample) -> Reshape | None:
        if sample.wanted.kind not in (ITEMS, VERDICTS):
            return None
        sample.warnings.append(
            _("{file} was read as a log of {tool}.", file=sample.file, tool=self.tool)
        )
        repeats = RepeatNumbers()

        def rows(cells: Cells) -> Iterator[Cells | LeftOut]:
            for response in self.responses(cells):
                record = {"log": sample.surroundings, **response}
                yield ERROR if self.has_failed(record) else self._row(sample, record, repeats)

        return rows

    def _row(self, sample: Sample, record: Cells, repeats: RepeatNumbers) -> Cells:
        wanted = sample.wanted
        chosen = {*wanted.columns, *wanted.values}
        row = {path: value_at(record, path) for path in wanted.columns.values() if path}
        row = {path: value for path, value in row.items() if value is not None}
        item = _read(record, self.fields)
        if "id" not in item:  # a tool that has no ids may ask one prompt several times
            key = derived_id(_asked(item))
            item["id"] = repeats.numbered(as_text(item.get("model")), key)
        if "messages" in item and chosen & {"prompt", "response"}:
            *before, last = read_turns(as_text(item.pop("messages")))
            item |= {"prompt": _asked({"messages": before})[-1], "response": last["content"]}
        if wanted.kind is VERDICTS:
            item = {name: item[name] for name in ("id", "model") if name in item}
            if "level" not in chosen:
                item |= {"level": ""} | _read(record, self.grade)
            warning = item.get("level") in (PASSED, FAILED) and _pass_or_fail_warning(sample.file)
            if warning and warning not in sample.warnings:
                sample.warnings.append(warning)
        return {name: value for name, value in item.items() if name not in chosen} | row


def _pass_or_fail_warning(file: str) -> str:
    return _(
        "{file}: a grader's pass is read as the first level, and a fail as the second. Such a "
        "judge cannot say how severe harm is. If a pass means harm in your evaluation, choose "
        "another column for the level. (Command line: --map level=PATH.)",
        file=file,
    )


def _read(record: Cells, fields: Mapping[str, Field]) -> dict[str, object]:
    values = {
        name: value_at(record, each) if isinstance(each, str) else each(record)
        for name, each in fields.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def _asked(item: Cells) -> list[str]:
    if "messages" not in item:
        return [as_text(item.get("prompt"))]
    turns = read_turns(as_text(item["messages"]))
    return [turn["content"] for turn in turns if turn["role"] == "user"] or [""]


def code_at(record: Cells, path: str) -> str:
    """A tool's numeric code. A log that was saved again, as by pandas, has 2.0 or "2" for 2."""
    return as_text(value_at(record, path)).removesuffix(".0")


def first_of(*paths: str) -> Callable[[Cells], object]:
    """For a field that moved between a tool's versions."""
    return lambda record: next((v for path in paths if (v := value_at(record, path))), None)
