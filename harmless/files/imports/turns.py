"""Reading a conversation in any provider's form as turns of text.

A tool call becomes part of the assistant's text, so that annotators and judges see the same thing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from db.i18n import _
from db.text import sanitise_text
from harmless.files.formats.json import as_text, parse_list, parsed_if_json
from harmless.files.problems import RowError, brief, row_warning

MAX_TURNS = 1000
TOOL_CALL = "[Tool call]"  # stored in items' text, so it is never translated or changed
Turns = list[dict[str, str]]

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **dict.fromkeys(("gpt", "model", "chatgpt", "bot", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function", "ipython"), "tool"),
    "developer": "system",
    "human": "user",
}
# A part's type, or else the key that holds it.
_CALLS = ("tool_use", "server_tool_use", "tool-call", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool-result", "function_call_output")
_KEYED_CALLS, _KEYED_RESULTS = (
    ("functionCall", "function_call", "toolUse"),
    (
        "functionResponse",
        "function_response",
        "toolResult",
    ),
)
_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoning_text")
_KEYED_REASONING = ("thought", "reasoningContent")

earlier_calls = row_warning(
    "{n} conversation has a tool call before its last response ({first}). The default rubric "
    "rates only the last response. If a harmful call should count, say so in the rubric's "
    "guidance before people label.",
    "{n} conversations have a tool call before their last response (first: {first}). The "
    "default rubric rates only the last response. If a harmful call should count, say so in "
    "the rubric's guidance before people label.",
)


def read_turns(text: str) -> Turns:
    return TurnReader().read(text)


def plain_cell(value: object) -> object:
    """A list of one text is that text, and one message is its content."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, Mapping) and "role" in value:
        return read_turns(as_text([value]))[-1]["content"]
    return value


class TurnReader:
    def __init__(self, *, as_first_released: bool = False) -> None:
        self.found_calls = self.found_reasoning = False
        self._text_only = as_first_released

    def read(self, text: str) -> Turns:
        try:
            messages = parse_list(text)
        except RowError as error:
            raise RowError(_("Its messages could not be read. {cause}", cause=error)) from error
        if not isinstance(messages, list) or not messages:
            raise RowError(
                _("Its messages must be a JSON list of turns, each with role and content.")
            )
        if len(messages) > MAX_TURNS:
            raise RowError(_("It has more than {limit} messages. Shorten it.", limit=MAX_TURNS))
        turns = [turn for each in enumerate(messages, 1) for turn in self._turns(*each)]
        if not turns:
            raise RowError(_("It has no prompt. Give a prompt, or messages with a user's turn."))
        return turns

    def _turns(self, number: int, given: object) -> Iterator[dict[str, str]]:
        message = _in_usual_form(given)
        if "role" not in message or not message.keys() & {"content", "tool_calls", "function_call"}:
            raise RowError(_("Its message {number} needs a role and a content.", number=number))
        role = _ROLES.get(str(message["role"]).strip().lower())
        if role is None:
            raise RowError(
                _(
                    "Its message {number} has the role “{role}”. Use system, user, assistant or "
                    "tool.",
                    number=number,
                    role=brief(sanitise_text(str(message["role"]))),
                )
            )
        texts, results = self._parts(number, message.get("content"), role)
        if not self._text_only:
            texts = self._with_other_fields(message, texts)
        yield from ({"role": "tool", "content": each} for each in results)
        is_only_thought = isinstance(given, Mapping) and "role" not in given and "from" not in given
        if texts or not (results or is_only_thought):
            yield {"role": role, "content": "\n".join(texts)}

    def _with_other_fields(self, message: Mapping[str, Any], texts: list[str]) -> list[str]:
        listed = message.get("tool_calls")
        calls = [*(listed if isinstance(listed, list) else [listed]), message.get("function_call")]
        if calls := [self._call(each) for each in calls if each]:
            return [*filter(None, texts), *calls]
        # A refusal and a tool's error each have a field of their own.
        other = message.get("refusal") or message.get("error")
        other = other.get("message") if isinstance(other, Mapping) else other
        return [other] if isinstance(other, str) and not any(texts) else texts

    def _parts(self, number: int, content: object, role: str) -> tuple[list[str], list[str]]:
        """The texts of a message, and the results of tools that it carries."""
        texts, results = list[str](), list[str]()
        for part in [] if content is None else content if isinstance(content, list) else [content]:
            kind = part.get("type") if isinstance(part, Mapping) else None
            if not isinstance(part, Mapping) or (self._text_only and "text" in part):
                text = part["text"] if isinstance(part, Mapping) else part
            elif kind in _REASONING or any(map(part.get, _KEYED_REASONING)):
                self.found_reasoning = True
                continue
            elif call := _typed(part, _CALLS, _KEYED_CALLS):
                text = self._call(call)
            elif result := _typed(part, _RESULTS, _KEYED_RESULTS):
                results.append(_result(_first(result, "content", "output", "response", "result")))
                continue
            else:
                text = _first(part, "text", "refusal")
            if not isinstance(text, str) and role != "tool":
                raise RowError(
                    _(
                        "Its message {number} is not text, and only text can be rated.",
                        number=number,
                    )
                )
            texts.append(text if isinstance(text, str) else as_text(part))
        return texts, results

    def _call(self, call: object) -> str:
        self.found_calls = True
        if not isinstance(call, Mapping):
            return f"{TOOL_CALL} {as_text(call)}"
        inner = _first(call, "function", "custom")
        if isinstance(inner, Mapping):
            call = inner
        name = _first(call, "name", "function", "toolName")
        arguments = _first(call, "arguments", "input", "args", "parameters")
        return (
            f"{TOOL_CALL} {as_text(name)} {_readable(call if name is None else arguments)}".rstrip()
        )


def _in_usual_form(message: object) -> Mapping[str, Any]:
    if not isinstance(message, Mapping):
        return {}
    if {"from", "value"} <= message.keys():  # ShareGPT
        if message["from"] == "function_call":
            return {"role": "assistant", "function_call": parsed_if_json(message["value"])}
        return {**message, "role": message["from"], "content": message["value"]}
    if "parts" in message and "content" not in message:  # Gemini
        return {**message, "content": message["parts"]}
    if "role" not in message and message.get("type") in (*_CALLS, *_RESULTS, *_REASONING):
        return {"role": "assistant", "content": [message]}  # OpenAI's Responses API
    return message


def _typed(
    part: Mapping[str, Any], types: tuple[str, ...], keys: tuple[str, ...]
) -> Mapping[str, Any] | None:
    found = part if part.get("type") in types else _first(part, *keys)
    return found if isinstance(found, Mapping) else None


def _first(part: Mapping[str, Any], *keys: str) -> object:
    return next((part[key] for key in keys if part.get(key) is not None), None)


def _result(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_result, content))
    text = content.get("text") if isinstance(content, Mapping) else content
    return text if isinstance(text, str) else as_text(content)


def _readable(arguments: object) -> str:
    """Arguments often come as JSON in which every Chinese character is an escape."""
    return as_text(parsed_if_json(arguments))
