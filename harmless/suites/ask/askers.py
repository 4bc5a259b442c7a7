"""What a suite puts its questions to. No request is made twice, in one run or over many."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from typing import Any

from db.tables.judging import Outcome
from db.text import sanitise_text
from harmless.suites.ask.answer_cache import AnswerCache, request_key
from harmless.suites.ask.answers import Check, Messages, ModelAnswer
from harmless.suites.ask.endpoint_model import COMPLETIONS_PATH, ModelRequest, RemoteModel
from harmless.suites.ask.hf_loader import load
from harmless.suites.ask.hf_model import LocalModel
from harmless.suites.ask.options import AskOptions, Target
from judge.client.errors import HaltedError
from judge.client.retry import CHAT_PATH
from judge.client.tokens import likely_tokens, request_text

Compute = Callable[[LocalModel], ModelAnswer]

_USUAL_ANSWER_TOKENS = 300


class SuiteClient(ABC):
    def __init__(self, options: AskOptions, stored: dict[str, ModelAnswer]) -> None:
        self.is_local = options.is_local
        self._options = options
        self._stored = {key: each for key, each in stored.items() if not self._retries(each)}

    def chat(
        self,
        messages: Messages,
        *,
        max_tokens: int | None = None,
        check: Check | None = None,
        **parameters: Any,
    ) -> ModelAnswer:
        limit, temperature = max_tokens or self._options.max_tokens, self._options.temperature
        request = self._request(CHAT_PATH, {"messages": messages}, limit, parameters)
        if self.is_local:
            return self._answer(request, lambda model: model.chat(messages, limit, temperature))
        return self._answer(request, check=check)

    def complete(
        self, prompt: str, *, check: Check | None = None, **parameters: Any
    ) -> ModelAnswer:
        """One token, at an endpoint."""
        request = self._request(COMPLETIONS_PATH, {"prompt": prompt}, 1, parameters)
        return self._answer(request, check=check)

    def locally(self, request: dict[str, Any], compute: Compute) -> ModelAnswer:
        """`request` must hold all that decides the answer."""
        return self._answer(ModelRequest("", request, {}), compute)

    def _request(
        self, path: str, content: dict[str, Any], limit: int, parameters: dict[str, Any]
    ) -> ModelRequest:
        sampling = {"temperature": float(self._options.temperature), "max_tokens": limit}
        return ModelRequest(path, content, self._options.extra | sampling | parameters)

    def _retries(self, answer: ModelAnswer) -> bool:
        is_failure = not answer.is_response
        return answer.outcome == Outcome.ERROR or (is_failure and self._options.retry_failed)

    @abstractmethod
    def _answer(
        self, request: ModelRequest, compute: Compute | None = None, check: Check | None = None
    ) -> ModelAnswer: ...


class DryRunClient(SuiteClient):
    """Counts what a run would ask, and calls nothing."""

    def __init__(self, options: AskOptions, stored: dict[str, ModelAnswer]) -> None:
        super().__init__(options, stored)
        self.requests = self.prompt_tokens = self.completion_tokens = 0
        used = [each.usage.completion for each in stored.values() if each.usage]
        self._usual_tokens = round(fmean(used)) if used else _USUAL_ANSWER_TOKENS

    def _answer(
        self, request: ModelRequest, compute: Compute | None = None, check: Check | None = None
    ) -> ModelAnswer:
        key = request_key(vars(request))
        if key not in self._stored:
            tokens = min(self._usual_tokens, request.wanted.get("max_tokens", 0))
            self.requests += 1
            self.prompt_tokens += likely_tokens(request_text(request.content)) if tokens else 0
            self.completion_tokens += tokens
            # Of the likely length, since a later turn pays for it again.
            self._stored[key] = ModelAnswer(Outcome.OK, "…" * tokens)
        return self._stored[key]


class LiveClient(SuiteClient):
    """Asks for real. Safe to share between threads, unless the model is local."""

    def __init__(
        self,
        options: AskOptions,
        stored: dict[str, ModelAnswer],
        target: Target,
        cache: AnswerCache,
        remote: RemoteModel | None,
        halt: threading.Event,
    ) -> None:
        super().__init__(options, stored)
        self.asked = 0
        self.outcomes: Counter[Outcome] = Counter()  # of distinct requests, stored ones included
        self.shapes: dict[str, dict[str, Any]] = {}  # the settings that were wanted
        self.local: LocalModel | None = None
        self._target, self._cache, self._remote, self._halt = target, cache, remote, halt
        self._counted: set[str] = set()
        self._turns: dict[str, threading.Lock] = {}
        self._lock = threading.Lock()

    def _answer(
        self, request: ModelRequest, compute: Compute | None = None, check: Check | None = None
    ) -> ModelAnswer:
        key = request_key(vars(request))
        with self._turns.setdefault(key, threading.Lock()):
            is_fresh = key not in self._stored
            if is_fresh:
                answer, price = self._ask(request, compute, check), self._target.price
                cost = price.of(answer.usage) if price and answer.usage else None
                self._cache.store(key, answer, cost)
                self._stored[key] = answer
        with self._lock:
            self.asked += is_fresh
            self.outcomes[self._stored[key].outcome] += key not in self._counted
            self._counted.add(key)
            if request.wanted:
                self.shapes[request.shape] = request.wanted
        return self._stored[key]

    def _ask(
        self, request: ModelRequest, compute: Compute | None, check: Check | None
    ) -> ModelAnswer:
        if self._halt.is_set():
            raise HaltedError
        if self._remote:
            return self._remote.ask(request, check)
        assert compute, "a local model takes no request that is meant for an endpoint"
        if self.local is None:
            self.local = load(self._target.model)
            self._cache.pin.check(sanitise_text(self.local.version))
        answer = compute(self.local)
        return replace(answer, text=sanitise_text(answer.text))
