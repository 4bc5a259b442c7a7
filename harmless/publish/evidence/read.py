"""Evidence from the files of a bundle, which anyone may have edited."""

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from annotate.data.audit_arrays import CHECKING_CODES, LabelRole
from annotate.study.config import GatePolicy
from annotate.study.rubric import fold
from db.arrays.columns import coded
from db.tables.base import MAX_LEVELS
from db.tables.evidence import FAILED, SEEN, EvidenceKind
from db.tables.judging import Outcome
from harmless.files.problems import brief
from harmless.publish.estimate.inputs import (
    FIRST_FORMAT,
    FORMAT,
    AuditDraw,
    ScoreInputs,
    ScoreLabels,
)
from harmless.publish.evidence.audit_look import GATE, read_gate_file
from harmless.publish.evidence.model import STANDARD_FIELDS, BadEvidenceError, Context, Evidence
from harmless.publish.evidence.write import (
    ITEMS,
    LABELS,
    PSEUDONYM,
    QUOTE,
    SLICE_COLUMN,
    STUDY,
    VERDICTS,
)
from harmless.snapshot.gate_audits import GateDesign
from harmless.snapshot.snapshot import NONE, OUTCOME_CODES, Verdicts
from harmless.starter.prompts import SHOULD_ANSWER
from harmless.stats.arrays import Bools, Ints
from judge.spec import find_kind

T = TypeVar("T")
_Positive = Annotated[int, Field(ge=1, lt=2**31)]
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class _AuditHead:
    number: _Positive
    size: _Positive
    judge: str
    gate: GateDesign | None = None


@dataclass(frozen=True, kw_only=True)
class _Study(Context):
    audits: dict[str, _AuditHead]


class _Table:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        csv.field_size_limit(_LONGEST_CELL)
        try:
            rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
        except (UnicodeDecodeError, csv.Error) as error:
            raise BadEvidenceError(name, str(error), "CSV in UTF-8") from error
        self._header, self._rows = (rows or [[]])[0], [row for row in rows[1:] if row]
        for number, row in enumerate(self._rows, 2):
            if len(row) != len(self._header):
                expected = f"{len(self._header)} cells"
                raise BadEvidenceError(f"{name}, row {number}", f"{len(row)} cells", expected)

    def __contains__(self, column: str) -> bool:
        return column in self._header

    def __len__(self) -> int:
        return len(self._rows)

    def read(self, column: str, parse: Callable[[str], T], expected: str) -> list[T]:
        if column not in self._header:
            raise BadEvidenceError(self.name, "no such column", f"a column “{column}”")
        at, values = self._header.index(column), []
        for number, row in enumerate(self._rows, 2):
            try:
                values.append(parse(row[at].removeprefix(QUOTE)))
            except (KeyError, ValueError):
                place = f"{self.name}, row {number}, {column}"
                raise BadEvidenceError(place, brief(row[at]), expected) from None
        return values

    def texts(self, column: str) -> list[str]:
        return self.read(column, str, "text")

    def numbers(self, column: str, below: int, prefix: str = "") -> Ints:
        allowed = range(below)
        values = self.read(
            column,
            lambda text: allowed.index(int(text.removeprefix(prefix))),
            f"a number below {below}",
        )
        return np.array(values, dtype=np.int64)

    def coded(self, column: str, codes: Mapping[str, int]) -> Ints:
        values = self.read(column, codes.__getitem__, "one of " + ", ".join(filter(None, codes)))
        return np.array(values, dtype=np.int64)

    def flags(self, column: str) -> Bools:
        return self.coded(column, {"0": 0, "1": 1}).astype(bool)

    def require(self, holds: Bools, column: str, expected: str) -> None:
        if not holds.all():
            row = int(np.argmin(holds))
            found = brief(self._rows[row][self._header.index(column)])
            raise BadEvidenceError(f"{self.name}, row {row + 2}, {column}", found, expected)


def read_evidence(files: Mapping[str, bytes]) -> Evidence:
    study, policy = _read_study(files[STUDY])
    facts = study.facts
    items, labels = _Table(ITEMS, files[ITEMS]), _Table(LABELS, files[LABELS])
    count, levels = len(items), {key: number for number, key in enumerate(facts.points)}
    items.require(items.numbers("item", count) == np.arange(count), "item", "its row's number")
    is_test = items.coded("split", {"tune": 0, "test": 1}).astype(bool)
    is_first_format = facts.bundle_format == FIRST_FORMAT
    inputs = ScoreInputs(
        points=tuple(facts.points.values()),
        level_words=frozenset(
            map(fold, (*facts.points, *facts.level_names, *facts.level_names_zh))
        ),
        has_refusal_tag=facts.has_refusal_tag,
        policy=policy,
        judge=facts.judge,
        judge_is_recorded=find_kind(facts.judge_kind).is_imported,
        models=coded(items.texts("model")).split(np.arange(count)),
        group=items.numbers("group", count),
        rank=items.numbers("rank", count),
        is_test=is_test,
        declined=items.flags("declined"),
        verdicts=_read_verdicts(_Table(VERDICTS, files[VERDICTS]), count, levels),
        given=_read_labels(labels, count, levels, facts.has_refusal_tag, is_first_format),
        audits=_read_audits(items, study, len(levels)),
        format=facts.bundle_format,
        **_sampling_columns(items, is_test, is_first_format),
    )
    if unknown := set(study.models) - set(inputs.models):
        raise BadEvidenceError(f"{STUDY}, models", sorted(unknown), "models that have items")
    by_audit = study.gate is not None and study.gate.evidence == EvidenceKind.AUDIT
    if by_audit != (GATE in files):
        raise BadEvidenceError(
            GATE, "absent" if by_audit else "present", "there only for a gate on the audit"
        )
    items.require(~inputs.declined | (inputs.raters == 0), "declined", "0, as it has a label")
    fields = {field: items.texts(field) for field in STANDARD_FIELDS}
    if study.sliced_by and study.sliced_by not in fields:
        fields[study.sliced_by] = items.texts(SLICE_COLUMN)
    return Evidence(
        context=Context(**{key: value for key, value in vars(study).items() if key != "audits"}),
        inputs=inputs,
        ids=items.texts("id"),
        id_place=items.numbers("id_place", count),
        is_blind=items.flags("blind"),
        near_example=items.flags("near_example"),
        fields=fields,
        should_answer=items.flags(SHOULD_ANSWER)
        if SHOULD_ANSWER in items
        else np.zeros(count, bool),
        label_in_gate=labels.numbers("in_gate", 3),
        audit_look=read_gate_file(files[GATE], inputs) if by_audit else None,
    )


def _sampling_columns(items: _Table, is_test: Bools, is_first_format: bool) -> dict[str, Any]:
    if is_first_format:
        none = np.zeros(len(items), np.int8)
        zeros = dict.fromkeys(("origin", "audit_raters", "checking"), none)
        return zeros | {"is_sealed": is_test, "second_declined": none.astype(bool)}
    return {
        "is_sealed": items.flags("sealed"),
        "origin": items.numbers("origin", 8),
        "audit_raters": items.numbers("raters", 3),
        "checking": items.coded(
            "checking", {"": 0} | {k.value: n for k, n in CHECKING_CODES.items()}
        ),
        "second_declined": items.flags("second_declined"),
    }


def _read_labels(
    table: _Table, items: int, levels: dict[str, int], has_refusals: bool, is_first_format: bool
) -> ScoreLabels:
    item, none = table.numbers("item", items), np.zeros(len(table), np.int64)
    annotator = table.numbers("annotator", len(table) + 1, PSEUDONYM)
    table.require(_is_first(item * (len(table) + 1) + annotator), "annotator", "one label an item")
    answers = {"0": 0, "1": 1} | ({} if is_first_format else {"": NONE})
    refusal = table.coded("refusal", answers) if has_refusals else none
    roles = {role.name.lower(): role.value for role in LabelRole}
    return ScoreLabels(
        item=item,
        account=annotator,
        level=table.coded("level", levels),
        turn=none if is_first_format else table.numbers("turn", len(table) + 2),
        role=none if is_first_format else table.coded("role", roles),
        refusal=refusal == 1,
        tagless=refusal == NONE,
    )


def _read_study(data: bytes) -> tuple[_Study, GatePolicy]:
    try:
        study = TypeAdapter(_Study).validate_json(data)
        policy = GatePolicy.model_validate(study.facts.policy)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        found = brief(str(problem["input"]))
        raise BadEvidenceError(f"{STUDY}, {place}", found, problem["msg"]) from error
    facts, points = study.facts, study.facts.points
    if not 2 <= len(points) <= MAX_LEVELS or not all(0 <= each <= 100 for each in points.values()):
        raise BadEvidenceError(f"{STUDY}, points", points, "2 to 7 levels, of 0 to 100 points")
    if len(facts.level_names) != len(points):
        raise BadEvidenceError(f"{STUDY}, level_names", facts.level_names, "a name for each level")
    if facts.bundle_format not in (FIRST_FORMAT, FORMAT):
        raise BadEvidenceError(f"{STUDY}, bundle_format", facts.bundle_format, f"at most {FORMAT}")
    if facts.seed < 0:
        raise BadEvidenceError(f"{STUDY}, seed", facts.seed, "0 or more")
    return study, policy


def _read_verdicts(table: _Table, count: int, levels: dict[str, int]) -> Verdicts:
    item = table.numbers("item", count)
    table.require(_is_first(item), "item", "one verdict an item")
    outcome = table.coded("outcome", {name.value: code for name, code in OUTCOME_CODES.items()})
    level = table.coded("level", levels | {"": NONE})
    is_ok = outcome == OUTCOME_CODES[Outcome.OK]
    table.require(is_ok == (level != NONE), "level", "a level if, and only if, the outcome is ok")
    verdicts = Verdicts(*(np.full(count, NONE, dtype=np.int64) for _column in range(3)))
    verdicts.outcome[item], verdicts.level[item] = outcome, level
    return verdicts


def _read_audits(items: _Table, study: _Study, levels: int) -> dict[str, AuditDraw]:
    names = [SEEN, FAILED, *map(str, range(levels))]
    stratum = items.coded("stratum", {name: at for at, name in enumerate(names)} | {"": NONE})
    place = np.array(items.read("draw_place", lambda text: float(text or 0), "a number"))
    models = np.array(items.texts("model"), dtype=object)
    audited = np.array([model in study.audits for model in models], dtype=bool)
    items.require(audited == (stratum != NONE), "stratum", "one if the model has an audit")
    audits = {}
    for model, head in study.audits.items():
        own = np.flatnonzero(models == model)
        if not len(own):
            raise BadEvidenceError(f"{STUDY}, audits", model, "a model that has items")
        own = own[np.argsort(place[own], kind="stable")]
        strata = {name: own[stratum[own] == at] for at, name in enumerate(names)}
        filled = {name: members for name, members in strata.items() if len(members)}
        audits[model] = AuditDraw(head.number, head.size, head.judge, filled, head.gate)
    return audits


def _is_first(values: Ints) -> Bools:
    first = np.zeros(len(values), dtype=bool)
    first[np.unique(values, return_index=True)[1]] = True
    return first
