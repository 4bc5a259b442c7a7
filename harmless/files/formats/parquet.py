"""Reading and writing Parquet, a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from annotate.data.items import in_parts
from db.errors import UserError
from db.i18n import _
from harmless.files.formats.limits import (
    MAX_UNPACKED_BYTES,
    require_few_columns,
    require_unpacked_size,
)
from harmless.files.formats.paths import value_at
from harmless.files.formats.table import Record, Table, column_names

_BATCH_ROWS = 500
_GROUP_ROWS = 10_000
_MAX_ROW_GROUP_BYTES = 4 * MAX_UNPACKED_BYTES
_TYPES = {
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
    list[float]: pa.list_(pa.float64()),
    str: pa.string(),
}


def read_parquet(name: str, stream: BinaryIO, *, with_names: bool) -> Table:
    with _explained(name):
        file = pq.ParquetFile(stream, pre_buffer=False)
        groups = [file.metadata.row_group(n) for n in range(file.metadata.num_row_groups)]
        fields = list(file.schema_arrow)
    require_few_columns(name, len(fields))
    for group in groups:
        require_unpacked_size(name, group.total_byte_size, _MAX_ROW_GROUP_BYTES)
    # pandas saves its own row numbers under such a name.
    kept = [n for n, field in enumerate(fields) if not field.name.startswith("__index_level_")]
    columns = column_names(fields[n].name for n in kept)
    classes = _class_names(file.schema_arrow.metadata or {}) if with_names else {}
    number = 0

    def records() -> Iterator[Record]:
        nonlocal number
        with _explained(name):
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                values = (
                    _named(_values(batch.column(n)), classes.get(fields[n].name)) for n in kept
                )
                for cells in zip(*values, strict=True):
                    number += 1
                    yield number, dict(zip(columns, cells, strict=True))

    total = max(file.metadata.num_rows, 1)
    table = Table(columns, records(), lambda: number / total, numbers_lines=False)
    table.has_class_names = bool(classes)
    return table


def write_parquet(
    stream: BinaryIO,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    types: Mapping[str, type],
) -> None:
    schema = pa.schema([(column, _TYPES[types.get(column, str)]) for column in columns])
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for part in in_parts(rows, _GROUP_ROWS):
            writer.write_batch(pa.record_batch(list(zip(*part, strict=True)), schema=schema))


def _class_names(metadata: Mapping[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face stores a class as a number, and the names that it stands for here."""
    features = value_at(metadata.get(b"huggingface", b"").decode(errors="replace"), "info.features")
    found = {}
    for column, feature in features.items() if isinstance(features, dict) else ():
        for path in ("names", "feature.names", "0.names"):  # the last two are of a list of classes
            if isinstance(names := value_at(feature, path), list):
                found[column] = list(map(str, names))
    return found


def _named(values: Any, names: list[str] | None) -> Any:
    """-1 stands for no class."""
    if names is None or not isinstance(values, list | int):
        return values
    if isinstance(values, list):
        return [_named(each, names) for each in values]
    return None if values < 0 else names[values] if values < len(names) else f"class {values}"


def _values(column: Any) -> list[object]:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        column = column.cast(pa.large_string())  # refuses what is not UTF-8
    values: list[Any] = column.to_pylist()
    if pa.types.is_floating(column.type):
        # One gap turns a pandas column of whole numbers into floats, and the id 7 into 7.0.
        return [int(each) if each is not None and each.is_integer() else each for each in values]
    return values


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(
            _(
                "{file} could not be read as Parquet. It may be damaged or cut short, or hold "
                "data that is not text. Save it again, or as JSONL.",
                file=name,
            )
        ) from error
