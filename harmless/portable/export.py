"""Exporting a judge: all that decides its verdicts, and what the gate said of it."""

from dataclasses import asdict, replace
from datetime import UTC, datetime

from annotate.review.rulings import rubric_example_items
from annotate.study.studies import Study, rubric_at
from db.errors import UserError
from db.i18n import _
from harmless.calibrate.gate.validate import known_result
from harmless.portable.judge_file import FileJudge, FilePrice, GateRecord, JudgeFile
from harmless.snapshot.snapshot import take_snapshot
from harmless.to_json import to_json
from harmless.version import VERSION
from judge.client.endpoints import Endpoint
from judge.client.prices import find_price
from judge.kinds.jury import JurySpec
from judge.kinds.model_judge import ModelSpec, endpoint_of, requests_of
from judge.versions import Judge, with_members


def export_judge(study: Study, judge: Judge) -> JudgeFile:
    """Gather a judge's file. It calls no model and spends no look."""
    judges = exported_versions(study, judge)
    endpoints = [endpoint_of(study, each) for each in judges if each.spec.calls_model]
    with study.db.read() as session:
        rubric = rubric_at(session, study, judge.rubric_version)
    return JudgeFile(
        harmless_version=VERSION,
        exported_at=datetime.now(UTC).replace(microsecond=0),
        study=study.name,
        gate=_gate_record(study, judge),
        judges=[_entry(study, each) for each in judges],
        endpoints=list({each.name: _for_the_file(each) for each in endpoints}.values()),
        rubric=rubric,
    )


def file_bytes(file: JudgeFile) -> bytes:
    return f"{to_json(file.model_dump(mode='json'))}\n".encode()


def exported_versions(study: Study, judge: Judge) -> list[Judge]:
    """This version and those on which it relies, once each. Raises if one cannot leave."""
    judges = list({each.id: each for each in with_members(study, judge)}.values())
    for each in judges:
        if not isinstance(each.spec, ModelSpec | JurySpec):
            raise UserError(
                _(
                    "{title} calls no model, so it cannot work outside its study. Export a chat "
                    "or decision judge, or a jury of them.",
                    title=each.title,
                )
            )
        if each.rubric_version != judge.rubric_version:
            raise UserError(
                _(
                    "{title} and {other} read different versions of the rubric. Make a new "
                    "version of the judge, then export that.",
                    title=judge.title,
                    other=each.title,
                )
            )
    return judges


def export_warnings(study: Study, judge: Judge) -> list[str]:
    """What to know before the file is shared or used."""
    judges, warnings = exported_versions(study, judge), []
    with study.db.read() as session:
        in_rubric = rubric_example_items(session, study, judge.rubric_version)
    # A prompt keeps an example's text even after its item has gone.
    if in_rubric or any(each.spec.stored().get("texts", {}).get("examples") for each in judges):
        warnings.append(
            _(
                "The file holds the text of items, because the judge or the rubric has them as "
                "examples. Read it before you share it."
            )
        )
    warnings += [
        _(
            "{title} has not run yet, so its settings may change when it first calls its model.",
            title=each.title,
        )
        for each in judges
        if each.spec.calls_model and not each.settings
    ]
    return warnings


def _for_the_file(endpoint: Endpoint) -> Endpoint:
    """A variable's name is how the file says that a key is needed."""
    key_env = endpoint.key_env or (endpoint.saved_key() and "API_KEY")
    return replace(endpoint.described(), key_env=key_env)


def _entry(study: Study, judge: Judge) -> FileJudge:
    spec = judge.spec
    price = find_price(study.db, spec.endpoint, spec.model) if spec.calls_model else None
    return FileJudge(
        id=judge.id,
        name=judge.name,
        version=judge.version,
        kind=judge.kind,
        created_at=judge.created_at,
        served_model=judge.served_model,
        spec=spec.stored(),
        settings=requests_of(study, judge).settings if spec.calls_model else None,
        is_probed=bool(judge.settings) or not spec.calls_model,
        price=FilePrice.model_validate(asdict(price)) if price else None,
    )


def _gate_record(study: Study, judge: Judge) -> GateRecord:
    result = known_result(take_snapshot(study, judge))
    if result is None:
        return GateRecord(outcome="not_run")
    return GateRecord.model_validate(asdict(result) | {"outcome": result.outcome.value})
