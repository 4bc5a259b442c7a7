"""The languages of the interface, from gettext catalogues."""

from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from db.wording import use_translations

ENGLISH, CHINESE = "en", "zh_HK"
LANGUAGES = {ENGLISH: "English", CHINESE: "繁體中文"}
LOCALE_FOLDER = Path(__file__).parents[1] / "locale"


def speak(chosen: str | None, browser_language: str | None = None) -> str:
    """Use a person's own choice, else their browser's, for this thread or task."""
    is_chinese = (browser_language or "").lower().startswith(("zh", "yue"))
    language = chosen if chosen in LANGUAGES else CHINESE if is_chinese else ENGLISH
    use_translations(_catalogue(language))
    return language


@cache
def _catalogue(language: str) -> NullTranslations:
    """Compiled in memory, so that no stale .mo file can ship."""
    if language == ENGLISH:
        return NullTranslations()
    compiled = BytesIO()
    with (LOCALE_FOLDER / language / "LC_MESSAGES" / "harmless.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)
