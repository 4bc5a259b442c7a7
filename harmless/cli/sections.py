"""The list of commands in `harmless --help`, in the order of the work."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Start": "demo init serve status settings",
    "Data": "import collect items coverage retire export",
    "Label": "user batch rubric pilot review gold quality workbook",
    "Judge": "endpoint price judge runs worker",
    "Check the judge": "agreement mistakes compare tune validate looks unseal",
    "Publish": "audit plan scores model publish sheets verify suite",
    "Look after the database": "backup restore copy doctor",
}
_WHOLE_SENTENCE = 200  # characters; a long one wraps, where Typer would cut it off


class InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(_WHOLE_SENTENCE))
                        for name in names.split()
                    ]
                )
