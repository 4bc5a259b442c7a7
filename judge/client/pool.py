"""The threads that make calls, while the thread that owns them stores or reports the results."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from contextvars import copy_context
from typing import Generic, TypeVar

from annotate.data.items import in_parts
from judge.client.errors import CapReachedError, HaltedError

T = TypeVar("T")

_LINGER_SECONDS = 0.2  # verdicts that arrive within it share a transaction
_TICK_SECONDS = 0.1


class CallPool(Generic[T]):
    """Runs `work` on tasks. Its first fault is kept and sets `halt`, on which `work` should act.

    The threads are daemons, so that a call that hangs cannot keep the process from ending.
    """

    def __init__(
        self, size: int, work: Callable[[Sequence[T]], None], halt: threading.Event
    ) -> None:
        self.busy = 0  # tasks submitted and not yet collected
        self.fault: Exception | None = None
        self._size, self._work, self._halt = size, work, halt
        self._waiting: queue.SimpleQueue[list[T] | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[list[T]] = queue.SimpleQueue()
        for _number in range(size):
            # The context carries the reader's language.
            threading.Thread(target=copy_context().run, args=(self._serve,), daemon=True).start()

    def submit(self, tasks: Sequence[T], at_a_time: int = 1) -> None:
        self.busy += len(tasks)
        for part in in_parts(tasks, at_a_time):
            self._waiting.put(part)

    def collect(self, timeout: float) -> list[T]:
        """Wait for a finished task, then briefly for more while no thread is short of work."""
        tasks: list[T] = []
        with suppress(queue.Empty):
            tasks += self._finished.get(timeout=timeout)
            deadline = time.monotonic() + _LINGER_SECONDS
            while len(tasks) < self.busy:
                left = 0 if self._waiting.empty() else max(deadline - time.monotonic(), 0)
                tasks += self._finished.get(timeout=left)
        self.busy -= len(tasks)
        return tasks

    def run(
        self,
        tasks: Sequence[T],
        watch: Callable[[float], None] = lambda _share: None,
        at_a_time: int = 1,
    ) -> Exception | None:
        """Work through the tasks, close the pool and return the first fault."""
        with closing(self):
            self.submit(tasks, at_a_time)
            watch(0.0)
            while self.busy:
                self.collect(_TICK_SECONDS)
                watch(1 - self.busy / len(tasks))
        return self.fault

    def close(self) -> None:
        for _number in range(self._size):
            self._waiting.put(None)

    def _serve(self) -> None:
        while (tasks := self._waiting.get()) is not None:
            try:
                self._work(tasks)
            except (HaltedError, CapReachedError):
                pass
            except Exception as fault:  # noqa: BLE001 - raised again once the rest are stored
                self.fault = self.fault or fault
                self._halt.set()
            self._finished.put(tasks)
