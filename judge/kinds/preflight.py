"""Before a model sees an item: the probe for its settings."""

from collections.abc import Callable

from annotate.data.items import Content, Turn
from db.i18n import _
from db.tables.judging import Outcome
from judge.client.budget import CostReservation
from judge.client.check import PROBE
from judge.client.errors import RunStoppedError, explain_unreadable
from judge.client.model import Body
from judge.client.responses import Reply
from judge.client.settings import Settings, negotiate, thinking_room
from judge.client.tokens import generous_tokens, output_limit, request_text
from judge.kinds.model_judge import ModelJudge
from judge.kinds.parse_verdict import was_thinking

_EMPTY = Content((Turn("user", ""),), "", "")


def probe(
    model: ModelJudge, reservation: CostReservation, send: Callable[[Body], Reply] | None = None
) -> None:
    """Negotiate the settings on a harmless item, and freeze them with the version.

    `send` takes the place of a direct call.
    """

    def ask(settings: Settings) -> Reply:
        body = model.requests.body(PROBE, settings)
        return send(body) if send else model.send(body, reservation)

    room = thinking_room(model.client.endpoint)
    settings, reply = negotiate(model.requests.settings, ask, was_thinking, room)
    _refuse_hopeless(model, settings, reply)
    if model.interpret(reply).outcome != Outcome.OK:
        raise RunStoppedError(explain_unreadable(model.judge.title, reply))
    model.freeze(_with_measure(model, settings, reply), reply.model)


def _refuse_hopeless(model: ModelJudge, settings: Settings, reply: Reply) -> None:
    model.stop_on_error(reply)
    if reply.outcome == Outcome.FILTERED:
        raise RunStoppedError(
            _(
                "The provider's filter blocked the prompt of {title} even with a harmless item "
                "({said}). Reword the prompt or the rubric, or use another endpoint.",
                title=model.judge.title,
                said=reply.message,
            )
        )
    body = model.requests.body(PROBE, settings)
    window = model.client.endpoint.context_tokens
    overflows = window and reply.usage and reply.usage.prompt + output_limit(body) > window
    if reply.outcome == Outcome.TOO_LONG or overflows:
        raise RunStoppedError(
            _(
                "The prompt of {title} is too long for the model even with a short item. Shorten "
                "it, or give the server a larger context.",
                title=model.judge.title,
            )
        )


def _with_measure(model: ModelJudge, settings: Settings, reply: Reply) -> Settings:
    """Note the size of the fixed text, which makes the bound on each call's cost much tighter."""
    if reply.usage is None:
        return settings
    fixed = request_text(model.requests.body(_EMPTY, settings))
    measured = {
        "tokens": reply.usage.prompt,
        "bytes": len(fixed.encode()),
        "correction": reply.usage.prompt - generous_tokens(fixed),
    }
    return settings | {"measured": measured}
