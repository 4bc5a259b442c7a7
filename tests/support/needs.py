"""Programs that tests need and a developer's machine may lack."""

import os

import pytest

on_both_engines = pytest.mark.parametrize("db", ["sqlite", "postgresql"], indirect=True)


def missing(what):
    """Skip aloud, except in CI, where a skipped test would hide a fault."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def is_root():
    return hasattr(os, "geteuid") and os.geteuid() == 0
