"""`collect` and `suite`. Each module adds its commands to the group as it is imported."""

import typer

from harmless.cli.suites import bias, group, moderation, results

__all__ = ["app", "bias", "moderation", "results"]

app = typer.Typer()
app.add_typer(group.app, name="suite")
