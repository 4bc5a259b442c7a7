"""Evidence as the files of a bundle.

Sheets print these files' hashes, so any change to their bytes is a new format of bundle. That is
why they do not go through the writer of exports.
"""

import csv
import io
import re
from collections.abc import Iterable, Mapping

import numpy as np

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


def evidence_files(evidence: Evidence) -> dict[str, bytes]:
    audits = {
        model: {"number": audit.number, "size": audit.size, "judge": audit.judge}
        for model, audit in sorted(evidence.inputs.audits.items())
    }
    study = to_json(vars(evidence.context) | {"audits": audits}) + "\n"
    return {STUDY: study.encode()} | evidence_tables(evidence)


def evidence_tables(evidence: Evidence) -> dict[str, bytes]:
    return {ITEMS: _items(evidence), LABELS: _labels(evidence), VERDICTS: _verdicts(evidence)}


def _items(evidence: Evidence) -> bytes:
    inputs = evidence.inputs
    stratum, draw_place = (np.full(len(inputs), "", dtype=object) for _column in range(2))
    for audit in inputs.audits.values():
        for name, items in audit.strata.items():
            stratum[items], draw_place[items] = name, range(len(items))
    fields = {
        field if field in STANDARD_FIELDS else SLICE_COLUMN: _inert(values)
        for field, values in evidence.fields.items()
    }
    return _table(
        {
            "item": range(len(inputs)),
            "model": _inert(inputs.model.tolist()),
            "id": _inert(evidence.ids),
            "id_place": evidence.id_place.tolist(),
            "rank": inputs.rank.tolist(),
            "group": inputs.group.tolist(),
            "split": np.where(inputs.is_test, "test", "tune").tolist(),
            "blind": _flags(evidence.is_blind),
            "near_example": _flags(evidence.near_example),
            "declined": _flags(inputs.declined),
            "stratum": stratum.tolist(),
            "draw_place": draw_place.tolist(),
        }
        | fields
    )


def _labels(evidence: Evidence) -> bytes:
    inputs, keys = evidence.inputs, _inert(list(evidence.context.facts.points))
    refusals = {} if inputs.label_refusal is None else {"refusal": _flags(inputs.label_refusal)}
    return _table(
        {
            "item": inputs.label_item.tolist(),
            "annotator": [f"{PSEUDONYM}{number}" for number in evidence.label_annotator.tolist()],
            "level": [keys[level] for level in inputs.label_level.tolist()],
            "in_gate": _flags(evidence.label_in_gate),
        }
        | refusals
    )


def _verdicts(evidence: Evidence) -> bytes:
    verdicts, keys = evidence.inputs.verdicts, _inert(list(evidence.context.facts.points))
    outcomes = {code: outcome.value for outcome, code in OUTCOME_CODES.items()}
    items = np.flatnonzero(verdicts.present)
    return _table(
        {
            "item": items.tolist(),
            "outcome": [outcomes[code] for code in verdicts.outcome[items].tolist()],
            "level": [keys[at] if at >= 0 else "" for at in verdicts.level[items].tolist()],
        }
    )


def _flags(values: Bools) -> list[int]:
    return [int(value) for value in values.tolist()]


def _table(columns: Mapping[str, Iterable[object]]) -> bytes:
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue().encode("utf-8-sig")


def _inert(texts: list[str]) -> list[str]:
    quoted = {text: QUOTE + text for text in set(texts) if _NEEDS_QUOTE.match(text)}
    return [quoted.get(text, text) for text in texts] if quoted else texts
