"""What glibc does with large arrays once they are freed. Other systems keep their own ways."""

import ctypes
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def return_freed_arrays() -> None:
    """By default glibc keeps them for the thread that freed them, and every page has a new thread.

    A server of a million items would then grow by half.
    """
    _set(_M_MMAP_THRESHOLD, 2**19)


def reuse_freed_arrays() -> None:
    """For a command that soon ends. Asking the system anew for each takes a tenth of its time."""
    _set(_M_MMAP_THRESHOLD, 2**25)  # the most that glibc allows
    _set(_M_TRIM_THRESHOLD, 2**30)


def _set(parameter: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(parameter, value)
