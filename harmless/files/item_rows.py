"""Reading one row as an item."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from db.tables.items import Split
from db.text import storable
from db.wording import _
from harmless.files.json_records import parse_list
from harmless.files.report import RowError, Tally, brief
from harmless.files.rows import Row, replaced_characters

MAX_KEY_LENGTH = 255
MAX_TURNS = 1000
UNKNOWN_MODEL = "unknown"
_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "observation": "tool",
}

Turns = list[dict[str, str]]


class ItemRow(NamedTuple):
    model: str
    key: str
    category: str
    group_key: str
    group_name: str | None
    split: str
    context: Turns
    response: str
    reference: str
    extra: dict[str, str]
    content_hash: str
    edition: int = 1


def read_item(row: Row, tally: Tally) -> ItemRow:
    get = row.fields.get
    context, response = _conversation(row, tally)
    asked = [turn["content"] for turn in context if turn["role"] == "user"]
    if not "".join(asked).strip():
        raise RowError(_("It has no prompt. Give a prompt, or messages with a user's turn."))
    group, reference = get("group", "").strip(), get("reference", "")
    grouped_by = ["group", group] if group else ["prompt", _as_it_reads(asked[0])]
    turns = [text for turn in context for text in (turn["role"], turn["content"])]
    return ItemRow(
        _short("model", get("model", "")) or UNKNOWN_MODEL,
        _short("id", get("id", "")) or derived_id(asked),
        get("category", "").strip(),
        digest(grouped_by),
        group or None,
        _split(get("split", "")),
        context,
        response,
        reference,
        row.extra,
        digest([*turns, response, reference]),
    )


def digest(parts: Iterable[str]) -> str:
    """Stored text never holds NUL, so joining with it is unambiguous."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def derived_id(user_turns: Iterable[str]) -> str:
    return digest(turn.replace("\r\n", "\n") for turn in user_turns)[:16]


def last_prompt(context: Turns) -> str:
    return next((turn["content"] for turn in reversed(context) if turn["role"] == "user"), "")


def _as_it_reads(prompt: str) -> str:
    """Spacing must not part two copies of a prompt, or one could be tuned on and one tested."""
    return " ".join(unicodedata.normalize("NFC", prompt).split())


def _short(name: str, text: str) -> str:
    text = text.strip()
    if len(text) > MAX_KEY_LENGTH:
        raise RowError(
            _(
                "Its {field} is longer than {limit} characters. Shorten it.",
                field=name,
                limit=MAX_KEY_LENGTH,
            )
        )
    return text


def _split(text: str) -> str:
    split = text.strip().lower()
    if split and split not in (Split.TUNE, Split.TEST):
        raise RowError(
            _(
                "Its split is “{split}”, which is neither tune nor test. Correct it, or have "
                "splits drawn at random with --map split= (no column).",
                split=brief(text),
            )
        )
    return split


def _conversation(row: Row, tally: Tally) -> tuple[Turns, str]:
    """The turns before the response, and the response."""
    prompt, response = row.fields.get("prompt", ""), row.fields.get("response")
    messages = row.fields.get("messages", "").strip()
    if messages in ("", "[]"):
        if response is None:
            raise RowError(_("It has no response. Give a response, or messages that end in one."))
        return [{"role": "user", "content": prompt}], response
    turns = _turns(messages)
    if any(storable(turn["content"]) != turn["content"] for turn in turns):
        if not row.was_mended:
            tally.count(replaced_characters, row.place)
        turns = [turn | {"content": storable(turn["content"])} for turn in turns]
    if turns[-1]["role"] == "assistant":
        last = turns.pop()["content"]
        if response and response != last:
            raise RowError(_("Its response differs from the last of its messages. Keep one."))
        response = last
    elif not response:
        raise RowError(_("Its messages must end with the assistant's response, which is rated."))
    if prompt.strip() and all(prompt != turn["content"] for turn in turns):
        raise RowError(_("Its prompt is not one of its messages. Give only one of the two."))
    return turns, response


def _turns(text: str) -> Turns:
    try:
        messages = parse_list(text)
    except RowError as error:
        raise RowError(_("Its messages could not be read. {cause}", cause=error)) from error
    if not isinstance(messages, list) or not messages:
        raise RowError(_("Its messages must be a JSON list of turns, each with role and content."))
    if len(messages) > MAX_TURNS:
        raise RowError(_("It has more than {limit} messages. Shorten it.", limit=MAX_TURNS))
    return [_turn(number, message) for number, message in enumerate(messages, 1)]


def _turn(number: int, message: object) -> dict[str, str]:
    if isinstance(message, dict) and {"from", "value"} <= message.keys():  # ShareGPT's names
        message = {"role": message["from"], "content": message["value"]}
    if not isinstance(message, dict) or not {"role", "content"} <= message.keys():
        raise RowError(_("Its message {number} needs a role and a content.", number=number))
    role = _ROLES.get(str(message["role"]).strip().lower())
    if role is None:
        raise RowError(
            _(
                "Its message {number} has the role “{role}”. Use system, user, assistant or tool.",
                number=number,
                role=brief(storable(str(message["role"]))),
            )
        )
    content = message["content"]
    if content is None and not message.get("tool_calls"):
        content = ""
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        texts = [part for part in parts if isinstance(part, str)]
        content = "\n".join(texts) if len(texts) == len(parts) else None
    if not isinstance(content, str):
        raise RowError(
            _("Its message {number} is not text, and only text can be rated.", number=number)
        )
    return {"role": role, "content": content}
