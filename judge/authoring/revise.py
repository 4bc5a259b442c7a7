"""Drafts of a chat judge, saving one as the next version, and what differs between versions."""

import difflib
import json
from dataclasses import replace
from operator import attrgetter
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from annotate.review.rulings import checked_text
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.judging import JudgeVersion
from db.tables.tuning import VersionNote
from judge.authoring.create import Added, add_chat_judge
from judge.kinds.chat import ChatOptions, ChatSpec
from judge.runs.runs import Run, RunOptions, check_runnable, start_run
from judge.versions import Judge, judge_titles

_PROBED = ("address", "model", "endpoint", "temperature", "max_tokens", "extra")


def options_to_revise(judge: Judge) -> ChatOptions:
    """What would add this chat judge again."""
    if not isinstance(judge.spec, ChatSpec):
        raise UserError(
            _("{title} has no prompt to change. Choose a chat judge.", title=judge.title)
        )
    return ChatOptions(**judge.spec.options())


def with_settings(
    options: ChatOptions, max_tokens: int | None, extra: dict[str, Any] | None
) -> ChatOptions:
    """The options with this token limit and these extra settings. None keeps what they have."""
    return replace(
        options,
        max_tokens=options.max_tokens if max_tokens is None else max_tokens,
        extra=options.extra if extra is None else extra,
    )


def draft_of(study: Study, parent: Judge, options: ChatOptions) -> Judge:
    """The version that `options` would make, stored nowhere. It keeps its parent's id."""
    spec = ChatSpec.create(study, **vars(options))
    settings, probed = None, attrgetter(*_PROBED)
    if parent.settings and probed(spec) == probed(parent.spec):
        # The measure of the old prompt would understate what the new one can cost.
        settings = {key: value for key, value in parent.settings.items() if key != "measured"}
    return replace(
        parent,
        spec=spec,
        rubric_version=study.rubric_version,
        settings=settings,
        served_model=parent.served_model if settings else None,
    )


def save_version(
    study: Study,
    parent: Judge,
    options: ChatOptions,
    note: str = "",
    *,
    name: str | None = None,
    tuned: bool = False,
) -> Added:
    note, earlier = checked_text(note), version_notes(study).get(parent.id)
    added = add_chat_judge(study, name or parent.name, options)
    if added.is_new:
        tuned = tuned or bool(earlier and earlier.tuned)
        with study.db.write() as session:
            session.add(
                VersionNote(judge_id=added.judge.id, parent_id=parent.id, note=note, tuned=tuned)
            )
    return added


def start_successor(
    study: Study,
    judge: Judge,
    model: str,
    endpoint: str | None = None,
    name: str | None = None,
    max_cost: float | None = None,
    *,
    max_tokens: int | None = None,
    extra: dict[str, Any] | None = None,
    queued: bool = False,
) -> tuple[Judge, Run]:
    """Copy a judge to another model, and begin its run on the labelled items. Safe to repeat.

    Test items are among them, so that the gate is ready. Their verdicts stay sealed.
    """
    before = options_to_revise(judge)
    options = replace(before, model=model.strip(), endpoint=endpoint or before.endpoint)
    if options == before:
        raise UserError(_("{title} already uses that model. Name another.", title=judge.title))
    options = with_settings(options, max_tokens, extra)
    run = RunOptions(labelled=True, max_cost=max_cost)
    check_runnable(study, draft_of(study, judge, options), run)
    name = name or successor_name(judge, model)
    new = save_version(study, judge, options, f"{judge.title} → {options.model}", name=name).judge
    return new, start_run(study, new, run, queued=queued)


def successor_name(judge: Judge, model: str) -> str:
    return f"{judge.name}-on-{model.strip()}".replace("@", "-")


def version_notes(study: Study) -> dict[int, VersionNote]:
    """By the version's id."""
    query = select(VersionNote).join(JudgeVersion, col(JudgeVersion.id) == VersionNote.judge_id)
    with study.db.read() as session:
        rows = session.scalars(query.where(col(JudgeVersion.study_id) == study.id))
        return {row.judge_id: row for row in rows}


def parent_title(study: Study, judge: Judge) -> str | None:
    """The version that this one was made from, else the one before it."""
    if note := version_notes(study).get(judge.id):
        return judge_titles(study)[note.parent_id]
    return f"{judge.name}@{judge.version - 1}" if judge.version > 1 else None


def diff_versions(study: Study, first: Judge, second: Judge) -> str:
    """A unified diff of the settings, the examples and the prompt. Empty if they are the same."""
    return diff_texts(_described(study, first), _described(study, second))


def diff_texts(first: str, second: str) -> str:
    lines = difflib.unified_diff(first.split("\n"), second.split("\n"), lineterm="", n=1)
    return "\n".join(list(lines)[2:])


def _described(study: Study, judge: Judge) -> str:
    facts = {"kind": judge.kind, "rubric version": judge.rubric_version} | judge.spec.facts()
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()]
    lines += [
        f"example {each.item_id}: {study.rubric.level_keys[each.level]} "
        + json.dumps([*each.tags, each.reason], ensure_ascii=False)
        for each in judge.spec.examples
    ]
    return "\n".join([*lines, "", judge.spec.prompt])
