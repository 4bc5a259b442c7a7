"""Options that several of these commands take."""

from typing import Annotated

import typer

_JUDGE = typer.Option("--judge", metavar="NAME", help="NAME for its latest version, or NAME@2.")
JudgeName = Annotated[str, _JUDGE]
OptionalJudgeName = Annotated[str | None, _JUDGE]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", min=0, help="Spend no more than this.")
]
