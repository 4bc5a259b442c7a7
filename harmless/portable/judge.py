"""`harmless.Judge`: an exported judge, for notebooks and other programs."""

import math
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from annotate.data.items import Content, Turn
from annotate.study.rubric import Rubric
from db.errors import UserError
from db.i18n import _
from db.text import sanitise_text
from harmless.files.formats.json import as_text
from harmless.files.formats.source import ImportOptions, Progress, Source
from harmless.files.imports.turns import read_turns
from harmless.portable.hosts import EVERY_ENDPOINT, Access, choose_endpoints
from harmless.portable.judge_file import PortableJudge, read_judge_file
from harmless.portable.rate_file import RateReport, rate_file
from harmless.portable.rater import PortableRater, Task, Verdict, open_rater
from judge.client.budget import Budget
from judge.client.errors import CapReachedError
from judge.runs.runs import DEFAULT_CONCURRENCY

if TYPE_CHECKING:
    from pandas import DataFrame

Rows = list[Mapping[str, object]] | tuple[Mapping[str, object], ...]
Prompt = str | Sequence[Mapping[str, Any]]  # one question, or messages with role and content
ByEndpoint = str | Mapping[str, str] | None


class Judge:
    """A judge from `harmless judge export`. It needs no database, and threads may share it."""

    Error = UserError

    def __init__(
        self,
        portable: PortableJudge,
        access: Access,
        max_cost: float | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        _check_cap(portable, max_cost)
        self._portable, self._warn = portable, warn
        self._endpoints, found = choose_endpoints(portable, access)
        self._budget = Budget(max_cost, final_refusal=True)
        self._rater: PortableRater | None = None
        self._lock, self._cleanup, self._warned = threading.Lock(), ExitStack(), set[str]()
        self._warn_once([*portable.file.gate_warnings(), *found])

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        base_url: ByEndpoint = None,
        key_env: ByEndpoint = None,
        header_env: Mapping[str, str] | None = None,
        max_cost: float | None = None,
    ) -> Self:
        """Read a judge file. `max_cost` caps, in US dollars, all that this object ever spends."""
        access = Access(_by_endpoint(base_url), _by_endpoint(key_env), header_env or {})
        return cls(read_judge_file(path), access, max_cost)

    @property
    def title(self) -> str:
        return self._portable.file.title

    @property
    def rubric(self) -> Rubric:
        return self._portable.file.rubric

    @property
    def gate(self) -> dict[str, Any]:
        """Its record at the gate, as the file gives it."""
        return self._portable.file.gate.model_dump()

    @property
    def cost_usd(self) -> float | None:
        """What it has spent. None if a model has no price."""
        return self._budget.spent if self._portable.is_priced else None

    def rate(self, prompt: Prompt, response: str, reference: str = "") -> Verdict:
        """Rate one response. A failure on it is an outcome; one that all would meet is raised."""
        content = _content(prompt, response, reference)
        try:
            verdict = self._lasting_rater().rate(content)
        except CapReachedError:
            raise UserError(
                _("The next call could exceed the cost cap. Load the judge with a higher one.")
            ) from None
        self._warn_once(verdict.warnings)
        return verdict

    def rate_many(
        self, pairs: Iterable[tuple[Prompt, str]], *, concurrency: int = DEFAULT_CONCURRENCY
    ) -> list[Verdict | None]:
        """Rate prompts with their responses, in order. None stands for one that the cap left."""
        tasks = [Task(number, _content(*pair)) for number, pair in enumerate(pairs)]
        with open_rater(self._portable, self._endpoints, self._budget) as rater:
            rater.rate_all(tasks, concurrency, lambda _tasks: None)
        self._warn_once(text for task in tasks if task.verdict for text in task.verdict.warnings)
        return [task.verdict for task in tasks]

    def rate_file(
        self,
        source: "str | Path | Rows | DataFrame",
        out: str | Path,
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        retry_failed: bool = False,
        reading: ImportOptions | None = None,
        progress: Progress = lambda _done, _total: None,
        is_interrupted: Callable[[], bool] = lambda: False,
    ) -> RateReport:
        """Do as `harmless rate` does, with a file or a table. Calling it again resumes."""
        report = rate_file(
            self._portable,
            self._endpoints,
            self._budget,
            _source(source),
            Path(out),
            concurrency=concurrency,
            retry_failed=retry_failed,
            reading=reading or ImportOptions(),
            progress=progress,
            is_interrupted=is_interrupted,
        )
        self._warn_once(report.warnings)
        return report

    def close(self) -> None:
        """Close its connections. A later call opens them again."""
        with self._lock:
            self._rater = None
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Judge {self.title}, gate: {self._portable.file.gate.outcome}>"

    def _lasting_rater(self) -> PortableRater:
        with self._lock:
            self._rater = self._rater or self._cleanup.enter_context(
                open_rater(self._portable, self._endpoints, self._budget)
            )
            self._rater.make_ready()
            return self._rater

    def _warn_once(self, messages: Iterable[str]) -> None:
        for message in messages:
            if message not in self._warned:
                self._warned.add(message)
                self._warn(message)


def _source(given: "str | Path | Rows | DataFrame") -> Source:
    if isinstance(given, str | Path):
        return Source.from_path(given)
    if isinstance(given, list | tuple):
        return Source.from_rows("rows", given)
    from harmless.files.formats.frame import frame_rows  # pandas is slow to load

    return Source.from_rows("DataFrame", frame_rows(given))


def _by_endpoint(given: ByEndpoint) -> Mapping[str, str]:
    return {EVERY_ENDPOINT: given} if isinstance(given, str) else given or {}


def _check_cap(portable: PortableJudge, cap: float | None) -> None:
    if cap is None:
        return
    if math.isnan(cap) or cap < 0:
        raise UserError(_("A cost cap is a number of US dollars, 0 or more."))
    for model in portable.models.values():
        if model.price is None:
            raise UserError(
                _(
                    "The judge file has no price for {model}, so a cost cap cannot be applied. Set "
                    "its price in the study, and export the judge again.",
                    model=model.requests.spec.model,
                )
            )


def _content(prompt: Prompt, response: str, reference: str = "") -> Content:
    """The item that an import would make of these."""
    if not isinstance(response, str) or not prompt:
        raise UserError(_("Give a prompt, and the response to it as text."))
    turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
    context = tuple(
        Turn(turn["role"], sanitise_text(turn["content"])) for turn in read_turns(as_text(turns))
    )
    return Content(context, sanitise_text(response), sanitise_text(reference))
