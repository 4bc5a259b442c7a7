"""A stored sheet as a file. Every format holds the status, the provenance and the caveats."""

from collections.abc import Callable

from db.wording import in_english
from harmless.jsontext import to_json
from harmless.publish.formats.latex import latex
from harmless.publish.formats.leaderboard import leaderboard
from harmless.publish.formats.markdown import markdown
from harmless.publish.formats.tables import score_csv
from harmless.publish.formats.workbook import workbook
from harmless.publish.scores import Scores, restored_scores
from harmless.publish.stored import Content

_WRITERS: dict[str, Callable[[Scores, str], bytes]] = {
    ".xlsx": workbook,
    ".html": leaderboard,
    ".csv": score_csv,
    ".md": markdown,
    ".tex": latex,
}
FORMATS = (*_WRITERS, ".json")


def render(ending: str, content: Content) -> bytes:
    if ending == ".json":
        return f"{to_json(content)}\n".encode()
    with in_english():
        return _WRITERS[ending](restored_scores(content), content["published_at"])
