"""Importing items, labels and verdicts. Every row is checked, then all or nothing is stored."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from annotate.data.warm_cache import pack_new_rows
from annotate.manage.retirement import checked_reason, write_retirements
from annotate.study.names import checked_name
from annotate.study.pending_studies import StudyExistsError, first_load
from annotate.study.studies import Study, open_study
from db.bulk_load.loads import PendingLoad, pending_load
from db.database import Database
from db.errors import UserError
from db.i18n import _, ngettext
from harmless.files.formats.open import open_table
from harmless.files.formats.source import ImportOptions, Progress, Source
from harmless.files.imports.columns import ITEMS, LABELS, VERDICTS, FieldSpec, ImportKind
from harmless.files.imports.items.check import checked_items
from harmless.files.imports.items.earlier_reading import replace_earlier_readings
from harmless.files.imports.items.store import store_items
from harmless.files.imports.ratings.label_plan import plan_labels
from harmless.files.imports.ratings.labels import LabelRows, having_levels
from harmless.files.imports.ratings.levels import Ratings, level_test, require_same_scale
from harmless.files.imports.ratings.match_items import study_terms, with_items
from harmless.files.imports.ratings.store_labels import store_labels
from harmless.files.imports.ratings.verdicts import of_one_judge, read_verdicts
from harmless.files.imports.ratings.workbook_codes import decoded
from harmless.files.imports.rows import read_blocks, read_rows, report_stored
from harmless.files.imports.spool import spooled
from harmless.files.problems import ImportResult, ImportTally
from harmless.snapshot.warm_cache import pack_verdicts
from judge.authoring.record import plan_recording, record
from judge.versions import checked_judge_name

__all__ = [
    "ImportOptions",
    "ImportResult",
    "Source",
    "import_first_items",
    "import_items",
    "import_labels",
    "import_verdicts",
]

_DEFAULTS = ImportOptions()


def import_items(
    study: Study,
    sources: Sequence[Source],
    options: ImportOptions = _DEFAULTS,
    progress: Progress | None = None,
) -> ImportResult:
    tally = ImportTally()
    blocks = read_blocks(FieldSpec(ITEMS, options), sources, options, tally, progress)
    reason = None if options.supersede is None else checked_reason(options.supersede)
    with (
        _load(study, ITEMS, sources, options) as load,
        checked_items(study, blocks, tally, options) as items,
    ):
        replace_earlier_readings(study, sources, options, items, tally)
        result = _result(tally, options)
        if load:
            store_items(load, study, items, partial(report_stored, progress, total=result.added))
        if load and reason:
            write_retirements(load, study, items.replaced, reason, superseded=True)
    return _packed(study, result)


def import_first_items(
    create_database: Callable[[], Database],
    study_name: str,
    sources: Sequence[Source],
    options: ImportOptions = _DEFAULTS,
    progress: Progress | None = None,
) -> ImportResult:
    """Import into a study that comes to exist only with the last of the rows."""
    tally, study_name = ImportTally(), checked_name(study_name)
    blocks = read_blocks(FieldSpec(ITEMS, options), sources, options, tally, progress)
    with checked_items(None, blocks, tally, options) as items:
        result = _result(tally, options)
        if options.dry_run:
            return result
        database = create_database()
        stored = partial(report_stored, progress, total=result.added)
        try:
            with first_load(database, study_name, ITEMS.name, _names(sources)) as (study, load):
                store_items(load, study, items, stored)
            is_ours = True
        except StudyExistsError:
            is_ours = False
    if is_ours:
        return _packed(study, result)
    # Another command got there first, so the rows must be checked against its study.
    return import_items(open_study(database, study_name), sources, options, progress)


def import_labels(
    study: Study,
    sources: Sequence[Source],
    options: ImportOptions = _DEFAULTS,
    progress: Progress | None = None,
) -> ImportResult:
    tally = ImportTally()
    ratings = Ratings(study.rubric, tally)
    rows = read_rows(LABELS, sources, options, tally, progress, study_terms(study))
    with _load(study, LABELS, sources, options) as load:
        labels = LabelRows(ratings, tally)
        rows = decoded(
            study, having_levels(rows, tally, level_test(study.rubric)), tally, labels.handouts
        )
        labels.read(with_items(study, rows, tally))
        ratings.check_scale()
        plan = plan_labels(study, labels, tally, options)
        result = _result(tally, options)
        if load:
            store_labels(load, study, plan, partial(report_stored, progress, total=result.added))
    return _packed(study, result)


def import_verdicts(
    study: Study,
    sources: Sequence[Source],
    options: ImportOptions = _DEFAULTS,
    progress: Progress | None = None,
) -> ImportResult:
    if not options.judge:
        raise UserError(_("Give the name of the judge that made these verdicts."))
    name = checked_judge_name(options.judge)
    tally = ImportTally()
    ratings = Ratings(study.rubric, tally, round_levels=options.round_levels)
    rows = read_rows(VERDICTS, sources, options, tally, progress, study_terms(study))
    rows = of_one_judge(rows, name, _judges_named(sources, options), tally)
    with _load(study, VERDICTS, sources, options) as load, spooled() as verdicts:
        read_verdicts(with_items(study, rows, tally), ratings, tally, verdicts)
        ratings.check_scale()
        recording = plan_recording(study, name, verdicts)
        tally.added = len(recording.news)
        tally.unchanged += recording.unchanged
        if recording.changed:
            tally.warn(
                ngettext(
                    "{n} verdict changed, which makes the new version {judge}.",
                    "{n} verdicts changed, which makes the new version {judge}.",
                    recording.changed,
                    judge=f"{name}@{recording.version}",
                )
            )
        result = _result(tally, options)
        if not (load and result.added):
            return result
        report = partial(report_stored, progress, total=recording.rows)
        judge_id = record(load, study, recording, report)
        load.at_finish(lambda session: require_same_scale(session, study))
    pack_verdicts(study, judge_id, recording.rows)
    return result


def _packed(study: Study, result: ImportResult) -> ImportResult:
    pack_new_rows(study, 0 if result.dry_run else result.added)
    return result


@contextmanager
def _load(
    study: Study, kind: ImportKind, sources: Sequence[Source], options: ImportOptions
) -> Iterator[PendingLoad | None]:
    """The study's turn to be written to. A dry run needs none."""
    if options.dry_run:
        yield None
        return
    with pending_load(study.db, study.id, kind.name, _names(sources)) as load:
        yield load


def _names(sources: Sequence[Source]) -> str:
    return ", ".join(source.name for source in sources)


def _result(tally: ImportTally, options: ImportOptions) -> ImportResult:
    return tally.result(skip_invalid=options.skip_invalid, dry_run=options.dry_run)


def _judges_named(sources: Sequence[Source], options: ImportOptions) -> set[str]:
    """The values of the `judge` column, in the sources that have one."""
    wanted = FieldSpec(VERDICTS, options)
    having = []
    for source in sources:
        with open_table(source, options, wanted) as table:
            if any(wanted.is_column_for("judge", column) for column in table.columns):
                having.append(source)
    blocks = read_blocks(wanted, having, options, ImportTally())
    return {name.strip() for block in blocks for name in set(block.texts("judge"))} - {""}
