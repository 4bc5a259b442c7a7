"""The file of an exported judge. Later versions must read it, so a new field needs a default."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annotate.study.rubric import Rubric
from db.errors import UserError
from db.i18n import _
from harmless.files.formats.source import Source
from harmless.files.problems import brief
from judge.client.check import PROBE
from judge.client.endpoints import Endpoint, checked_endpoint
from judge.client.prices import Price
from judge.client.settings import check_sampling
from judge.client.tokens import LIMIT_NAMES
from judge.kinds.jury import JurySpec
from judge.kinds.model_judge import Requests
from judge.spec import JudgeSpec, read_spec
from judge.versions import Judge

FORMAT = "harmless-judge"
FORMAT_VERSION = 1
_MOST_JUDGES = 100


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class FilePrice(_Part):
    """In US dollars for a million tokens."""

    input: float = Field(ge=0)
    cached: float = Field(ge=0)
    output: float = Field(ge=0)


class FileJudge(_Part):
    id: int  # by which another judge of the file names it
    name: str
    version: int
    kind: str
    created_at: datetime
    served_model: str | None = None
    spec: dict[str, Any]
    settings: dict[str, Any] | None = None
    is_probed: bool = True  # else `settings` are only those to try first
    price: FilePrice | None = None


class GateRecord(_Part):
    """What the gate said when the judge was exported."""

    outcome: Literal["validated", "failed", "insufficient", "not_run"]
    look: int | None = None
    evidence: str | None = None
    checks: list[dict[str, Any]] = []
    estimates: dict[str, float | None] = {}


class JudgeFile(_Part):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    harmless_version: str
    exported_at: datetime
    study: str
    gate: GateRecord
    # The exported judge, then those on which it relies.
    judges: list[FileJudge] = Field(min_length=1, max_length=_MOST_JUDGES)
    endpoints: list[Endpoint]
    rubric: Rubric

    @property
    def title(self) -> str:
        return f"{self.judges[0].name}@{self.judges[0].version}"

    def gate_warnings(self) -> list[str]:
        if self.gate.outcome == "validated":
            return []
        return [
            _(
                "{title} had not passed the gate when it was exported, so nothing shows that it "
                "agrees with people.",
                title=self.title,
            )
        ]


@dataclass(frozen=True)
class PortableModel:
    """A judge of the file that calls a model."""

    requests: Requests
    price: Price | None


@dataclass(frozen=True)
class PortableJudge:
    """A file whose parts have been checked to fit together."""

    file: JudgeFile
    spec: JudgeSpec
    models: dict[int, PortableModel]  # by id
    endpoints: dict[str, Endpoint]  # as the file has them: see `hosts.py` before calling one

    @property
    def is_priced(self) -> bool:
        return all(model.price for model in self.models.values())


def read_judge_file(path: str | Path) -> PortableJudge:
    source = Source.from_path(path)
    with source.open() as stream:
        try:
            found = json.load(stream)
        except (ValueError, RecursionError):
            found = None
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise UserError(
            _(
                "{file} is not a judge file, or is incomplete. Make one with "
                "`harmless judge export NAME --out judge.json`.",
                file=source.name,
            )
        )
    if found.get("format_version") != FORMAT_VERSION:
        raise UserError(
            _("{file} is in a format of a later Harmless. Upgrade it.", file=source.name)
        )
    try:
        return _assembled(JudgeFile.model_validate(found))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except UserError as error:
        cause = str(error)
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        cause = repr(error)
    raise UserError(
        _(
            "{file} is damaged or was edited ({cause}). Export the judge again.",
            file=source.name,
            cause=brief(cause, 200).rstrip("."),
        )
    )


def _assembled(file: JudgeFile) -> PortableJudge:
    endpoints = {each.name: _without_variables(each) for each in file.endpoints}
    first = file.judges[0]
    spec = read_spec(first.kind, first.spec)
    models = {
        each.id: _model(each, file.rubric)
        for each in (file.judges[1:] if isinstance(spec, JurySpec) else file.judges)
    }
    specs = [model.requests.spec for model in models.values()]
    if lacking := [m.title for each in (spec, *specs) for m in each.members if m.id not in models]:
        raise UserError(_("It lacks the judge {title}.", title=lacking[0]))
    used = {each.endpoint: endpoints[each.endpoint] for each in specs}
    return PortableJudge(file, spec, models, used)


def _without_variables(endpoint: Endpoint) -> Endpoint:
    """No variable that a file names is ever read, so none is kept."""
    return checked_endpoint(replace(endpoint, key_env=None, header_envs={}))


def _model(entry: FileJudge, rubric: Rubric) -> PortableModel:
    spec, settings = read_spec(entry.kind, entry.spec), entry.settings or {}
    frozen = settings if entry.is_probed else None
    judge = Judge(
        entry.id, entry.name, entry.version, 0, spec, entry.served_model, entry.created_at, frozen
    )
    requests = Requests(judge, rubric, settings)
    requests.most_tokens(requests.body(PROBE))  # so that a fault shows now, not in mid-run
    extra = dict(settings["parameters"])
    limits = [extra.pop(name) for name in LIMIT_NAMES if name in extra]
    for limit in limits or [1]:
        check_sampling(extra.pop("temperature", 0), limit, extra, fewest_tokens=1)
    price = Price(spec.model, **entry.price.model_dump()) if entry.price else None
    return PortableModel(requests, price)
