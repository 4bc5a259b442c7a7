"""The data set: one Parquet file that Hugging Face's `datasets` opens, and its data card."""

import io
import tempfile
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _, in_english, ngettext
from db.storage_errors import unwritable
from harmless.files.exports.export import log_unsealed
from harmless.publish.dataset.card import data_card
from harmless.publish.dataset.rows import DatasetRequest, DatasetRows

DATA_FILE, CARD_FILE = "data/train.parquet", "README.md"


@dataclass(frozen=True)
class DatasetReport:
    rows: int
    labels: int
    personal_data: dict[str, int]  # the number of items, by kind
    warnings: list[str]


def export_dataset(study: Study, request: DatasetRequest, out: Path) -> DatasetReport:
    """The folder appears whole or not at all."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(
            _("{file} exists already, so it was not replaced. Name a new folder.", file=out)
        )
    try:
        with tempfile.TemporaryDirectory(dir=out.absolute().parent) as parent:
            report = _write(study, request, folder := Path(parent, "dataset"))
            out.mkdir(exist_ok=True)
            for each in list(folder.iterdir()):
                each.replace(out / each.name)
    except OSError as error:
        raise unwritable(out, error) from error
    return report


def dataset_zip(study: Study, request: DatasetRequest) -> bytes:
    with tempfile.TemporaryDirectory() as parent, io.BytesIO() as stream:
        _write(study, request, folder := Path(parent, "dataset"))
        with zipfile.ZipFile(stream, "w") as archive:
            for name in (CARD_FILE, DATA_FILE):
                archive.write(folder / name, name)
        return stream.getvalue()


def _write(study: Study, request: DatasetRequest, folder: Path) -> DatasetReport:
    rows = DatasetRows(study, request)
    (folder / DATA_FILE).parent.mkdir(parents=True)
    with pq.ParquetWriter(folder / DATA_FILE, rows.schema, compression="zstd") as writer:
        for part in rows.parts():
            writer.write_table(pa.Table.from_pylist(part, rows.schema))
    with in_english():
        (folder / CARD_FILE).write_text(data_card(rows, DATA_FILE), encoding="utf-8")
    unsealed = +Counter({judge: len(items) for judge, items in rows.unsealed.items()})
    warnings = [log_unsealed(study, unsealed)] if unsealed else []
    found = rows.personal.found
    if count := len({item for items in found.values() for item in items}) * (not request.mask):
        warnings.append(
            ngettext(
                "{n} item seems to hold personal data, and the data card lists it. Read it before "
                "you share the data set, or choose to mask such text. (Command line: --mask.)",
                "{n} items seem to hold personal data, and the data card lists them. Read them "
                "before you share the data set, or choose to mask such text. (Command line: "
                "--mask.)",
                count,
            )
        )
    counts = {kind: len(items) for kind, items in found.items()}
    return DatasetReport(len(rows.data), sum(map(len, rows.labels.values())), counts, warnings)
