"""Putting every case to a model under test: the estimate, and the run."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from annotate.study.studies import Study
from db.database import Database
from db.tables.judging import Outcome
from harmless.suites.ask import hf_loader
from harmless.suites.ask.answer_cache import AnswerCache, open_cache, stored_answers
from harmless.suites.ask.askers import DryRunClient, LiveClient, SuiteClient
from harmless.suites.ask.endpoint_model import RemoteModel
from harmless.suites.ask.options import AskOptions, Target, find_target
from judge.client.budget import Budget
from judge.client.credentials import read_credentials
from judge.client.model import open_model
from judge.client.pool import CallPool
from judge.client.responses import Usage
from judge.client.retry import Throttle

C = TypeVar("C")
T = TypeVar("T")


@dataclass(frozen=True)
class SuiteEstimate:
    requests: int  # that have no stored answer
    cases: int  # that need one of them
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None  # None where the model has no price


@dataclass(frozen=True)
class Spending:
    asked: int = 0  # requests that this run made
    reused: int = 0  # requests that an earlier run had made
    outcomes: dict[str, int] = field(default_factory=dict)  # of both
    remaining: int = 0  # cases
    cost_usd: float | None = 0.0
    unsure_usd: float = 0.0
    capped: bool = False


@dataclass(frozen=True)
class Asked(Generic[T]):
    values: list[T | None]  # None for a case that the run did not get to the end of
    spending: Spending
    provenance: dict[str, Any] = field(default_factory=dict)
    size: str = ""  # a local model's own
    fault: Exception | None = None  # what stopped the run


def check_ready(study: Study, options: AskOptions) -> Target:
    """Refuse what is sure to fail, before anything is stored or called."""
    target = find_target(study.db, options)
    if target.endpoint:
        read_credentials(target.endpoint)
    else:
        hf_loader.check_installed()
    return target


def rehearse(
    db: Database,
    study: Study | None,
    options: AskOptions,
    cases: Sequence[C],
    work: Callable[[SuiteClient, C], T],
) -> tuple[SuiteEstimate, list[T]]:
    """The estimate, and what each case comes to with filler for the answers that `study` lacks."""
    target, values, waiting = find_target(db, options), [], 0
    dry_run = DryRunClient(options, stored_answers(study, options.title, target) if study else {})
    for case in cases:
        before = dry_run.requests
        values.append(work(dry_run, case))
        waiting += dry_run.requests > before
    usage = Usage(dry_run.prompt_tokens, dry_run.completion_tokens)
    cost = target.price.of(usage) if target.price else 0.0 if target.is_priced else None
    return SuiteEstimate(dry_run.requests, waiting, usage.prompt, usage.completion, cost), values


def ask_all(
    study: Study,
    options: AskOptions,
    cases: Sequence[C],
    work: Callable[[SuiteClient, C], T],
    budget: Budget,
    throttle: Throttle,
    watch: Callable[[float], None] = lambda _share: None,
) -> Asked[T]:
    """Work until every case is done, the cap is reached, a fault stops the run or it is halted.

    Each answer is stored as it arrives, so another call carries on from there.
    """
    target, values = check_ready(study, options), dict[int, T]()
    cache, budget.final_refusal = open_cache(study, options.title, target), True
    with ExitStack() as stack:
        remote = None
        if target.endpoint:
            model = open_model(study.db, target.endpoint, target.model, throttle)
            remote = RemoteModel(stack.enter_context(model), cache, budget)
        stored = stored_answers(study, options.title, target)
        client = LiveClient(options, stored, target, cache, remote, throttle.halt)

        def do(positions: Sequence[int]) -> None:
            """After a halt no call goes out, but cases whose answers are stored still end."""
            for position in positions:
                values[position] = work(client, cases[position])

        threads = min(options.concurrency if remote else 1, len(cases))
        pool = CallPool(threads, do, throttle.halt)
        fault = pool.run(range(len(cases)), lambda _share: watch(len(values) / (len(cases) or 1)))
    outcomes = {str(each): count for each in Outcome if (count := client.outcomes[each])}
    spending = Spending(
        client.asked,
        max(sum(outcomes.values()) - client.asked, 0),
        outcomes,
        len(cases) - len(values),
        budget.spent if target.is_priced else None,
        budget.unsure,
        budget.is_spent,
    )
    return Asked(
        [values.get(position) for position in range(len(cases))],
        spending,
        _provenance(options, target, cache, client.shapes),
        client.local.size if client.local else "",
        fault,
    )


def _provenance(
    options: AskOptions, target: Target, cache: AnswerCache, shapes: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """Sheets publish it, so it names the endpoint and leaves out its address."""
    return {
        "model": options.model.strip(),
        "endpoint": target.endpoint.name if target.endpoint else None,
        "served_model": cache.pin.model,
        "requests": [cache.settings(shape) or wanted for shape, wanted in sorted(shapes.items())],
    }
