"""The start of a file, by which its shape is told."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from harmless.files.formats.json import as_text
from harmless.files.formats.source import Source
from harmless.files.imports.columns import FieldSpec, is_missing, spelling
from harmless.files.problems import Wording

Cells = Mapping[str, object]
ABOUT_THE_ITEM = ("id", "model", "prompt", "response")  # the fields that name one


@dataclass(frozen=True)
class LeftOut:
    """Stands for a sound record that holds nothing to store. A warning counts them."""

    wording: Wording


Reshape = Callable[[Cells], Iterable[Cells | LeftOut]]


@dataclass(frozen=True)
class Sample:
    file: str
    wanted: FieldSpec
    columns: list[str]
    rows: list[Cells]
    warnings: list[str]
    surroundings: Cells = field(default_factory=dict)
    together: Sequence[Source] = ()  # all the files of the import

    def is_chosen(self, field: str) -> bool:
        """Whether the user has said where this field comes from."""
        return field in self.wanted.columns or field in self.wanted.values

    def gives(self, field: str) -> bool:
        names = {field, *self.wanted.kind.usual_names.get(field, ())}
        return self.is_chosen(field) or any(spelling(each) in names for each in self.columns)

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.columns)

    def filled(self, column: str) -> list[str]:
        return [text for row in self.rows if (text := as_text(row.get(column)).strip())]

    def unclaimed(self) -> list[str]:
        """The columns that hold something and give no field."""
        free = (column for column in self.columns if not self.wanted.recognises(column))
        return [column for column in free if self.filled(column)]

    def holds_levels(self, column: str) -> bool:
        """A slip in a few cells must not hide a column: those rows are reported instead."""
        texts = [text for text in self.filled(column) if not is_missing(text, self.wanted.is_level)]
        return sum(map(self.wanted.is_level, texts)) > len(texts) / 2

    def holds_numbers(self, column: str) -> bool:
        return all(text.replace(".", "", 1).isdigit() for text in self.filled(column))
