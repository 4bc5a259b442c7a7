"""`collect` and `suite`. Each module adds its commands to the group as it is imported."""

import typer

from harmless.cli.suites import bias, collect, fairness, group, moderation, results

__all__ = ["app", "bias", "fairness", "moderation", "results"]

app = typer.Typer()
app.add_typer(collect.app)
app.add_typer(group.app, name="suite")
