"""Write docs/commands.md from the commands' own help: `make reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer import Context
from typer.main import get_command

from harmless.cli.main import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
MARK = "<!-- `make reference` writes everything below from the commands' help. -->\n"
_ROOT: Any = get_command(app)
_SHARED = {"--db", "--study", "--json"}


def commands(group: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    group = group or _ROOT
    for name in group.list_commands(Context(_ROOT)):
        command = group.commands[name]
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(_section(*each) for each in commands())


def _section(name: str, command: Any) -> str:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [
        each
        for each in command.params
        if each.param_type_name == "option" and not _SHARED & set(each.opts)
    ]
    usage = " ".join([name, *map(_argument, arguments)])
    rows = [f"| `{_argument(each)}` | {each.help} |" for each in arguments if each.help]
    rows += [f"| `{_option(each)}` | {_meaning(each)} |" for each in options]
    table = "\n".join(["", "| Option | Meaning |", "|---|---|", *rows, ""]) if rows else ""
    return f"\n### `{usage}`\n\n{' '.join(command.help.split())}\n{table}"


def _argument(argument: Any) -> str:
    name = (argument.metavar or argument.name.upper()).strip("[]")
    name += "..." if argument.nargs == -1 and not name.endswith(("...", "…")) else ""
    return str(name if argument.required else f"[{name}]")


def _option(option: Any) -> str:
    return str(option.get_help_record(Context(_ROOT))[0]).replace("|", "\\|")


def _meaning(option: Any) -> str:
    parts = [(option.help or "").replace("|", "\\|")]
    if option.required:
        parts.append("Required.")
    elif option.default not in (None, "") and not option.is_flag:
        parts.append(f"Default: {option.default}.")
    return " ".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
