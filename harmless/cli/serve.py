"""`serve`."""

import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.output import say

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8501

PortOption = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 takes a free one.")
]

app = typer.Typer()


@command(app)
def serve(
    call: Invocation,
    host: Annotated[
        str, typer.Option(metavar="H", help="0.0.0.0 lets a team in over the local network.")
    ] = DEFAULT_HOST,
    port: PortOption = DEFAULT_PORT,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    no_link: Annotated[
        bool,
        typer.Option("--no-link", help="Make no link, as for a service whose output is logged."),
    ] = False,
) -> None:
    """Serve the app, and print the owner's sign-in link."""
    from harmless.web.server.app import Started, run_server

    def announce(started: Started) -> None:
        call.report(started, lambda: say(started.describe()))
        if started.link and not no_browser:
            # Some browsers return only when their window closes.
            threading.Thread(target=webbrowser.open, args=[started.link], daemon=True).start()

    host = host.strip() or DEFAULT_HOST
    # Until Ctrl+C. The database and the study are created if they are absent.
    with suppress(KeyboardInterrupt):
        run_server(call.db_target, call.study_name, host, port, announce, with_link=not no_link)
