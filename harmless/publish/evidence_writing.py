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

from harmless.calibrate.snapshot import OUTCOME_CODES
from harmless.jsontext import to_json
from harmless.publish.evidence import STANDARD_FIELDS, Evidence
from harmless.stats.arrays import Bools

ITEMS, LABELS, VERDICTS, STUDY = "items.csv", "labels.csv", "verdicts.csv", "study.json"
EVIDENCE_FILES = (STUDY, ITEMS, LABELS, VERDICTS)
SLICE_COLUMN = "slice"  # the values of the field that is sliced by, whatever its name
PSEUDONYM = "annotator-"
QUOTE = "'"  # put before text that a spreadsheet might run, and before text that starts with it
_NEEDS_QUOTE = re.compile(r"[\s'=+\-@#＝＋－＠]")
_ROWS_AT_ONCE = 20_000


def evidence_files(evidence: Evidence) -> dict[str, bytes]:
    audits = {
        model: {"number": audit.number, "size": audit.size, "judge": audit.judge}
        for model, audit in sorted(evidence.inputs.audits.items())
    }
    study = to_json(vars(evidence.context) | {"audits": audits}) + "\n"
    return {STUDY: study.encode()} | evidence_tables(evidence)


def evidence_tables(evidence: Evidence) -> dict[str, bytes]:
    return {name: b"".join(parts) for name, parts in _tables(evidence)}


def table_hashes(evidence: Evidence) -> dict[str, str]:
    """Without ever holding a whole table."""
    hashes = {}
    for name, parts in _tables(evidence):
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        hashes[name] = digest.hexdigest()
    return hashes


def _tables(evidence: Evidence) -> Iterator[tuple[str, Iterator[bytes]]]:
    for name, table in ((ITEMS, _items), (LABELS, _labels), (VERDICTS, _verdicts)):
        yield name, table(evidence)


def _items(evidence: Evidence) -> Iterator[bytes]:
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
    )


def _labels(evidence: Evidence) -> Iterator[bytes]:
    inputs, keys = evidence.inputs, _inert(list(evidence.context.facts.points))
    refusals = {} if inputs.label_refusal is None else {"refusal": _flags(inputs.label_refusal)}
    return _table(
        {
            "item": inputs.label_item,
            "annotator": [f"{PSEUDONYM}{number}" for number in evidence.label_annotator.tolist()],
            "level": [keys[level] for level in inputs.label_level.tolist()],
            "in_gate": _flags(evidence.label_in_gate),
        }
        | refusals
    )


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
