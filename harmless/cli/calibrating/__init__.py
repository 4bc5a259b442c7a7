"""Agreement, the gate, and the commands that compare, revise and tune judges."""

import typer

from harmless.cli.calibrating import agreement, gate, revising, tuning
from harmless.cli.judging import judges

judges.app.add_typer(revising.judge_app)
judges.app.add_typer(tuning.judge_app)

app = typer.Typer()
for module in (agreement, tuning, gate):
    app.add_typer(module.app)
