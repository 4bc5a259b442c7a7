"""Agreement, mistakes, comparing judges and the gate."""

import typer

from harmless.cli.calibrating import agreement, gate

app = typer.Typer()
for module in (agreement, gate):
    app.add_typer(module.app)
