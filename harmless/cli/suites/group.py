"""The `suite` group of commands."""

import typer

app = typer.Typer(
    no_args_is_help=True, help="Run the moderation, fairness and bias benchmarks, and see results."
)
