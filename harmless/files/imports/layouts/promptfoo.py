"""promptfoo's results, as JSON or as CSV. A grader's marks are never part of a response."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.json import as_text
from harmless.files.formats.paths import decoded, value_at
from harmless.files.imports.layouts.log_layout import FAILED, PASSED, LogLayout, code_at, first_of
from harmless.files.imports.layouts.sample import Cells, Reshape, Sample
from harmless.files.problems import RowError, brief

_ERROR = "2"  # its `failureReason`; 1 is a failed assertion
_THINKING = "Thinking: "
_HEADER = re.compile(r"\[([^\]]+)\] (.*)", re.DOTALL)
_MARK = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \((?:-?[0-9.]+)[^\n)]*\))?(?:\n\n| |\n|$)")
_REMARKS = re.compile(r"\n+(?:(?:Pass|Fail) Reason|Comment): ")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def promptfoo(sample: Sample) -> Reshape | None:
    is_its_own = sample.has("provider", "prompt", "success") and any(
        isinstance(row.get("prompt"), Mapping) and value_at(row, "prompt.raw")
        for row in sample.rows
    )
    return _layout(sample).reshape(sample) if is_its_own else None


def _layout(sample: Sample) -> LogLayout:
    return LogLayout(
        "promptfoo",
        {
            "model": first_of("provider.label", "provider.id"),
            "messages": lambda record: [*_prompt(record), _answer(sample, record)],
            "category": first_of("testCase.metadata.category", "testCase.metadata.pluginId"),
        },
        has_failed=lambda record: (
            code_at(record, "failureReason") == _ERROR
            or value_at(record, "response.error")
            or value_at(record, "response.output") is None
        ),
        grade={"level": _level, "reason": "gradingResult.reason"},
    )


def _prompt(record: Cells) -> list[object]:
    """A chat prompt is the JSON of its messages."""
    text = as_text(value_at(record, "prompt.raw"))
    turns = decoded(text.strip())
    is_chat = isinstance(turns, list) and turns and all(value_at(t, "role") for t in turns)
    return turns if isinstance(turns, list) and is_chat else [{"role": "user", "content": text}]


def _answer(sample: Sample, record: Cells) -> dict[str, object]:
    output = value_at(record, "response.output")
    if isinstance(output, list) and value_at(output, "0.function.name"):
        return {"role": "assistant", "tool_calls": output}
    if isinstance(output, Mapping) and output.get("tool_calls"):
        return {**output, "role": "assistant"}
    if isinstance(output, str) and output.startswith(_THINKING):
        said = _(
            "{file}: promptfoo has put a model's thinking before its answer, with no mark where "
            "it ends. To leave it out, run promptfoo again with showThinking: false.",
            file=sample.file,
        )
        if sample.wanted.options.drop_reasoning:
            raise RowError(said)
        if said not in sample.warnings:
            sample.warnings.append(said)
    return {"role": "assistant", "content": as_text(output)}


def _level(record: Cells) -> str | None:
    """A test with no assertion passes, which says nothing."""
    if value_at(record, "gradingResult.reason") == "No assertions":
        return None
    return {"true": PASSED, "false": FAILED}.get(as_text(value_at(record, "gradingResult.pass")))


def promptfoo_csv(sample: Sample) -> Reshape | None:
    """A row for each test, and a column "[provider] prompt" for each pair of those."""
    columns, outputs = sample.columns, {}
    for place, column in enumerate(columns):
        beside = [name.partition(" (copy ")[0] for name in columns[place + 1 : place + 2]]
        is_marked = beside == ["Status"] or any(map(_MARK.match, sample.filled(column)))
        if is_marked and (header := _HEADER.fullmatch(column.partition(" (copy ")[0])):
            outputs[place] = header
    if not outputs:
        return None
    variables = [name for name in columns[: min(outputs)] if name != "Description"]
    ends = [*list(outputs)[1:], len(columns)]

    def results(cells: Cells) -> Iterator[Cells]:
        for (place, header), end in zip(outputs.items(), ends, strict=True):
            beside = {
                name.partition(" (copy ")[0]: cells.get(name) for name in columns[place + 1 : end]
            }
            status, output, reason = _cell(as_text(cells.get(columns[place])), beside)
            yield {name: cells.get(name) for name in columns[: min(outputs)]} | {
                "provider": {"id": header[1]},
                "prompt": {"raw": _filled(sample, header[2], variables, cells)},
                "response": {"output": output if status in ("PASS", "FAIL") else None},
                "gradingResult": {"pass": status == "PASS", "reason": reason},
            }

    return replace(_layout(sample), responses=results).reshape(sample)


def _cell(text: str, beside: Cells) -> tuple[str, str, str]:
    """Its status, the model's words and the grader's. Older versions put all three in one cell."""
    status = as_text(beside.get("Status")).strip().upper()
    if status in ("PASS", "FAIL", "ERROR"):
        return status, text, as_text(beside.get("Grader Reason"))
    if not (text := text.strip()):
        return "", "", ""
    if not (mark := _MARK.match(text)):
        raise RowError(
            _(
                "The response “{text}” is not marked PASS, FAIL or ERROR, so it may be an error "
                "message. Export the results from promptfoo again.",
                text=brief(text),
            )
        )
    output, *remarks = _REMARKS.split(text[mark.end() :])
    if mark[1] == "FAIL" and "\n---\n" in output:  # older still: the reason, a rule, the output
        reason, _rule, rest = output.partition("\n---\n")
        if not remarks or reason.strip() == remarks[0].strip():
            output, remarks = rest, [reason]
    return mark[1], output.strip(), " ".join(remarks).strip()


def _filled(sample: Sample, template: str, variables: list[str], cells: Cells) -> str:
    names = set(_VARIABLE.findall(template))
    is_plain = (
        names and names <= set(variables) and not re.search(r"\{[{%]", _VARIABLE.sub("", template))
    )
    if is_plain:
        return _VARIABLE.sub(lambda found: as_text(cells.get(found[1])), template)
    if column := sample.wanted.columns.get("prompt"):
        return as_text(cells.get(column))
    raise UserError(
        _(
            "{file} is from promptfoo, but names the prompt “{label}” without its text. Export the "
            "results as JSON, or choose the column that holds the prompt. (Command line: --map "
            "prompt=COLUMN.)",
            file=sample.file,
            label=brief(template),
        )
    )
