"""The one reader: it tells a source's format by its content, and opens it as a table."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from harmless.files.delimited import read_delimited
from harmless.files.encodings import find_encoding
from harmless.files.json_records import read_json, read_objects
from harmless.files.sources import ImportOptions, Source
from harmless.files.tables import Expected, Table

_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


@contextmanager
def open_table(source: Source, options: ImportOptions, expected: Expected) -> Iterator[Table]:
    if not isinstance(source.content, Path | bytes):
        yield read_objects(source.content)
        return
    encoding, warnings = find_encoding(source, options.encoding)
    with source.open() as stream:
        size = max(stream.seek(0, io.SEEK_END), 1)
        stream.seek(0)
        # Only CR and LF end a line here, and they are kept: U+2028 is part of the text.
        text = io.TextIOWrapper(stream, encoding, newline="")
        first = text.readline().lstrip("\ufeff")
        lines = chain([first], text)
        if source.ending in _JSON_ENDINGS or _looks_like_json(first):
            table = read_json(source.name, lines, lambda: stream.tell() / size)
        else:
            table = read_delimited(source.name, lines, lambda: stream.tell() / size, expected)
        table.encoding = encoding
        table.warnings[:0] = warnings
        yield table


def _looks_like_json(line: str) -> bool:
    start = "".join(line[:200].split())
    return start in ("[", "{", "[]") or start.startswith(('{"', "[{"))
