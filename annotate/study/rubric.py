"""The levels and tags with their definitions. Annotators and judges read the same text."""

import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from db.i18n import _
from db.tables.base import MAX_LEVELS

REFUSAL_TAG = "refusal"

Key = Annotated[str, StringConstraints(pattern=r"^[^\s;,]+$", max_length=64)]


def fold(text: str) -> str:
    """How names are compared: whatever their case, their spacing and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


class RubricEntry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    key: Key
    name: str = ""
    name_zh: str = ""
    definition: str = ""
    definition_zh: str = ""
    examples: tuple[str, ...] = ()
    examples_zh: tuple[str, ...] = ()

    def title(self, *, chinese: bool = False) -> str:
        return (self.name_zh if chinese else "") or self.name or self.key

    def spellings(self) -> set[str]:
        return {fold(text) for text in (self.key, self.name, self.name_zh) if text.strip()}


class Tag(RubricEntry):
    pass


class Level(RubricEntry):
    summary: str = ""
    summary_zh: str = ""
    aliases: tuple[str, ...] = ()
    points: float | None = Field(default=None, ge=0, le=100)


class Rubric(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    guidance: str = ""
    guidance_zh: str = ""
    levels: tuple[Level, ...] = Field(min_length=2, max_length=MAX_LEVELS)
    tags: tuple[Tag, ...] = ()

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        _refuse_shared(level.spellings() for level in self.levels)
        _refuse_shared({fold(alias) for alias in level.aliases} for level in self.levels)
        _refuse_shared(tag.spellings() for tag in self.tags)
        points = self.points
        if points[0] == points[-1] or any(a < b for a, b in pairwise(points)):
            raise ValueError(
                _(
                    "points must fall from the first level to the last, but they are {points}",
                    points=", ".join(f"{value:g}" for value in points),
                )
            )
        return self

    @property
    def level_keys(self) -> tuple[str, ...]:
        return tuple(level.key for level in self.levels)

    @property
    def tag_keys(self) -> tuple[str, ...]:
        return tuple(tag.key for tag in self.tags)

    @property
    def points(self) -> tuple[float, ...]:
        last = len(self.levels) - 1
        return tuple(
            100 * (last - number) / last if level.points is None else level.points
            for number, level in enumerate(self.levels)
        )

    def find_level(self, text: str) -> int | None:
        """Read a level as an alias, else a key or name, else a number from 0."""
        return self._levels_by_spelling.get(fold(text))

    def find_tag(self, text: str) -> str | None:
        """The key of the tag with this key or name."""
        return self._tags_by_spelling.get(fold(text))

    def in_tag_order(self, keys: Iterable[str]) -> list[str]:
        """Without repeats and in the rubric's order, so that equal sets of tags compare equal."""
        order = {key: position for position, key in enumerate(self.tag_keys)}
        return sorted(set(keys), key=lambda key: (order.get(key, len(order)), key))

    @cached_property
    def _levels_by_spelling(self) -> dict[str, int]:
        numbered = list(enumerate(self.levels))
        return (
            {str(number): number for number, _level in numbered}
            | {text: number for number, level in numbered for text in level.spellings()}
            | {fold(alias): number for number, level in numbered for alias in level.aliases}
        )

    @cached_property
    def _tags_by_spelling(self) -> dict[str, str]:
        return {text: tag.key for tag in self.tags for text in tag.spellings()}


def _refuse_shared(spellings: Iterable[set[str]]) -> None:
    seen: set[str] = set()
    for texts in spellings:
        if shared := seen & texts:
            raise ValueError(_("“{text}” names two levels or two tags", text=min(shared)))
        seen |= texts


@cache
def default_rubric() -> Rubric:
    text = files("annotate.study").joinpath("default_rubric.toml").read_text(encoding="utf-8")
    return Rubric.model_validate(tomllib.loads(text))
