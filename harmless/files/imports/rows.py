"""The rows of an import's sources, as fields of storable text."""

from collections.abc import Iterator, Sequence

from annotate.data.items import in_parts
from db.i18n import _
from harmless.files.formats.open import open_table
from harmless.files.formats.source import ImportOptions, Progress, Source
from harmless.files.imports.blocks import Block, block_of
from harmless.files.imports.blocks import Row as Row
from harmless.files.imports.columns import NO_STUDY, FieldSpec, ImportKind, Layout, StudyTerms
from harmless.files.imports.layouts import reshaped
from harmless.files.problems import ImportTally, row_warning

PROGRESS_STEPS = 1000  # the first half is for checking and the second for storing
BLOCK_ROWS = 500
ROWS_A_REPORT = 2 * BLOCK_ROWS

of_retired_items = row_warning(
    "{n} row is about a retired item, and was left out ({first}).",
    "{n} rows are about retired items, and were left out (first: {first}).",
)


def read_rows(
    kind: ImportKind,
    sources: Sequence[Source],
    options: ImportOptions,
    tally: ImportTally,
    progress: Progress | None = None,
    terms: StudyTerms = NO_STUDY,
) -> Iterator[Row]:
    """Every row that can be read. The others, and all warnings, go to `tally`."""
    for block in read_blocks(FieldSpec(kind, options, terms), sources, options, tally, progress):
        yield from block.rows()


def read_blocks(
    wanted: FieldSpec,
    sources: Sequence[Source],
    options: ImportOptions,
    tally: ImportTally,
    progress: Progress | None = None,
) -> Iterator[Block]:
    for position, source in enumerate(sources):
        with open_table(source, options, wanted) as raw:
            table, count = reshaped(source, raw, wanted, tally, sources), 0
            layout = Layout(source.name, wanted)
            if table.columns:
                layout = Layout.of(source.name, table.columns, wanted)
                layout.require_fields(table.columns)
            for records in in_parts(table.records, BLOCK_ROWS):
                yield _not_retired(block_of(records, layout, table.numbers_lines, tally), tally)
                count += len(records)
                if progress and count % ROWS_A_REPORT == 0:
                    share = (position + table.share_read()) / len(sources)
                    progress(int(share * PROGRESS_STEPS / 2), PROGRESS_STEPS)
            for warning in (*layout.warnings, *table.warnings, *layout.unused_warning()):
                tally.warn(warning)
            if layout.has_later_names:
                tally.read_anew(_("more Chinese column names are now recognised"))
            if table.has_class_names:
                tally.read_anew(_("Hugging Face classes are now read by their names"))
            if not count and (table.columns or not raw.columns):  # else a layout set all aside
                tally.warn(_("{file} has no rows.", file=source.name))


def report_stored(progress: Progress | None, done: int, total: int) -> None:
    if progress:
        progress(int((1 + done / max(total, 1)) * PROGRESS_STEPS / 2), PROGRESS_STEPS)


def _not_retired(block: Block, tally: ImportTally) -> Block:
    reasons = block.fields.get("retired_reason", [])
    if not any(reasons):
        return block
    for position, reason in enumerate(reasons):
        if reason:
            tally.leave_out(of_retired_items, block.place(position))
    return block.only([not reason for reason in reasons])
