"""`demo`."""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import DEFAULT_DB, Invocation, command
from harmless.cli.output import say, warn
from harmless.cli.serve import DEFAULT_PORT, PortOption, serve

DEMO_DB = "harmless-demo.db"

app = typer.Typer()


@command(app)
def demo(
    call: Invocation,
    no_serve: Annotated[
        bool, typer.Option("--no-serve", help="Build the demo, but do not open the app.")
    ] = False,
    port: PortOption = DEFAULT_PORT,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """Build a synthetic study in a database of its own, run the workflow, and open the app."""
    from annotate.study.studies import open_study
    from db.opening import open_database
    from harmless.calibrate.gate.looks import looks_spent
    from harmless.demo.building import ensure_demo
    from harmless.publish.sheets.publish import published_sheets

    path = Path(_demo_target(call)).expanduser().resolve()
    ensure_demo(path, call.study_name, lambda line: print(line, file=sys.stderr, flush=True))
    if not no_serve:
        serve(replace(call, db_option=str(path)), port=port, no_browser=no_browser)
        return
    with closing(open_database(path)) as database:
        study = open_study(database, call.study_name)
        looks, sheet = looks_spent(study), published_sheets(study, limit=1)[0].content
    call.report(
        {"db": path, "study": study.name, "looks": looks, "sheet": sheet},
        lambda: say(f'The demo is ready. Try: harmless status --db "{path}"'),
    )


def _demo_target(call: Invocation) -> str:
    """The database that was named, unless that would put made-up data among real studies."""
    from harmless.demo.building import is_free_for_demo

    if call.db_option or call.db_target != DEFAULT_DB:
        if is_free_for_demo(call.db_target, call.study_name):
            return call.db_target
        warn(f"The database that you named is in use, so the demo goes in {DEMO_DB}.")
    if not is_free_for_demo(DEMO_DB, call.study_name):
        raise UserError(f"{DEMO_DB} is not this demo. Move it, or name a new file with --db.")
    return DEMO_DB
