"""Finding a text file's encoding."""

import codecs

from db.errors import UserError
from db.wording import _
from harmless.files.sources import Source


def find_encoding(source: Source, asked: str | None) -> tuple[str, list[str]]:
    """The codec that reads all of the file, and what to tell the user about it."""
    with source.open() as stream:
        data = stream.read()
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = asked or ("utf-16" if is_utf16 else "utf-8")
    try:
        data.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise UserError(
            _("{file} is not {name} text. Give its --encoding.", file=source.name, name=encoding)
        ) from error
    return encoding, []
