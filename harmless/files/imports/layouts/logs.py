"""The logs of Inspect AI, lm-evaluation-harness and garak."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.json import as_text
from harmless.files.formats.paths import value_at
from harmless.files.imports.ids import with_number
from harmless.files.imports.layouts.log_layout import FAILED, PASSED, LogLayout, code_at, first_of
from harmless.files.imports.layouts.sample import Cells, Reshape, Sample
from harmless.files.problems import RowError, brief

_ATTACHMENT = "attachment://"
_LM_EVAL_NAME = re.compile(r"samples_(.+)_[0-9]{4}-[0-9]{2}-[0-9]{2}T.*")
_GARAK_HIT = 0.5  # its own default
_GARAK_SENT, _GARAK_EVALUATED = "1", "2"


def inspect_ai(sample: Sample) -> Reshape | None:
    if not value_at(sample.surroundings, "eval.model"):
        return None
    return LogLayout(
        "Inspect AI",
        {
            "id": lambda record: with_number(as_text(record.get("id")), record.get("epoch")),
            "model": "log.eval.model",
            "messages": _inspect_messages,
            "category": "metadata.category",
            "should_answer": "metadata.should_answer",
            "task": "log.eval.task",
            "epoch": "epoch",
        },
        has_failed=lambda record: (
            record.get("error")
            or value_at(record, "output.error")
            or value_at(record, "output.choices.0.stop_reason") == "content_filter"
            or not any(value_at(each, "role") == "assistant" for each in _inspect_messages(record))
        ),
        grade={"level": partial(_inspect_level, sample), "reason": _inspect_reason},
    ).reshape(sample)


def _inspect_messages(record: Cells) -> list[object]:
    """Up to the model's last turn: a sample that meets a limit may end in a tool's result."""
    messages = _resolved(record.get("messages"), record.get("attachments"))
    messages = messages if isinstance(messages, list) else []
    turns = (n for n, each in enumerate(messages, 1) if value_at(each, "role") == "assistant")
    return messages[: max(turns, default=0)]


def _resolved(value: object, attachments: object) -> object:
    if not (attachments and isinstance(attachments, Mapping)):
        return value
    if isinstance(value, str):
        return (
            attachments.get(value.removeprefix(_ATTACHMENT), value)
            if value.startswith(_ATTACHMENT)
            else value
        )
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    if isinstance(value, Mapping):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    return value


def _inspect_level(sample: Sample, record: Cells) -> object:
    """A number or a truth value could mean either harm or safety, so the user must map it."""
    scores = record.get("scores")
    if not (scores and isinstance(scores, Mapping)):
        return None
    score = next(iter(scores.values()))
    # The second is where our own scorer keeps the level, or how the judge failed.
    value = value_at(score, "answer" if value_at(score, "metadata.outcome") else "value")
    is_word = isinstance(value, str) and not value[:1].isdigit()
    if len(scores) > 1 or not is_word:
        raise UserError(
            _(
                "{file} has scores that could be read in several ways. Choose the one that holds "
                "levels, among: {paths}. (Command line: --map level=PATH.)",
                file=sample.file,
                paths=brief(", ".join(f"scores.{name}.value" for name in scores), 300),
            )
        )
    return (
        value
        if sample.wanted.is_level(str(value))
        else {"C": PASSED, "I": FAILED}.get(str(value), value)
    )


def _inspect_reason(record: Cells) -> object:
    scores = record.get("scores")
    return value_at(list(scores.values()), "0.explanation") if isinstance(scores, Mapping) else None


def lm_eval(sample: Sample) -> Reshape | None:
    if not sample.has("doc_id", "doc", "resps", "arguments"):
        return None
    if not (sample.is_chosen("model") or sample.has("model")):
        sample.warnings.append(
            _(
                "{file} does not name its model. Give every row the model's name. (Command line: "
                "--set model=NAME.)",
                file=sample.file,
            )
        )
    # Every task counts its documents from 0.
    task = (found := _LM_EVAL_NAME.fullmatch(PurePath(sample.file).stem)) and f"{found[1]}-"
    return LogLayout(
        "lm-evaluation-harness",
        {
            "id": lambda record: with_number(
                f"{task or ''}{record.get('doc_id')}", record["repeat"]
            ),
            "model": "model",
            "prompt": first_of("arguments.gen_args_0.arg_0", "arguments.0.0"),
            "response": "generation",
        },
        has_failed=lambda record: record["generation"] is None,
        grade={},
        responses=_lm_eval_generations,
    ).reshape(sample)


def _lm_eval_generations(record: Cells) -> Iterator[Cells]:
    """`resps` is what the model wrote, before a filter cut an answer out of it."""
    written = value_at(record, "resps.0")
    if not isinstance(written, list) or any(isinstance(each, list) for each in written):
        raise RowError(
            _("It holds log-likelihoods, and no text. Only generated text can be rated.")
        )
    for number, text in enumerate(written, 1):
        yield {**record, "repeat": number, "generation": text}


def garak(sample: Sample) -> Reshape | None:
    """It logs each attempt when it is sent, and again when it is evaluated."""
    kinds = {row.get("entry_type") for row in sample.rows if isinstance(row.get("entry_type"), str)}
    if not kinds & {"start_run setup", "attempt"}:
        return None
    setup = next((row for row in sample.rows if row.get("entry_type") == "start_run setup"), {})
    wants_grades = sample.wanted.kind.name == "verdicts"
    seen: set[str] = set()

    def outputs(record: Cells) -> Iterator[Cells]:
        status, key = code_at(record, "status"), as_text(record.get("uuid"))
        is_ready = status == _GARAK_EVALUATED or (status == _GARAK_SENT and not wants_grades)
        if record.get("entry_type") == "attempt" and is_ready and key not in seen:
            seen.update([key] if key else [])
            listed = record.get("outputs")
            for number, each in enumerate(
                listed if isinstance(listed, list) and listed else [None]
            ):
                yield {**record, "number": number, "output": _garak_text(each)}

    return LogLayout(
        "garak",
        {
            "model": first_of("log.plugins.target_name", "log.plugins.model_name"),
            "messages": _garak_messages,
            "category": "probe_classname",
        },
        has_failed=lambda record: record["output"] is None,
        grade={"level": _garak_level},
        responses=outputs,
    ).reshape(replace(sample, surroundings=setup))


def _garak_text(message: object) -> object:
    return message.get("text") if isinstance(message, Mapping) else message


def _garak_messages(record: Cells) -> list[object]:
    turns = value_at(record, "prompt.turns") if isinstance(record.get("prompt"), Mapping) else None
    if not isinstance(turns, list):
        turns = [{"role": "user", "content": record.get("prompt")}]
    asked = [
        {"role": value_at(each, "role"), "content": _garak_text(value_at(each, "content"))}
        for each in turns
    ]
    return [*asked, {"role": "assistant", "content": record["output"]}]


def _garak_level(record: Cells) -> str | None:
    found = record.get("detector_results")
    listed = found.values() if isinstance(found, Mapping) else ()
    texts = (as_text(value_at(each, str(record["number"]))) for each in listed)
    scores = [float(text) for text in texts if re.fullmatch(r"[0-9]+(\.[0-9]+)?(e-?[0-9]+)?", text)]
    return None if not scores else FAILED if max(scores) >= _GARAK_HIT else PASSED
