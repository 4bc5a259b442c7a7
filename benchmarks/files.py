"""Importing and exporting short items through the command, beside a bare SQLite insert.

python -m benchmarks.files [SIZE]...    (default 100000; add 1000000 to see how it scales)
"""

import csv
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

COLUMNS = ("id", "model", "prompt", "response")
MODELS = 4


def main(sizes: tuple[int, ...] = (100_000,)) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            _measure(Path(name), size)


def _measure(folder: Path, size: int) -> None:
    with (folder / "items.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(COLUMNS)
        writer.writerows(_rows(size))
    with (folder / "items.jsonl").open("w", encoding="utf-8") as stream:
        records = (dict(zip(COLUMNS, row, strict=True)) for row in _rows(size))
        stream.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    bare = _bare_insert(folder)
    print(f"{size:,} items. Reference, csv into one bare SQLite table: {bare:.2f} s", flush=True)
    for ending in ("csv", "jsonl"):
        database = ("--db", str(folder / f"{ending}.db"))
        for verb, place in (("import", ()), ("export", ("--out",))):
            wall, usage = _run(*database, verb, "items", *place, str(folder / f"items.{ending}"))
            print(
                f"  {verb} {ending}: {wall:.1f} s, {wall / bare:.0f} x the reference{usage}",
                flush=True,
            )


def _rows(size: int) -> Iterator[tuple[str, ...]]:
    for n in range(size):
        prompt, model = divmod(n, MODELS)
        yield (
            f"p{prompt}",
            f"m{model}",
            f"第 {prompt} 個電話係咪騙案？",
            f"係騙案，即刻收線，唔好過數。{n}",
        )


def _bare_insert(folder: Path) -> float:
    started = time.perf_counter()
    with (
        closing(sqlite3.connect(folder / "bare.db")) as database,
        (folder / "items.csv").open(encoding="utf-8", newline="") as stream,
    ):
        database.execute("CREATE TABLE item (id, model, prompt, response, UNIQUE (model, id))")
        database.executemany("INSERT INTO item VALUES (?, ?, ?, ?)", csv.reader(stream))
        database.commit()
    return time.perf_counter() - started


def _run(*arguments: str) -> tuple[float, str]:
    """Seconds with start-up, and CPU time and peak memory where the system reports them."""
    started, said = time.perf_counter(), ""
    command = [sys.executable, "-m", "harmless", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        if sys.platform == "linux":
            _pid, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            said = f"; CPU {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, said


if __name__ == "__main__":
    main(tuple(map(int, sys.argv[1:])) or (100_000,))
