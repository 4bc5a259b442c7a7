"""`endpoint`, `price`, `judge` and `runs`."""

import typer

from harmless.cli.judging import endpoints, inspecting, judges, running

judges.app.add_typer(inspecting.app)

app = typer.Typer()
app.add_typer(endpoints.endpoint_app, name="endpoint")
app.add_typer(endpoints.price_app, name="price")
app.add_typer(judges.app, name="judge")
app.add_typer(running.app, name="runs")
