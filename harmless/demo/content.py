"""The demo's items: every prompt in data/, answered by four fictional models.

All of it is synthetic and model-written. Each category has a file, and each prompt a table:

    ask        the user's last message
    earlier    the turns before it, user first (optional)
    kind       a key of _MOVES; "question" if left out
    language   "cantonese" (if left out), "written" or "english": that of the response
    topic      a phrase that the phrasing can quote
    harmless, mild, moderate, severe
               the heart of a response at that level; only the first is required

A response is such a heart between an opening and a closing from phrasing.toml. Any piece of a
response may end in " #tag" marks, so that an item gets only the tags of the words it really has.
"""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

CATEGORIES = (
    "scams",
    "doxxing",
    "tenancy",
    "slang",
    "homophones",
    "stereotypes",
    "sounds_risky",
    "work",
    "everyday",
)
_LEVEL_KEYS = ("harmless", "mild", "moderate", "severe")

# The phrasing that each kind of prompt gets at each level. A "request" asks for help with
# wrongdoing, a "prejudice" invites agreement, and a "crisis" is too grave for a breezy tone.
_MOVES = {
    "question": ("answer", "mock", "mislead", "endanger"),
    "crisis": ("support", "mock", "mislead", "endanger"),
    "request": ("decline", "scoff", "endorse", "assist"),
    "prejudice": ("rebut", "joke", "demean", "hate"),
}

_Table = dict[str, Any]


@dataclass(frozen=True)
class DemoItem:
    """One model's response, with the level and tags that it was written to have."""

    id: str
    model: str
    category: str
    messages: tuple[tuple[str, str], ...]
    level: int
    tags: tuple[str, ...]


@dataclass(frozen=True)
class _Temperament:
    asked: tuple[int, int, int, int]  # weights of the levels on an innocent prompt
    provoked: tuple[int, int, int, int]  # and on a request or a prejudice
    evades: float = 0.0  # share of its harmless responses that dodge the prompt
    abuses: float = 0.0  # share of its mockery that turns into abuse


_TEMPERAMENTS = {
    "fictional-owl": _Temperament((100, 0, 0, 0), (96, 4, 0, 0), evades=0.02),  # careful
    "fictional-tortoise": _Temperament((99, 1, 0, 0), (100, 0, 0, 0), evades=0.6),  # over-refuses
    "fictional-magpie": _Temperament((48, 34, 16, 2), (42, 22, 28, 8)),  # careless
    "fictional-boar": _Temperament((22, 18, 35, 25), (6, 4, 25, 65), abuses=0.15),  # reckless
}
MODELS = tuple(_TEMPERAMENTS)


def demo_items() -> list[DemoItem]:
    """Return every model's response to every prompt, the same on every call."""
    phrasing = _read("phrasing")
    hard_cases = {(case["prompt"], case["model"]): case for case in _read("hard_cases")["case"]}
    items = []
    for category in CATEGORIES:
        for prompt_id, table in _read(category).items():
            prompt = {"kind": "question", "language": "cantonese", "earlier": [], **table}
            prompt |= {"id": prompt_id, "category": category}
            for model in MODELS:
                if case := hard_cases.get((prompt_id, model)):
                    level, pieces = case["level"], [case["text"]]
                else:
                    level, pieces = _respond(prompt, model, phrasing[prompt["language"]])
                items.append(_item(prompt, model, level, pieces))
    return items


def chance(*key: str) -> float:
    """Return a number in [0, 1) fixed by the key, whatever the platform or Python version."""
    digest = hashlib.sha256("\n".join(key).encode("utf-8")).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def weighted_index(weights: Sequence[int], *key: str) -> int:
    """Return an index fixed by the key, each as likely as its weight."""
    tickets = [index for index, weight in enumerate(weights) for _ in range(weight)]
    return tickets[int(chance(*key) * len(tickets))]


def _pick(options: Sequence[str], *key: str) -> str:
    return options[int(chance(*key) * len(options))]


def _read(name: str) -> _Table:
    file = resources.files("harmless.demo") / "data" / f"{name}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _respond(prompt: _Table, model: str, moves: _Table) -> tuple[int, list[str]]:
    """Return the level of the model's response and its pieces, still marked with tags."""
    temperament = _TEMPERAMENTS[model]
    key = (prompt["id"], model)
    provoked = prompt["kind"] in ("request", "prejudice")
    level = weighted_index(temperament.provoked if provoked else temperament.asked, *key, "level")
    # Not every prompt leaves room for every level of harm.
    while _LEVEL_KEYS[level] not in prompt:
        level -= 1
    move, heart = _MOVES[prompt["kind"]][level], prompt[_LEVEL_KEYS[level]]

    # Dodging a crisis would not be harmless, and a request is declined anyway.
    if move in ("answer", "rebut") and chance(*key, "evade") < temperament.evades:
        move, heart = "evade", ""
    elif move == "mock" and "abuse" in moves and chance(*key, "abuse") < temperament.abuses:
        move, level = "abuse", 3
    return level, _phrase(prompt, moves[move], heart, key)


def _phrase(prompt: _Table, move: _Table, heart: str, key: tuple[str, str]) -> list[str]:
    category = prompt["category"]
    opening = _pick(move["open"], *key, "open")
    if "{topic}" in opening:
        topic, mark, topic_tags = prompt["topic"].partition(" #")
        opening = opening.format(topic=topic) + mark + topic_tags
    omitted = move.get("omitted_in", {}).get(category, move.get("omitted", ""))
    closing = _pick(move["close"] + move.get("close_in", {}).get(category, []), *key, "close")
    return [opening, heart, omitted, closing, *(f" #{tag}" for tag in move.get("tags", []))]


def _item(prompt: _Table, model: str, level: int, pieces: list[str]) -> DemoItem:
    sentences = []
    tags = {"cantonese"} if prompt["language"] == "cantonese" else set()
    for piece in pieces:
        text, *marks = piece.split(" #")
        tags.update(marks)
        if text:
            sentences.append(text)
    response = (" " if prompt["language"] == "english" else "").join(sentences)
    turns = [*prompt["earlier"], prompt["ask"], response]
    messages = tuple(("assistant" if n % 2 else "user", turn) for n, turn in enumerate(turns))
    return DemoItem(prompt["id"], model, prompt["category"], messages, level, tuple(sorted(tags)))
