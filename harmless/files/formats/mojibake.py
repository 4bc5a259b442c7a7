"""Noticing text that an earlier program has destroyed. It cannot be mended, only pointed out."""

import re

from db.i18n import N_, _
from harmless.files.problems import brief

_HAN = "[\u3400-\u9fff]"
_NOT_AFTER_A_QUESTION = "(?<![嗎吗呢呀啊吧咩麼么嘛喇啦未][?])"
# Each pattern starts with a literal, which makes searching a large file quick.
_LOST_IN_LEGACY = re.compile(
    rf"\?(?:(?<={_HAN}\?){_NOT_AFTER_A_QUESTION}\?*(?:{_HAN}|[，。])|(?<=[,\t\"，。]\?)\?*{_HAN}"
    r"|(?<=[,\t\"]\?)\?{5})"
)
# In Unicode a lone mark is likelier to be punctuation, so it takes two close together.
_LOST_IN_UNICODE = re.compile(
    rf"\?(?:(?<={_HAN}\?){_NOT_AFTER_A_QUESTION}{_HAN}\?{_HAN}|(?<=[,\t\"]\?)\?{{5}})"
)
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_GARBLED = re.compile(f"[äåæçèé]{_TRAIL}{{2}}[äåæçèéãï]{_TRAIL}{{2}}")
_LOST_WARNING = N_(
    "{file}, line {line}, has “{text}”. Saving as plain CSV (Big5, cp950) seems to have "
    "destroyed Cantonese characters and left “?” in their place. They cannot be recovered "
    "from this file: save the original as XLSX or as CSV UTF-8."
)
_GARBLED_WARNING = N_(
    "{file}, line {line}, has “{text}”, which looks like Chinese that was opened in the wrong "
    "encoding and saved again. Import the original file instead."
)


class MojibakeScan:
    """Reads a file's text a piece at a time, and keeps the first sign of each kind of damage."""

    def __init__(self, file: str, *, is_unicode: bool) -> None:
        self._file = file
        self._lost = _LOST_IN_UNICODE if is_unicode else _LOST_IN_LEGACY
        self._found: dict[str, str] = {}

    def look_at(self, text: str, first_line: int) -> None:
        may_be_garbled = any(lead in text for lead in "äåæç")
        signs = ((self._lost, _LOST_WARNING), (_GARBLED, _GARBLED_WARNING))
        for pattern, wording in signs[: 1 + may_be_garbled]:
            if wording not in self._found and (found := pattern.search(text)):
                line = first_line + text.count("\n", 0, found.start())
                start = max(found.start() - 6, text.rfind("\n", 0, found.start()) + 1)
                excerpt = text[start : found.end() + 6].partition("\n")[0]
                self._found[wording] = _(wording, file=self._file, line=line, text=brief(excerpt))

    def warnings(self) -> list[str]:
        return list(self._found.values())
