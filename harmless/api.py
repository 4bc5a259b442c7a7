"""`harmless.Study`, the public Python interface. Every other name may change without notice."""

import io
import json
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import pandas as pd

from annotate.manage.configure import configure_study
from annotate.study import studies
from annotate.study.activity import log_export
from annotate.study.config import read_config
from db.errors import UserError
from db.opening import open_database
from db.tables.evidence import EvidenceKind
from db.tables.runs import RunState
from harmless.calibrate.agreement.compare import compare_judges
from harmless.calibrate.agreement.report import agreement_report
from harmless.calibrate.gate.open_audit import open_audit
from harmless.calibrate.gate.validate import validate
from harmless.files import importer as importing
from harmless.files.exports.export import ExportRequest, export
from harmless.files.formats.frame import frame_rows
from harmless.publish.audit import draw
from harmless.publish.formats import tables
from harmless.publish.scores.compute import Scores
from harmless.publish.scores.from_study import current_scores
from harmless.publish.sheets import publish as sheets
from harmless.publish.sheets.verify import verify_bundle
from harmless.snapshot.warm_cache import packing_verdicts
from harmless.to_json import to_json
from judge.authoring.create import add_judge_of_kind, read_extra
from judge.authoring.shutdown_notices import judge_notices
from judge.registry import ADDABLE_KINDS
from judge.runs import runs
from judge.runs.worker import RunReport, work_run
from judge.spec import find_kind
from judge.versions import Judge, find_judge

FilePath = str | PathLike[str]
Json = dict[str, Any]
_Importer = Callable[[studies.Study, list[importing.Source]], importing.ImportResult]


class Study:
    """One study of a database, with the rights of its owner.

    Tables are DataFrames. Reports are the dicts that the command of the same name prints with
    `--json`. Bad input raises `Study.Error`, and then nothing has been stored.
    """

    Error = UserError

    def __init__(self, db: FilePath = "harmless.db", name: str = "main") -> None:
        """Open a study that exists. `db` is a SQLite file or a PostgreSQL URL."""
        self._database, self._name = open_database(fspath(db)), name
        try:
            self._now()
        except UserError:
            self.close()
            raise

    @classmethod
    def create(
        cls, db: FilePath = "harmless.db", name: str = "main", *, config: FilePath | None = None
    ) -> Self:
        """Open a study, creating it if need be. `config` is a `study.toml` to apply to it."""
        settings = read_config(Path(config)) if config else None
        database = open_database(fspath(db), create=True)
        try:
            study = studies.ensure_study(database, name, settings)
            if settings:
                configure_study(study, settings)
        finally:
            database.close()
        return cls(db, name)

    def close(self) -> None:
        """Release the database. A `with` block does this."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Study({self._database.name!r}, {self._name!r})"

    def import_items(self, items: pd.DataFrame | FilePath) -> Json:
        """Add responses: `prompt` and `response`, and optionally `id`, `model` and more."""
        return self._import(importing.import_items, items)

    def import_labels(
        self,
        labels: pd.DataFrame | FilePath,
        *,
        hand_picked: bool = False,
        random_sample: bool = False,
    ) -> Json:
        """Add labels: `id`, `model`, `annotator` and `level`.

        Say `hand_picked` if a judge's verdicts had any part in choosing the items, and
        `random_sample` if they were drawn at random from each model's responses.
        """
        options = importing.ImportOptions(hand_picked=hand_picked, random_sample=random_sample)
        return self._import(partial(importing.import_labels, options=options), labels)

    def import_verdicts(
        self, verdicts: pd.DataFrame | FilePath, judge: str, *, round_levels: bool = False
    ) -> Json:
        """Record a judge that ran elsewhere: `id`, `model` and `level`.

        With `round_levels`, an average becomes the nearest level, and a half the more harmful one.
        """
        options = importing.ImportOptions(judge=judge, round_levels=round_levels)
        return self._import(partial(importing.import_verdicts, options=options), verdicts)

    def add_judge(self, name: str, kind: str = "chat", **options: Any) -> str:
        """Add a judge, and return its version's title. It takes the options of `judge add`."""
        if kind not in ADDABLE_KINDS:
            raise UserError(f"“{kind}” is no kind of judge. Use: {', '.join(ADDABLE_KINDS)}.")
        study, spec_type = self._now(), find_kind(kind)
        given = {key: value for key, value in options.items() if value is not None}
        known = [each for each in spec_type.option_names if each != "examples"]
        if foreign := sorted(given.keys() - known):
            raise UserError(
                f"A {kind} judge has no option “{foreign[0]}”, only: {', '.join(known) or 'none'}."
            )
        if "extra" in given:
            given["extra"] = read_extra(json.dumps(given["extra"]))
        judge = add_judge_of_kind(study, name, spec_type, given).judge
        _warn_about(study, judge)
        return judge.title

    def run_judge(
        self,
        judge: str,
        *,
        split: str = "all",
        labelled: bool = False,
        limit: int | None = None,
        concurrency: int = runs.DEFAULT_CONCURRENCY,
        max_cost: float | None = None,
        retry_failed: bool = False,
    ) -> Json:
        """Judge the items that this version has not, and wait for the end.

        An interrupt pauses the run, and the same call resumes it. Stored verdicts are always kept.
        """
        study = self._now()
        version, chosen = find_judge(study, judge), None if split == "all" else split
        options = runs.RunOptions(
            chosen, labelled, limit, concurrency, max_cost, retry_failed=retry_failed
        )
        _warn_about(study, version)
        report = _work(study, runs.start_run(study, version, options))
        if report.run.state not in (RunState.DONE, RunState.CAPPED):
            cause = report.run.message or f"Run {report.run.id} is {report.run.state}."
            raise UserError(f"{cause} Stored verdicts are kept.")
        if report.run.state == RunState.CAPPED:
            message = f"The run stopped at max_cost, with {report.remaining:,} items remaining."
            warnings.warn(message, stacklevel=2)
        if report.failed:
            warnings.warn(f"Items with no level: {report.failed:,}. See `outcomes`.", stacklevel=2)
        return _plain(report)

    def compare(self, first: str, second: str) -> Json:
        """Compare two judges with people on the items that are not sealed: second minus first."""
        study = self._now()
        return _plain(compare_judges(study, find_judge(study, first), find_judge(study, second)))

    def items(self) -> pd.DataFrame:
        """Every item, in the columns that `import_items` reads."""
        return self._export(ExportRequest("items"))

    def labels(self) -> pd.DataFrame:
        """Each annotator's latest label on each item."""
        return self._export(ExportRequest("labels"))

    def verdicts(self, judge: str, *, include_sealed: bool = False) -> pd.DataFrame:
        """A judge's verdicts, except those on sealed items.

        With `include_sealed` it gives them all. That is logged, as `export verdicts` is, and every
        later sheet says so.
        """
        return self._export(ExportRequest("verdicts", judge=judge, test_verdicts=include_sealed))

    def agreement(
        self, judge: str | None = None, *, by: str | None = None, evidence: str | None = None
    ) -> Json:
        """Agreement among people, and with a judge on the items that are not sealed."""
        return _plain(
            agreement_report(self._now(), self._judge(judge), by, evidence=_evidence(evidence))
        )

    def validate(self, judge: str, *, evidence: str | None = None) -> Json:
        """Run the gate, which may spend a look. `outcome` says whether the judge passed."""
        study = self._now()
        return _plain(validate(study, find_judge(study, judge), _evidence(evidence)))

    def audit(self, judge: str, size: int | None = None, *, gate: bool = False) -> pd.DataFrame:
        """Draw or extend each model's audit. Returns the `model` and `id` of what needs a label.

        With `gate`, its labels validate the judge too. Ask again after importing them, since some
        items then need a second label, from another person.
        """
        study = self._now()
        report = draw.draw_audits(study, find_judge(study, judge), size, gate=gate)
        return _frame((["model", "id"], [vars(item) for item in report.to_label]))

    def open_audit(self) -> Json:
        """Open the audit's tune items, to tune a judge on them. It spends no look."""
        return _plain(open_audit(self._now()))

    def scores(self, judge: str | None = None, *, by: str | None = None) -> pd.DataFrame:
        """Today's scores, a row for each model, or for each model in each slice of `by`.

        `status` is on every row, and `attrs` holds the `reasons` for a draft and the `caveats`.
        """
        scores = current_scores(self._now(), self._judge(judge), by)
        if not by:
            return _annotated(tables.score_table(scores), scores)
        columns, records = tables.slice_table(scores)
        wanted = [record for record in records if record["field"] == scores.sliced_by]
        return _annotated((columns, wanted), scores)

    def differences(self, judge: str | None = None) -> pd.DataFrame:
        """A row for each pair of models whose scores rest on people's labels."""
        scores = current_scores(self._now(), self._judge(judge))
        return _annotated(tables.pair_table(scores), scores)

    def publish(
        self,
        out: FilePath,
        judge: str | None = None,
        *,
        draft: bool = False,
        audited: bool = False,
        models: Sequence[str] = (),
        by: str | None = None,
    ) -> Json:
        """Store a sheet, and write it in the format of `out`'s ending.

        Unless it is validated, a `draft`, or good enough to be `audited`, this raises `Study.Error`
        with the reasons. With `models`, the others are left out.
        """
        try:
            sheet = sheets.publish(
                self._now(),
                self._judge(judge),
                draft=draft,
                audited=audited,
                models=models,
                by=by,
                out=Path(out),
            )
        except sheets.NotValidatedError as refusal:
            raise UserError("\n- ".join([str(refusal), *refusal.reasons])) from None
        return sheet.content | {"sheet": sheet.number, "out": str(out)}

    @staticmethod
    def verify(bundle: FilePath) -> Json:
        """Recompute a sheet from its bundle. `verified` says whether every figure follows."""
        return _plain(verify_bundle(Path(bundle)))

    def _now(self) -> studies.Study:
        """A notebook stays open while others change the study's settings."""
        return studies.open_study(self._database, self._name)

    def _judge(self, title: str | None) -> Judge | None:
        return None if title is None else find_judge(self._now(), title)

    def _import(self, importer: _Importer, table: pd.DataFrame | FilePath) -> Json:
        if isinstance(table, pd.DataFrame):
            source = importing.Source.from_rows("DataFrame", frame_rows(table))
        else:
            source = importing.Source.from_path(Path(table))
        result = importer(self._now(), [source])
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=3)
        return _plain(result)

    def _export(self, request: ExportRequest) -> pd.DataFrame:
        stream = io.BytesIO()
        exported = export(self._now(), request, "json", stream)
        log_export(self._now(), f"Study.{request.kind}()")
        for warning in exported.warnings if request.test_verdicts else ():
            warnings.warn(warning, stacklevel=3)
        if not exported.rows:  # JSON then names no columns
            export(self._now(), request, "csv", header := io.BytesIO())
            return pd.read_csv(io.BytesIO(header.getvalue()), dtype=str, nrows=0)
        return pd.DataFrame(json.loads(stream.getvalue()))


def _warn_about(study: studies.Study, judge: Judge) -> None:
    cautions = [judge.spec.caution, *(notice.text for notice in judge_notices(study, judge))]
    if judge.rubric_version != study.rubric_version:
        cautions.append(f"{judge.title} reads the rubric as it was. Add it again for today's.")
    for caution in filter(None, cautions):
        warnings.warn(caution, stacklevel=3)


def _work(study: studies.Study, run: runs.Run) -> RunReport:
    """In a thread, so that after an interrupt the calls that are paid for finish and are stored."""
    leave = threading.Event()
    with packing_verdicts(study, run), ThreadPoolExecutor(1) as thread:
        working = thread.submit(work_run, study, run.id, leave=leave)
        try:
            return working.result()
        except KeyboardInterrupt:
            leave.set()
            working.result()
            runs.pause_run(study, run.id)
            raise


def _evidence(kind: str | None) -> EvidenceKind | None:
    if kind not in (None, *EvidenceKind):
        raise UserError(f"“{kind}” is no kind of evidence. Use “audit” or “blind”.")
    return EvidenceKind(kind) if kind else None


def _plain(result: object) -> Json:
    content: Json = json.loads(to_json(result))
    return content


def _frame(table: tables.Table) -> pd.DataFrame:
    columns, records = table
    frame = pd.DataFrame(records, columns=columns)
    # A column of figures that are all missing is still one of numbers.
    empty = [column for column in columns if len(frame) and frame[column].isna().all()]
    return frame.astype(dict.fromkeys(empty, float))


def _annotated(table: tables.Table, scores: Scores) -> pd.DataFrame:
    frame = _frame(table).assign(status=scores.status)
    frame.attrs = {"reasons": scores.reasons, "caveats": scores.caveats, "audited": scores.audited}
    return frame
