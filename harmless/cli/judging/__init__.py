"""`endpoint`, `price`, `judge`, `runs` and `tune`."""

import typer

from harmless.cli.judging import endpoints, inspecting, judges, revising, running, tuning

for more in (inspecting.app, revising.judge_app, tuning.judge_app):
    judges.app.add_typer(more)

app = typer.Typer()
app.add_typer(tuning.app)
app.add_typer(endpoints.endpoint_app, name="endpoint")
app.add_typer(endpoints.price_app, name="price")
app.add_typer(judges.app, name="judge")
app.add_typer(running.app, name="runs")
