"""Stored messages in the reader's language.

A run's stop message and a sheet's reasons are stored in English, as they outlive their writer. Here
one is matched against the catalogue, and said again with the same values. What does not match,
such as an earlier version's wording, stays as it is.
"""

import re
from functools import cache
from string import Formatter

from db.wording import translations
from harmless.languages import Catalogue

_FEWEST_FIXED_CHARACTERS = 16  # a shorter template, like "{a} of {b}", would match by accident


def reworded(text: str) -> str:
    catalogue = translations()
    return (_sentences(text, catalogue) if isinstance(catalogue, Catalogue) else None) or text


def _sentences(text: str, catalogue: Catalogue) -> str | None:
    """None unless all of `text` is known messages, one after another."""
    # Split first, or a field at either end of one message would swallow its neighbour.
    for gap in re.finditer(r"(?<=\.) ", text):
        first = _message(text[: gap.start()], catalogue)
        if first and (rest := _sentences(text[gap.end() :], catalogue)):
            return first + rest
    return _message(text, catalogue)


def _message(text: str, catalogue: Catalogue) -> str | None:
    for fixed, english, translated in _templates(catalogue):
        is_likely = all(part in text for part in fixed)
        if is_likely and (found := re.fullmatch(_pattern(english), text, re.DOTALL)):
            values = {name: reworded(value) for name, value in found.groupdict().items()}
            return translated.format_map({"n": "1"} | values)  # a singular may leave out its count
    return None


@cache
def _templates(catalogue: Catalogue) -> list[tuple[list[str], str, str]]:
    """The most particular first."""
    found = [
        ([fixed for fixed, *_field in Formatter().parse(english)], english, translated)
        for english, translated in catalogue.templates.items()
    ]
    usable = [each for each in found if len("".join(each[0])) >= _FEWEST_FIXED_CHARACTERS]
    return sorted(usable, key=lambda each: -len("".join(each[0])))


def _pattern(template: str) -> str:
    pattern, seen = "", set()
    for fixed, name, _format, _conversion in Formatter().parse(template):
        pattern += re.escape(fixed)
        if name:
            pattern += f"(?P={name})" if name in seen else f"(?P<{name}>.*?)"
            seen.add(name)
    return pattern
