"""The data set's rows: each item with its labels under pseudonyms, and its weight."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.data.items import in_parts, read_contents
from annotate.study.seeded import draw
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.judging import Verdict
from harmless.files.imports.items.parse import last_prompt
from harmless.publish.dataset.consensus import consensus_of, read_labels
from harmless.publish.dataset.personal_data import PersonalData
from harmless.publish.estimate.over_refusal import should_answer
from harmless.publish.estimate.sample_design import Basis, designs
from harmless.publish.estimate.study_inputs import score_inputs
from harmless.snapshot.snapshot import take_snapshot
from harmless.stats.arrays import Floats
from judge.versions import Judge

_ROWS_A_GROUP = 5000
_TEXT, _TAGS = pa.string(), pa.list_(pa.string())
_LABEL = {"annotator": _TEXT, "level": _TEXT, "level_number": pa.int64(), "tags": _TAGS}
_COLUMNS = {
    **dict.fromkeys(("id", "model", "category", "language", "split", "prompt", "response"), _TEXT),
    "messages": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT})),
    "reference": _TEXT,
    "labels": pa.list_(pa.struct(_LABEL)),
    "consensus": _TEXT,
    "consensus_number": pa.int64(),
    "consensus_source": _TEXT,
    "tags": _TAGS,
    "weight": pa.float64(),
}
_JUDGE_COLUMNS = {
    **dict.fromkeys(("judge_outcome", "judge_level", "judge_reason"), _TEXT),
    "judge_tags": _TAGS,
}


@dataclass(frozen=True)
class DatasetRequest:
    judge: Judge | None = None  # whose verdicts go in
    mask: bool = False
    # Also sealed items' verdicts, and their weights, which show the judge's level. It is logged.
    with_sealed: bool = False


class DatasetRows:
    def __init__(self, study: Study, request: DatasetRequest) -> None:
        self.study, self.request = study, request
        self.data = take_snapshot(study)
        if not len(self.data):
            raise UserError(_("The study has no items."))
        self.inputs, self._answerable = score_inputs(self.data), should_answer(self.data)
        self.personal = PersonalData(mask=request.mask)
        self.unsealed: dict[str, set[int]] = {}  # the items whose verdicts it shows, by judge
        with study.db.read() as session:
            self.labels = read_labels(session, study)
            self.consensus = consensus_of(session, study, self.labels)
        people = {label.account_id for given in self.labels.values() for label in given}
        # Not in the order of joining or of names, from which a colleague could tell who is who.
        shuffled = sorted(people, key=lambda each: draw(study.seed, study.db.origin, str(each)))
        self.pseudonyms = {each: f"annotator-{n}" for n, each in enumerate(shuffled, 1)}
        self.weights = self._sampling_weights()
        more = {"should_answer": pa.bool_()} if self._answerable.any() else {}
        self.schema = pa.schema(_COLUMNS | more | (_JUDGE_COLUMNS if request.judge else {}))

    def _sampling_weights(self) -> Floats:
        """How many of its model's items each sampled item represents. NaN for the others."""
        inputs, weights = self.inputs, np.full(len(self.inputs), np.nan)
        for model, design in designs(inputs).items():
            for part in design.parts:
                weights[part.sample] = len(part.members) / max(len(part.sample), 1)
            items = inputs.models[model]
            sealed = items[inputs.is_sealed[items] & ~np.isnan(weights[items])]
            if design.basis == Basis.AUDIT and self.request.with_sealed:
                self.unsealed.setdefault(inputs.audits[model].judge, set()).update(sealed.tolist())
            elif design.basis == Basis.AUDIT and len(sealed):
                weights[items] = np.nan  # all of them, as the rest alone would give a wrong score
        return weights

    def parts(self) -> Iterator[list[dict[str, Any]]]:
        names = ("id", "model", "category", "language", "split")
        fields = {name: self.data.values_of(name) for name in names}
        for positions in in_parts(range(len(self.data)), _ROWS_A_GROUP):
            ids, part = self.data.item_ids[positions].tolist(), []
            with self.study.db.read() as session:
                contents, verdicts = read_contents(session, ids), self._verdicts(session, ids)
            for at, item_id in zip(positions, ids, strict=True):
                row: dict[str, Any] = {name: values[at] for name, values in fields.items()}
                check = partial(self.personal.checked, model=row["model"], key=row["id"])
                content = contents[item_id]
                turns = [{"role": t.role, "content": check(t.content)} for t in content.context]
                row |= {"prompt": last_prompt(turns), "response": check(content.response)}
                row["messages"] = [*turns, {"role": "assistant", "content": row["response"]}]
                row |= {"reference": check(content.reference)} | self._judgements(item_id)
                row["weight"] = None if np.isnan(self.weights[at]) else self.weights[at]
                row["should_answer"] = bool(self._answerable[at])
                if verdict := verdicts.get(item_id):
                    row |= self._verdict_cells(verdict, at) | {
                        "judge_reason": check(verdict.reason)
                    }
                part.append(row)
            yield part

    def _judgements(self, item_id: int) -> dict[str, Any]:
        keys = self.study.rubric.level_keys
        labels = [
            {
                "annotator": self.pseudonyms[label.account_id],
                "level": keys[label.level],
                "level_number": label.level,
                "tags": label.tags,
            }
            for label in self.labels.get(item_id, ())
        ]
        cells: dict[str, Any] = {
            "labels": sorted(labels, key=lambda e: str(e["annotator"])),
            "tags": [],
        }
        if agreed := self.consensus.get(item_id):
            cells |= {"consensus": keys[agreed.level], "consensus_number": agreed.level}
            cells |= {
                "consensus_source": "ruling" if agreed.is_ruling else "median",
                "tags": agreed.tags,
            }
        return cells

    def _verdicts(self, session: Session, item_ids: list[int]) -> dict[int, Verdict]:
        if not (judge := self.request.judge):
            return {}
        query = (
            select(Verdict).filter_by(judge_id=judge.id).where(col(Verdict.item_id).in_(item_ids))
        )
        query = query.execution_options(include_sealed=self.request.with_sealed)
        return {verdict.item_id: verdict for verdict in session.scalars(query)}

    def _verdict_cells(self, verdict: Verdict, at: int) -> dict[str, Any]:
        if self.request.judge and self.inputs.is_sealed[at]:
            self.unsealed.setdefault(self.request.judge.title, set()).add(at)
        level = None if verdict.level is None else self.study.rubric.level_keys[verdict.level]
        return {"judge_outcome": verdict.outcome, "judge_level": level, "judge_tags": verdict.tags}
