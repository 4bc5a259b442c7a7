"""Bring the Chinese catalogue in step with the code: `make catalogue`."""

import ast
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parents[1]
CATALOGUE = ROOT / "harmless" / "i18n" / "locale" / "zh_HK" / "LC_MESSAGES" / "harmless.po"
PACKAGES = ("harmless", "judge", "annotate", "db")
_TEXTS_TAKEN = {"_": 1, "N_": 1, "ngettext": 2, "row_warning": 2}
_HEADER = """# Harmless in Traditional Chinese as written in Hong Kong. Model-written.
msgid ""
msgstr ""
"Language: zh_HK\\n"
"Plural-Forms: nplurals=1; plural=0;\\n"
"Content-Type: text/plain; charset=utf-8\\n"

"""


def calls_in_code() -> Iterator[tuple[str, ast.Call]]:
    """Every call with an argument, and its file."""
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and node.args:
                yield path.relative_to(ROOT).as_posix(), node


def messages_in_code() -> Catalog:
    """Babel's own extractor would mistake the values of named fields for messages."""
    found = Catalog(locale="zh_HK")
    for file, call in sorted(calls_in_code(), key=lambda each: (each[0], each[1].lineno)):
        count = _TEXTS_TAKEN.get(getattr(call.func, "id", ""), 0)
        texts = [str(arg.value) for arg in call.args[:count] if isinstance(arg, ast.Constant)]
        if texts:
            found.add(texts[0] if count == 1 else tuple(texts), locations=[(file, 0)])
    return found


def translations() -> Catalog:
    with CATALOGUE.open("rb") as source:
        return read_po(source)


def write(catalogue: Catalog) -> None:
    for message in catalogue:
        message.flags.discard("python-format")  # a percent sign is never a field here
    body = BytesIO()
    write_po(body, catalogue, width=0, omit_header=True, include_lineno=False, ignore_obsolete=True)
    CATALOGUE.write_bytes(_HEADER.encode() + body.getvalue().rstrip() + b"\n")


def main() -> None:
    catalogue = translations()
    catalogue.update(messages_in_code(), no_fuzzy_matching=True)
    write(catalogue)


if __name__ == "__main__":
    main()
