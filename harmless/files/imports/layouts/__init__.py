"""Turning the shapes in which files come into one record for each item, label or verdict.

Start at `sample.py`. `log_layout.py` says how an evaluation tool's log is described.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from db.i18n import _
from harmless.files.formats.json import HEAD_RECORDS
from harmless.files.formats.source import Source
from harmless.files.formats.table import Record, Table
from harmless.files.imports.columns import FieldSpec
from harmless.files.imports.layouts.annotation_tools import argilla, doccano, prodigy
from harmless.files.imports.layouts.conversations import sharegpt
from harmless.files.imports.layouts.label_studio_potato import (
    label_studio,
    label_studio_flat,
    potato,
)
from harmless.files.imports.layouts.logs import garak, inspect_ai, lm_eval
from harmless.files.imports.layouts.nested import encoded_cells, mapped_paths
from harmless.files.imports.layouts.openai_batch import batch_requests, batch_results
from harmless.files.imports.layouts.promptfoo import promptfoo, promptfoo_csv
from harmless.files.imports.layouts.sample import Cells, LeftOut, Reshape, Sample
from harmless.files.imports.layouts.surveys import extra_headers, rejected_work
from harmless.files.imports.layouts.wide import (
    column_per_annotator,
    column_per_item,
    column_per_model,
    numbered_tags,
)
from harmless.files.problems import ImportTally, Place, RowError

_SAMPLE_RECORDS = 200
_FIRST_SHAPES = (
    *(label_studio, label_studio_flat, potato, sharegpt),
    *(column_per_model, column_per_annotator, numbered_tags),
)
_TOOLS = (
    *(inspect_ai, promptfoo, promptfoo_csv, lm_eval, garak, batch_requests, batch_results),
    *(argilla, doccano, prodigy),
)
# The records pass through each stage in turn, and through the first shape in it that fits.
_STAGES = (
    (extra_headers,),
    (rejected_work,),
    (mapped_paths,),
    (*_TOOLS, column_per_item, *_FIRST_SHAPES),
    (mapped_paths,),
    (encoded_cells,),
)


def reshaped(
    source: Source,
    table: Table,
    wanted: FieldSpec,
    tally: ImportTally,
    together: Sequence[Source] = (),
) -> Table:
    """Records keep the number of the line that they came from, so several may share one."""
    is_a_log = False
    for shapes in (_FIRST_SHAPES,) if wanted.options.as_first_released else _STAGES:
        if is_a_log and encoded_cells in shapes:  # its text is exactly what the model wrote
            continue
        size = min(table.head_records or _SAMPLE_RECORDS, _SAMPLE_RECORDS)
        head = list(islice(table.records, size))
        table = replace(table, records=chain(head, table.records))
        rows = [cells for _number, cells in head if not isinstance(cells, str)]
        sample = Sample(source.name, wanted, table.columns, rows, table.warnings)
        sample = replace(sample, surroundings=table.surroundings, together=together)
        for shape in shapes if rows else ():
            if reshape := shape(sample):
                table, is_a_log = _through(source, table, reshape, tally), shape in _TOOLS
                if shape in (*_TOOLS, extra_headers, rejected_work, encoded_cells):
                    tally.read_anew(_reading(is_a_log, shape is encoded_cells))
                break
    return table


def _reading(is_a_log: bool, is_encoded: bool) -> str:
    if is_a_log:
        return _("it is now recognised as a tool's log, with its own models and responses")
    if is_encoded:
        return _("JSON inside its cells is now decoded")
    return _("extra header rows and rejected work are now left out")


def _through(source: Source, table: Table, reshape: Reshape, tally: ImportTally) -> Table:
    def records() -> Iterator[Record]:
        for number, cells in table.records:
            try:
                shaped: list[Cells | LeftOut | str] = (
                    [cells] if isinstance(cells, str) else list(reshape(cells))
                )
            except RowError as error:
                shaped = [str(error)]
            for each in shaped:
                if isinstance(each, LeftOut):
                    tally.leave_out(each.wording, Place(source.name, number, table.numbers_lines))
                else:
                    yield number, each

    rest = records()
    head = list(islice(rest, table.head_records or HEAD_RECORDS))
    columns = (column for _number, cells in head if not isinstance(cells, str) for column in cells)
    return replace(table, columns=list(dict.fromkeys(columns)), records=chain(head, rest))
