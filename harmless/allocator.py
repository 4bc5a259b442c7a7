"""What glibc does with large arrays once they are freed. Other systems keep their own ways.

Asking the system anew for each array's memory would make a large study's figures a third slower.
"""

import ctypes
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def share_freed_arrays() -> None:
    """By default glibc keeps them for the thread that freed them, and every page has a new thread.

    A server of a million items would then grow by half.
    """
    _call("mallopt", _M_ARENA_MAX, 1)
    _call("mallopt", _M_MMAP_THRESHOLD, 2**22)
    _call("mallopt", _M_TRIM_THRESHOLD, 2**24)


def return_freed_arrays() -> None:
    """Once a page is done, or the gaps that they leave would add up."""
    _call("malloc_trim", 0)


def reuse_freed_arrays() -> None:
    """For a command that soon ends."""
    _call("mallopt", _M_ARENA_MAX, 1)
    _call("mallopt", _M_MMAP_THRESHOLD, 2**25)  # the most that glibc allows
    _call("mallopt", _M_TRIM_THRESHOLD, 2**30)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            getattr(ctypes.CDLL(None), function)(*arguments)
