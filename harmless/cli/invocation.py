"""The options that every command takes, before or after its name."""

import functools
import inspect
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from db.errors import NoDatabaseError, UserError
from harmless.cli.output import print_error, print_json

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from db.database import Database
    from judge.versions import Judge

DEFAULT_DB = "harmless.db"
EXIT_BAD_INPUT = 1
EXIT_REFUSED = 3

DbOption = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH|URL",
        help="The database. Default: HARMLESS_DB, else ./harmless.db.",
    ),
]
StudyOption = Annotated[
    str | None,
    typer.Option("--study", metavar="NAME", help="The study. Default: HARMLESS_STUDY, else main."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


@dataclass(frozen=True)
class Invocation:
    db_option: str | None = None
    study_option: str | None = None
    as_json: bool = False
    cleanup: ExitStack = field(default_factory=ExitStack)
    opened: "list[Study]" = field(default_factory=list)

    @property
    def db_target(self) -> str:
        return self.db_option or os.environ.get("HARMLESS_DB") or DEFAULT_DB

    @property
    def study_name(self) -> str:
        return self.study_option or os.environ.get("HARMLESS_STUDY") or "main"

    def database(self, *, create: bool = False) -> "Database":
        from db.opening import open_database

        database = open_database(self.db_target, create=create)
        self.cleanup.callback(database.close)
        return database

    def existing_database(self) -> "Database | None":
        """None where there is still one to create."""
        try:
            return self.database()
        except NoDatabaseError:
            return None

    def study(self) -> "Study":
        from annotate.study.staleness import staleness_explained
        from annotate.study.studies import open_study

        study = open_study(self.database(), self.study_name)
        self.cleanup.enter_context(staleness_explained(study))
        self.opened.append(study)
        return study

    def study_and_judge(self, title: str) -> "tuple[Study, Judge]":
        from judge.versions import find_judge

        study = self.study()
        return study, find_judge(study, title)

    def command_line(self, command: str) -> str:
        """A next step to copy, which will act on the same database and study as this call."""
        from db.database import locate
        from harmless.command_lines import command_line

        is_named = bool(self.db_option) or self.db_target != DEFAULT_DB
        study = self.study_option or os.environ.get("HARMLESS_STUDY")
        return command_line(command, locate(self.db_target) if is_named else None, study)

    def report(self, result: object, show: Callable[[], None]) -> None:
        """Print `result` as JSON if that was asked for, else call `show`."""
        if self.as_json:
            print_json(result)
        else:
            show()


def command(
    app: typer.Typer, name: str | None = None
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function whose first parameter is the `Invocation`."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(
            *, _context: typer.Context, _db: str | None, _study: str | None, _json: bool, **own: Any
        ) -> None:
            outer: Invocation = _context.find_root().obj
            call = Invocation(
                _db or outer.db_option, _study or outer.study_option, _json or outer.as_json
            )
            try:
                with call.cleanup:
                    function(call, **own)
                    if own.get("out") and call.opened:
                        _log_export(call.opened[-1], _context, own["out"])
            except UserError as error:
                print_error(str(error))
                raise typer.Exit(EXIT_BAD_INPUT) from None

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *_SHARED]
        # Typer reads a command's options from its signature.
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        app.command(name)(run)
        return function

    return register


def _log_export(study: "Study", context: typer.Context, out: object) -> None:
    """Here, so that no command that writes a file from a study can forget it."""
    from annotate.study.activity import log_export

    words = context.command_path.removeprefix(context.find_root().command_path).strip()
    log_export(study, f"{words}: {PurePath(str(out)).name}")


def pairs(values: list[str] | None, option: str) -> dict[str, str]:
    """Read a repeatable FIELD=VALUE option."""
    result: dict[str, str] = {}
    for value in values or []:
        name, equals, content = value.partition("=")
        if not equals or not name.strip():
            raise typer.BadParameter(f"write it as NAME=VALUE, not {value!r}", param_hint=option)
        if result.setdefault(name.strip(), content) != content:
            raise typer.BadParameter(f"{name!r} is given twice", param_hint=option)
    return result


_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_SHARED = [
    inspect.Parameter("_context", _KEYWORD, annotation=typer.Context),
    inspect.Parameter("_db", _KEYWORD, annotation=DbOption, default=None),
    inspect.Parameter("_study", _KEYWORD, annotation=StudyOption, default=None),
    inspect.Parameter("_json", _KEYWORD, annotation=JsonOption, default=False),
]
