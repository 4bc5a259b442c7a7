"""`python -m harmless`, for when the command is not on the PATH."""

from harmless.cli.main import run

run()
