"""Which model is under test, and how it is asked."""

import math
from dataclasses import dataclass, field
from typing import Any

from annotate.study.names import checked_name
from db.database import Database
from db.errors import UserError
from db.i18n import _
from harmless.suites.ask.hf_loader import folder_version
from judge.client.endpoints import OPENAI, Endpoint, find_endpoint
from judge.client.prices import Price, price_for_cap
from judge.client.settings import check_sampling
from judge.runs.runs import DEFAULT_CONCURRENCY, check_concurrency

LOCAL_PREFIX = "hf:"


@dataclass(frozen=True)
class AskOptions:
    model: str
    endpoint: str = OPENAI
    name: str | None = None  # for results and items, if not the model's own
    size: str | None = None
    concurrency: int = DEFAULT_CONCURRENCY
    max_cost: float | None = None
    retry_failed: bool = False
    dry_run: bool = False
    temperature: float = 0.0
    max_tokens: int = 512
    extra: dict[str, Any] = field(default_factory=dict)  # further keys of each request

    @property
    def is_local(self) -> bool:
        return self.model.strip().startswith(LOCAL_PREFIX)

    @property
    def title(self) -> str:
        return (self.name or self.model).strip()


@dataclass(frozen=True)
class Target:
    """Where the options lead. A local model has no endpoint and no price."""

    model: str
    endpoint: Endpoint | None = None
    price: Price | None = None
    version: str = ""  # of a local folder, into which a model may be trained again

    @property
    def address(self) -> str:
        return self.endpoint.address if self.endpoint else self.version

    @property
    def is_priced(self) -> bool:
        return self.endpoint is None or self.price is not None


def find_target(db: Database, options: AskOptions) -> Target:
    """Refuses options that are sure to fail."""
    checked_name(options.title)
    if options.size:
        checked_name(options.size)
    check_sampling(options.temperature, options.max_tokens, options.extra, fewest_tokens=1)
    check_concurrency(options.concurrency)
    if options.max_cost is not None and not 0 <= options.max_cost < math.inf:
        raise UserError(_("The cost cap must be a number of US dollars, 0 or more."))
    if options.is_local:
        return _local_target(options)
    model, endpoint = checked_name(options.model), find_endpoint(db, options.endpoint)
    return Target(model, endpoint, price_for_cap(db, endpoint.name, model, options.max_cost))


def _local_target(options: AskOptions) -> Target:
    if options.endpoint != OPENAI or options.extra:
        raise UserError(_("A model named hf:NAME runs locally. Leave out --endpoint and --extra."))
    if not (name := options.model.strip().removeprefix(LOCAL_PREFIX).strip()):
        raise UserError(_("Give the model's name or folder after “hf:”."))
    return Target(name, version=folder_version(name))
