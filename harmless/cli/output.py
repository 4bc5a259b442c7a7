"""Printing. Results go to standard output; progress, warnings and errors to standard error."""

import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from harmless.to_json import to_json

# Users' text must not be able to steer the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STEPS = 1000


def say(text: str = "") -> None:
    print(_inert(text), flush=True)


def warn(*texts: str) -> None:
    for text in texts:
        print(f"Warning: {_inert(text)}", file=sys.stderr)


def print_error(text: str) -> None:
    print(f"Error: {_inert(text)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(to_json(value), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(_inert(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else _inert(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). The bar is drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def share_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Like `progress_bar`, for a function of the share that is done."""
    with progress_bar(title) as progress:
        yield lambda share: progress(int(share * _STEPS), _STEPS)


@contextmanager
def ctrl_c() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the calls under way finish, as they are paid for. A second quits."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def pause_soon(*_arguments: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, before)
        print("Pausing after the calls under way. Ctrl-C again quits at once.", file=sys.stderr)

    before = signal.signal(signal.SIGINT, pause_soon)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)


def _inert(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)
