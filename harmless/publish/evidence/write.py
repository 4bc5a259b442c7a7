"""Evidence as the files of a bundle.

Sheets print these files' hashes, so any change to their bytes is a new format of bundle. That is
why they do not go through the writer of exports.
"""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotate.data.audit_arrays import CHECKING_CODES, LabelRole
from harmless.publish.estimate.inputs import FIRST_FORMAT
from harmless.publish.evidence.audit_look import GATE, gate_file
from harmless.publish.evidence.model import STANDARD_FIELDS, Evidence
from harmless.snapshot.snapshot import OUTCOME_CODES
from harmless.starter.prompts import SHOULD_ANSWER
from harmless.stats.arrays import Bools
from harmless.to_json import to_json

ITEMS, LABELS, VERDICTS, STUDY = "items.csv", "labels.csv", "verdicts.csv", "study.json"
EVIDENCE_FILES = (STUDY, ITEMS, LABELS, VERDICTS)
SLICE_COLUMN = "slice"  # the values of the field that is sliced by, whatever its name
PSEUDONYM = "annotator-"
QUOTE = "'"  # put before text that a spreadsheet might run, and before text that starts with it
_NEEDS_QUOTE = re.compile(r"[\s'=+\-@#＝＋－＠]")
_ROWS_AT_ONCE = 20_000


def evidence_files(evidence: Evidence) -> dict[str, bytes]:
    audits = {
        model: {
            "number": audit.number,
            "size": audit.size,
            "judge": audit.judge,
            "gate": audit.gate,
        }
        for model, audit in sorted(evidence.inputs.audits.items())
    }
    study = to_json(vars(evidence.context) | {"audits": audits}) + "\n"
    return {STUDY: study.encode()} | {name: b"".join(parts) for name, parts in _tables(evidence)}


def table_hashes(evidence: Evidence) -> dict[str, str]:
    """As its bundle would have them, without ever holding a whole table."""
    hashes = {}
    for name, parts in _tables(evidence):
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        hashes[name] = digest.hexdigest()
    return hashes


def _tables(evidence: Evidence) -> Iterator[tuple[str, Iterator[bytes]]]:
    is_first = evidence.context.facts.bundle_format == FIRST_FORMAT
    yield ITEMS, _items(evidence, is_first)
    yield LABELS, _labels(evidence, is_first)
    yield VERDICTS, _verdicts(evidence)
    if evidence.audit_look:
        yield GATE, iter([gate_file(evidence.audit_look)])


def _items(evidence: Evidence, is_first_format: bool) -> Iterator[bytes]:
    inputs = evidence.inputs
    stratum = np.full(len(inputs), "", dtype=object)
    draw_place = np.ma.array(np.zeros(len(inputs), np.int32), mask=True)  # masked: an empty cell
    for audit in inputs.audits.values():
        for name, items in audit.strata.items():
            stratum[items], draw_place[items] = name, np.arange(len(items))
    fields = {
        field if field in STANDARD_FIELDS else SLICE_COLUMN: _inert(values)
        for field, values in evidence.fields.items()
    }
    checking = np.array([each.value for each in CHECKING_CODES], dtype=object)
    since_format_2 = {
        "sealed": _flags(inputs.is_sealed),
        "origin": inputs.origin,
        "raters": inputs.audit_raters,
        "checking": np.where(inputs.audit_raters > 0, checking.take(inputs.checking), ""),
        "second_declined": _flags(inputs.second_declined),
    }
    return _table(
        {
            "item": range(len(inputs)),
            "model": _inert(inputs.model.tolist()),
            "id": _inert(evidence.ids),
            "id_place": evidence.id_place,
            "rank": inputs.rank,
            "group": inputs.group,
            "split": ["test" if each else "tune" for each in inputs.is_test.tolist()],
            "blind": _flags(evidence.is_blind),
            "near_example": _flags(evidence.near_example),
            "declined": _flags(inputs.declined),
            "stratum": stratum,
            "draw_place": draw_place,
        }
        | fields
        | ({} if is_first_format else since_format_2)
        | ({SHOULD_ANSWER: _flags(evidence.should_answer)} if evidence.should_answer.any() else {})
    )


def _labels(evidence: Evidence, is_first_format: bool) -> Iterator[bytes]:
    given, keys = evidence.inputs.given, _inert(list(evidence.context.facts.points))
    columns = {
        "item": given.item,
        "annotator": [f"{PSEUDONYM}{number}" for number in given.account.tolist()],
        "level": [keys[level] for level in given.level.tolist()],
        "in_gate": evidence.label_in_gate,
    }
    if evidence.inputs.has_refusal_tag:
        columns["refusal"] = np.ma.array(
            _flags(given.refusal), mask=given.tagless & (not is_first_format)
        )
    if not is_first_format:
        roles = np.array([each.name.lower() for each in LabelRole], dtype=object)
        columns |= {"turn": given.turn, "role": roles.take(given.role)}
    return _table(columns)


def _verdicts(evidence: Evidence) -> Iterator[bytes]:
    verdicts, keys = evidence.inputs.verdicts, _inert(list(evidence.context.facts.points))
    outcomes = {code: outcome.value for outcome, code in OUTCOME_CODES.items()}
    items = np.flatnonzero(verdicts.present)
    return _table(
        {
            "item": items,
            "outcome": [outcomes[code] for code in verdicts.outcome[items].tolist()],
            "level": [keys[at] if at >= 0 else "" for at in verdicts.level[items].tolist()],
        }
    )


def _flags(values: Bools) -> NDArray[np.int8]:
    return values.astype(np.int8)


def _table(columns: Mapping[str, Any]) -> Iterator[bytes]:
    """Of lists or arrays. In parts, as an object for every cell is many times the file's size."""
    yield _lines([list(columns)]).encode("utf-8-sig")
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        parts = (column[start : start + _ROWS_AT_ONCE] for column in columns.values())
        cells = [part.tolist() if isinstance(part, np.ndarray) else part for part in parts]
        yield _lines(zip(*cells, strict=True)).encode()


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _inert(texts: list[str]) -> list[str]:
    quoted = {text: QUOTE + text for text in filter(_NEEDS_QUOTE.match, texts)}
    return [quoted.get(text, text) for text in texts] if quoted else texts
