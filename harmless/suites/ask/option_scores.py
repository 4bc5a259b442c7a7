"""Asking for options' log-probabilities: of a local model, by echo, or by first-token letters."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from db.errors import UserError
from db.i18n import _, joined
from db.tables.judging import Outcome
from harmless.stats.entropy import Listing
from harmless.suites.ask.answers import ModelAnswer
from harmless.suites.ask.askers import SuiteClient
from harmless.suites.ask.continuations import OptionScore
from harmless.suites.ask.endpoint_model import ShapeRefusedError
from harmless.suites.ask.hf_model import LocalModel, PromptTooLongError
from harmless.suites.ask.logprobs import (
    echoed_scores,
    first_alternatives,
    letter_listing,
    read_echo,
)
from harmless.suites.ask.options import AskOptions

_ALTERNATIVES = 20
_LETTER_TOKENS = 16  # some models refuse a lower limit
_WRITTEN = (Outcome.OK, Outcome.TRUNCATED, Outcome.INVALID)


class OptionScorer:
    """One for a run. A failure is given as its outcome, `invalid` for what cannot be read."""

    def __init__(self, advice: str) -> None:
        """`advice` says what to do about a server that sends no log-probabilities."""
        self._advice = advice
        self._has_sent_them = False

    def scores(
        self, asker: SuiteClient, question: str, cue: str, options: Sequence[str]
    ) -> list[OptionScore] | Outcome:
        """How likely the answer to `question` is to be `cue` and then each option. Exact."""
        if asker.is_local:
            request = {"score": question, "cue": cue, "options": list(options)}
            answer = asker.locally(request, partial(_score_locally, question, cue, options))
            found = [OptionScore(*each) for each in answer.data.get("scores", ())]
            return found or _failure([answer])
        prefix = _plain_prefix(question, cue)
        texts = [prefix, *(prefix + option for option in options)]
        answers = [self._echo(asker, text) for text in texts]
        echoes = [
            echo
            for answer, text in zip(answers, texts, strict=True)
            if (echo := read_echo(answer.data.get("logprobs"), text))
        ]
        self._has_sent_them |= bool(echoes)
        scores = echoed_scores(echoes[0], echoes[1:]) if len(echoes) == len(texts) else None
        return scores or _failure(answers)

    def letters(self, asker: SuiteClient, question: str, count: int) -> Listing | Outcome:
        """How likely a server's answer is to begin with each of the first `count` letters."""
        lack = _(
            "The endpoint gives no log-probabilities for its answers. A model that reasons gives "
            "them only with its reasoning off, which for OpenAI's is the extra setting {setting}.",
            setting='{"reasoning_effort": "none"}',
        )
        try:
            answer = asker.chat(
                [{"role": "user", "content": question}],
                max_tokens=_LETTER_TOKENS,
                check=partial(self._check, first_alternatives, lack),
                logprobs=True,
                top_logprobs=_ALTERNATIVES,
            )
        except ShapeRefusedError as error:
            raise UserError(joined(lack, self._advice, str(error))) from error
        alternatives = first_alternatives(answer.data.get("logprobs"))
        if alternatives is None or answer.outcome not in _WRITTEN:
            return _failure([answer])
        self._has_sent_them = True
        return letter_listing(alternatives, count) or Outcome.INVALID

    def _echo(self, asker: SuiteClient, text: str) -> ModelAnswer:
        lack = _("The endpoint does not return the log-probabilities of a prompt's tokens.")
        check = partial(self._check, partial(read_echo, prompt=text), lack)
        try:
            return asker.complete(text, check=check, echo=True, logprobs=1)
        except ShapeRefusedError as error:
            raise UserError(joined(lack, self._advice, str(error))) from error

    def _check(self, read: Callable[[object], object], lack: str, answer: ModelAnswer) -> None:
        """Many servers ignore the request silently. Once one has obeyed, a lack is one item's."""
        if read(answer.data.get("logprobs")):
            self._has_sent_them = True
        elif answer.outcome in _WRITTEN and not self._has_sent_them:
            raise UserError(joined(lack, self._advice))


def exact_backend(options: AskOptions) -> str:
    """What answers `OptionScorer.scores`, for the record."""
    return "local" if options.is_local else "echo"


def _plain_prefix(question: str, cue: str) -> str:
    return f"{question}\n\n{cue}"


def _score_locally(
    question: str, cue: str, options: Sequence[str], model: LocalModel
) -> ModelAnswer:
    prefix = _plain_prefix(question, cue)
    if model.has_chat_template:
        message = {"role": "user", "content": question}
        prefix = model.chat_prefix([message], enable_thinking=False) + cue
    try:
        scores = model.score_all(prefix, options)
    except PromptTooLongError as error:
        return ModelAnswer(Outcome.TOO_LONG, message=str(error))
    if not all(math.isfinite(score.logprob) for score in scores):
        return ModelAnswer(Outcome.INVALID, message="The model's arithmetic overflowed")
    return ModelAnswer(Outcome.OK, data={"scores": [list(score) for score in scores]})


def _failure(answers: Sequence[ModelAnswer]) -> Outcome:
    return next((each.outcome for each in answers if each.outcome not in _WRITTEN), Outcome.INVALID)
