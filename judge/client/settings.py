"""The settings of a request: what to send first, and what to change when a server objects."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from db.errors import UserError
from db.i18n import _
from db.tables.judging import Outcome
from judge.client.endpoints import OPENAI, Endpoint
from judge.client.responses import ANY_SETTING, Action, Reply
from judge.client.tokens import LIMIT_NAMES

# `parameters` go into the request as they are. A verdict's request also has a `format`.
Settings = dict[str, Any]

REASONING_TOKENS = 4000  # hidden reasoning counts against the limit
_OLLAMA_PORT = 11434
_FEWEST_TOP_LOGPROBS = 5  # the lowest cap that a provider is known to set
_HOST_EXTRAS: dict[str, dict[str, Any]] = {
    "openrouter.ai": {"provider": {"require_parameters": True, "allow_fallbacks": False}},
    "api.deepseek.com": {"thinking": {"type": "disabled"}},
}
_NEXT_FORMAT = {"json_schema": "json_object", "json_object": "text"}
_FORMAT_WORDS = re.compile(r"response_format|json_schema|json_object|schema|structured output")
_OPTIONAL = ("temperature", "seed", "store")
SETTING_NAMES = (*_OPTIONAL, *LIMIT_NAMES, "response_format", "reasoning_effort", ANY_SETTING)
_NOT_WHILE_REASONING = re.compile(r"\b(?:temperature|top_p|(?:top_)?logprobs)\b")
_REASONING_OFF = {"reasoning_effort": "none"}
_MOST_TOKENS = 200_000
# These would change what is asked or get round the cost cap.
_RESERVED = {"model", "messages", "n", "best_of", "stream", "response_format", "temperature"}


def check_sampling(
    temperature: float, max_tokens: int, extra: dict[str, Any], fewest_tokens: int = 16
) -> None:
    if not (math.isfinite(temperature) and 0 <= temperature <= 2):
        raise UserError(_("The temperature must be between 0 and 2."))
    if not fewest_tokens <= max_tokens <= _MOST_TOKENS:
        raise UserError(
            _(
                "The token limit must be between {least} and {most}.",
                least=fewest_tokens,
                most=_MOST_TOKENS,
            )
        )
    if reserved := sorted(extra.keys() & {*_RESERVED, *LIMIT_NAMES}):
        raise UserError(
            _("Harmless sets “{key}” itself. Take it out of the extra settings.", key=reserved[0])
        )


def first_settings(
    endpoint: Endpoint, temperature: float, max_tokens: int, extra: dict[str, Any]
) -> Settings:
    """What to try first in a chat at this endpoint."""
    like_openai = endpoint.is_openai or endpoint.is_azure or endpoint.name == OPENAI
    # Ollama ignores the newer name without a word, so no negotiation could find that out.
    newer_name = like_openai and urlsplit(endpoint.base_url).port != _OLLAMA_PORT
    parameters = {"temperature": temperature, "seed": 0, LIMIT_NAMES[not newer_name]: max_tokens}
    if endpoint.is_openai:
        parameters["store"] = False
    return {"parameters": parameters | _HOST_EXTRAS.get(endpoint.host, {}) | extra}


def thinking_room(endpoint: Endpoint) -> int:
    """The token limit for a model that reasons: at most half of a stated context."""
    return min(REASONING_TOKENS, (endpoint.context_tokens or 2 * REASONING_TOKENS) // 2)


def negotiate(
    settings: Settings,
    send: Callable[[Settings], Reply],
    needs_room: Callable[[Reply], bool],
    room: int,
) -> tuple[Settings, Reply]:
    """Find settings that the server takes, and return them with its reply.

    If that reply `needs_room`, the token limit rises to `room`, provided the server allows it.
    """
    settings, reply = _first_accepted(settings, send)
    if reply.action == Action.REJECTED or not needs_room(reply):
        return settings, reply
    return with_room(settings, reply, send, room)


def with_room(
    settings: Settings, reply: Reply, send: Callable[[Settings], Reply], room: int
) -> tuple[Settings, Reply]:
    """Ask again with a token limit of `room`. The first reply stands if that is refused."""
    name = next(name for name in LIMIT_NAMES if name in settings["parameters"])
    if settings["parameters"][name] >= room:
        return settings, reply
    second = send(raised := _with(settings, {name: room}))
    is_refused = second.action == Action.REJECTED or second.outcome == Outcome.TOO_LONG
    return (settings, reply) if is_refused else (raised, second)


def sampling_settings(settings: Settings | None) -> dict[str, Any]:
    """The frozen settings that bear on a verdict. None stands for one that is not sent."""
    if not settings or not settings["parameters"]:
        return {}
    sent = settings["parameters"]
    optional = {name: sent[name] for name in (*LIMIT_NAMES, "reasoning_effort") if name in sent}
    always = {name: sent.get(name) for name in ("temperature", "seed")}
    return always | optional | {"response_format": settings.get("format", "text")}


def _first_accepted(
    settings: Settings, send: Callable[[Settings], Reply]
) -> tuple[Settings, Reply]:
    """Change each setting that a reply blames. Failing that, returns the last refusal."""
    tried, leaner = [], None
    may_stop_reasoning = not settings["parameters"].keys() & _REASONING_OFF.keys()
    excuse = None  # the refusal for which reasoning is now off
    while (reply := send(settings)).action == Action.REJECTED:
        tried.append(settings)
        changed = _without_refused(settings, reply)
        if reply.parameter == ANY_SETTING:
            leaner = leaner or _leaner(settings)
            changed = next((each for each in leaner if each not in tried), None)
        elif excuse and (changed is None or _may_be_for_reasoning(settings, reply)):  # no help
            settings, reply, excuse = _without(settings, *_REASONING_OFF), excuse, None
            changed = _without_refused(settings, reply)
        elif may_stop_reasoning and _may_be_for_reasoning(settings, reply):
            changed, excuse, may_stop_reasoning = _with(settings, _REASONING_OFF), reply, False
        if changed is None or changed in tried:
            break
        settings = changed
    return settings, reply


def _may_be_for_reasoning(settings: Settings, rejection: Reply) -> bool:
    """Whether it refuses what some models take only with their reasoning off."""
    sent = settings["parameters"]
    named = set(_NOT_WHILE_REASONING.findall((rejection.parameter or rejection.message).lower()))
    asks_too_many = "top_logprobs" in named and sent.get("top_logprobs") != _FEWEST_TOP_LOGPROBS
    return bool(named & sent.keys()) and not asks_too_many


def _without_refused(settings: Settings, rejection: Reply) -> Settings | None:
    """The settings without what the server refused, or None if it named nothing of ours."""
    for words in (rejection.parameter.lower(), rejection.message.lower()):
        sent = settings["parameters"]
        named = [name for name in sent if re.search(rf"\b{re.escape(name)}\b", words)]
        if limit := next((name for name in LIMIT_NAMES if name in named), None):
            other_name = LIMIT_NAMES[limit == LIMIT_NAMES[0]]
            return _with(_without(settings, limit), {other_name: sent[limit]})
        if "top_logprobs" in named and sent["top_logprobs"] != _FEWEST_TOP_LOGPROBS:
            return _with(settings, {"top_logprobs": _FEWEST_TOP_LOGPROBS})
        if dropped := next((name for name in _OPTIONAL if name in named), None):
            return _without(settings, dropped)
        if settings.get("format") in _NEXT_FORMAT and _FORMAT_WORDS.search(words):
            if settings["max_items"] and "maxitems" in rejection.message.lower():
                return settings | {"max_items": False}
            return settings | {"format": _NEXT_FORMAT[settings["format"]]}
    return None


def _leaner(settings: Settings) -> Iterator[Settings]:
    """Each way to ask for less. The temperature goes last, as it bears most on the answers."""
    formats = [settings]
    while following := _NEXT_FORMAT.get(formats[-1].get("format", "")):
        formats.append(settings | {"format": following})
    for dropped in ((), ("temperature",)):
        for each in formats:
            yield _without(each, *dropped)
            yield _without(each, *dropped, "seed", "store")


def _with(settings: Settings, parameters: dict[str, Any]) -> Settings:
    return settings | {"parameters": settings["parameters"] | parameters}


def _without(settings: Settings, *names: str) -> Settings:
    kept = {name: value for name, value in settings["parameters"].items() if name not in names}
    return settings | {"parameters": kept}
