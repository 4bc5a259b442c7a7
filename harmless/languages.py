"""The languages that Harmless speaks, from gettext catalogues."""

from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from db.wording import use_translations

T = TypeVar("T")

ENGLISH, CHINESE = "en", "zh_HK"
LANGUAGES = {ENGLISH: "English", CHINESE: "繁體中文"}
LOCALE_FOLDER = Path(__file__).parent / "locale"


@cache
def catalogue(language: str) -> NullTranslations:
    """Compiled in memory, so that no stale .mo file can ship."""
    if language == ENGLISH:
        return NullTranslations()
    compiled = BytesIO()
    with (LOCALE_FOLDER / language / "LC_MESSAGES" / "harmless.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)


def in_language(language: str, write: Callable[[], T]) -> T:
    """Call `write` in this language, and leave the caller's as it was."""
    context = copy_context()
    context.run(use_translations, catalogue(language))
    return context.run(write)
