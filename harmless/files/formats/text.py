"""Finding a text file's encoding. A guess is named, and a doubtful one is never made."""

import codecs
import io
from contextlib import suppress
from itertools import islice

from db.errors import UserError
from db.i18n import _
from harmless.files.formats.mojibake import MojibakeScan
from harmless.files.formats.source import Source
from harmless.files.problems import brief

NAMES = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp950": "Big5 (cp950)",
    "big5hkscs": "Big5-HKSCS",
    "gb18030": "GB18030",
    "cp1252": "Windows Western (cp1252)",
}
_LEGACY = ("cp950", "big5hkscs", "gb18030", "cp1252")
_FOREIGN = ("cp949", "cp932", "cp1251", "mac-roman")  # told apart only to be asked about
_BIG5 = {"cp950", "big5hkscs"}
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHUNK_BYTES = 2**20
_SAMPLE_LINES = 200
# Below either, chardet's answer on real Cantonese text was often wrong.
_FEWEST_BYTES, _LEAST_CONFIDENCE = 5, 0.008


class _UndecodableError(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def find_encoding(source: Source, asked: str | None) -> tuple[str, list[str]]:
    """A codec that reads all of the file, and what to tell the user about it."""
    with source.open() as stream:
        start = stream.read(64)
    marked = next((name for mark, name in _MARKS if start.startswith(mark)), None)
    codec = _codec(asked) if asked else None
    warnings = []
    if marked and codec and not codec.startswith(marked):
        warnings.append(
            _(
                "{file} is marked as {encoding}, and was read so instead of as {asked}.",
                file=source.name,
                encoding=marked.upper(),
                asked=asked,
            )
        )
    unmarked = _unmarked_utf16(start)
    stated = marked or (unmarked if codec in (None, "utf-16") else None) or codec
    try:
        warnings += _read_through(source, stated or "utf-8")
    except _UndecodableError as error:
        if stated:
            raise _not_in(source, stated, error.line) from error
        return _guess(source, error.line)
    if stated and not stated.startswith("utf") and _is_really_utf8(source):
        warnings.append(
            _(
                "{file} was read as {asked}, but looks like UTF-8. Check its text.",
                file=source.name,
                asked=asked,
            )
        )
    return stated or "utf-8", warnings


def _codec(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # refuses codecs that are not for text
        return codecs.lookup(name).name
    except (LookupError, ValueError) as error:
        raise UserError(
            _(
                "“{name}” is not an encoding. Usual ones are: {names}.",
                name=brief(name),
                names=", ".join(NAMES),
            )
        ) from error


def _unmarked_utf16(start: bytes) -> str | None:
    """A header is mostly ASCII, and in UTF-16 every other byte of that is zero."""
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) < max(len(start) / 8, 2) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _read_through(source: Source, codec: str) -> list[str]:
    """Decode the whole file, and return warnings about text that was damaged before we got it."""
    decoder = codecs.getincrementaldecoder(codec)()
    damage = MojibakeScan(source.name, is_unicode=codec.startswith("utf"))
    line = 1
    with source.open() as stream:
        while True:
            chunk = stream.read(_CHUNK_BYTES)
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                raise _UndecodableError(line + error.object.count(b"\n", 0, error.start)) from error
            except UnicodeError as error:
                raise _UndecodableError(line) from error
            if not chunk:
                return damage.warnings()
            damage.look_at(text, line)
            line += text.count("\n")


def _sample(source: Source) -> list[tuple[int, bytes]]:
    """The first lines beyond ASCII. No legacy encoding here has a line feed inside a character."""
    with source.open() as stream:
        lines = ((number, line) for number, line in enumerate(stream, 1) if not line.isascii())
        return list(islice(lines, _SAMPLE_LINES))


def _is_really_utf8(source: Source) -> bool:
    """Whether most of what is beyond ASCII, or any long line of it, is well-formed UTF-8."""
    good = bad = 0
    for _number, line in _sample(source):
        text = line.decode("utf-8", "replace")
        broken = text.count("\ufffd")
        whole = len(text) - len(text.encode("ascii", "ignore")) - broken
        if whole >= 8 and not broken:
            return True
        good, bad = good + whole, bad + broken
    return good > bad


def _guess(source: Source, first_bad_line: int) -> tuple[str, list[str]]:
    if _is_really_utf8(source):
        raise UserError(
            _(
                "{file} is mostly UTF-8, but line {line} is not: it is cut short or in another "
                "encoding. Retype that line and save the file as UTF-8, or choose its encoding. "
                "(Command line: --encoding NAME.)",
                file=source.name,
                line=first_bad_line,
            )
        )
    import chardet  # here, since nearly every file is UTF-8

    # On a whole file, the ASCII drowns a few lines of Chinese.
    sample = _sample(source)
    lines = b"".join(line for _number, line in sample)
    found = chardet.detect(lines, include_encodings=[*_LEGACY, *_FOREIGN], compat_names=False)
    readable = {}
    for codec in _LEGACY:
        with suppress(_UndecodableError):
            readable[codec] = _read_through(source, codec)
    # To chardet both are Big5, but they map some punctuation differently.
    named = _BIG5 if found["encoding"] in _BIG5 else {found["encoding"]}
    guess = next((codec for codec in readable if codec in named), None)
    has_rival = bool(readable.keys() - named - {"cp1252"})
    is_short = guess != "cp1252" and sum(byte > 127 for byte in lines) < _FEWEST_BYTES
    if guess is None or (has_rival and (is_short or found["confidence"] < _LEAST_CONFIDENCE)):
        raise _undecided(source, list(readable), *sample[0])
    return guess, [_guessed(source, guess, *sample[0]), *readable[guess]]


def _excerpt(line: bytes, codec: str) -> str:
    text = line.decode(codec, "replace")
    first = next((n for n, character in enumerate(text) if not character.isascii()), 0)
    return brief(text[max(first - 12, 0) :], 40)


def _guessed(source: Source, codec: str, number: int, line: bytes) -> str:
    return _(
        "{file} is not UTF-8, and was read as {encoding}. Line {line} then has “{text}”. If that "
        "is wrong, choose its encoding. (Command line: --encoding NAME.)",
        file=source.name,
        encoding=NAMES[codec],
        line=number,
        text=_excerpt(line, codec),
    )


def _undecided(source: Source, possible: list[str], number: int, line: bytes) -> UserError:
    message = _(
        "{file} is not UTF-8 (see line {line}), and its encoding could not be detected. Choose the "
        "encoding, or save the file as UTF-8 or XLSX. (Command line: --encoding NAME.)",
        file=source.name,
        line=number,
    )
    choices = [f"--encoding {codec}: {_excerpt(line, codec)}" for codec in possible]
    return UserError("\n  ".join([message, *choices]))


def _not_in(source: Source, codec: str, line: int) -> UserError:
    return UserError(
        _(
            "{file}, line {line}: this is not {encoding} text. Choose another encoding, or save "
            "the file as UTF-8 or XLSX. (Command line: --encoding utf-8, big5hkscs or gb18030.)",
            file=source.name,
            line=line,
            encoding=NAMES.get(codec, codec),
        )
    )
