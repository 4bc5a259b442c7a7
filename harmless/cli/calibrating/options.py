"""Options that several of these commands take."""

from typing import Annotated

import typer

_JUDGE = typer.Option("--judge", metavar="NAME", help="NAME for its latest version, or NAME@2.")
JudgeName = Annotated[str, _JUDGE]
OptionalJudgeName = Annotated[str | None, _JUDGE]
