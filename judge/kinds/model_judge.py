"""What the kinds that call a model share: their requests, the pinned model and the fallback."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import ClassVar
from urllib.parse import quote

from sqlalchemy import select

from annotate.data.items import Content
from annotate.study.names import checked_name
from annotate.study.rubric import Rubric
from annotate.study.studies import Study, rubric_at
from db.database import Database
from db.errors import UserError
from db.i18n import _
from db.tables.judging import JudgeVersion, Outcome, Verdict
from judge.client.budget import CostReservation
from judge.client.check import PROBE
from judge.client.endpoints import Endpoint, find_endpoint
from judge.client.errors import CapReachedError, RunStoppedError, explain
from judge.client.model import Body, ModelClient, ModelPin, open_model
from judge.client.responses import Action, Reply
from judge.client.retry import CHAT_PATH, Throttle
from judge.client.settings import SETTING_NAMES, Settings
from judge.client.tokens import generous_tokens, request_text
from judge.rater import JudgeAnswer, Rater, WorkItem
from judge.spec import JudgeSpec
from judge.versions import Judge, as_judge, judge_by_id, with_members

HANDED_OVER = (Outcome.FILTERED, Outcome.REFUSED)


@dataclass(frozen=True, kw_only=True)
class ModelSpec(JudgeSpec, ABC):
    """A kind that sends one request for each item."""

    calls_model = True
    path: ClassVar[str] = CHAT_PATH
    usual_answer_tokens: ClassVar[int] = 100  # for estimates

    model: str
    endpoint: str
    address: str

    @abstractmethod
    def first_settings(self, db: Database) -> Settings:
        """What `make_ready` tries first."""

    @abstractmethod
    def make_ready(self, model: "ModelJudge", reservation: CostReservation) -> None:
        """Find the settings that the model takes, and freeze them, before it sees an item."""

    @abstractmethod
    def request(self, settings: Settings, rubric: Rubric, content: Content) -> Body: ...

    @abstractmethod
    def read(self, reply: Reply, rubric: Rubric) -> JudgeAnswer:
        """The verdict in a reply that is no failure."""

    def open_rater(
        self, study: Study, judge_id: int, throttle: Throttle
    ) -> AbstractContextManager[Rater]:
        return open_models(study, judge_by_id(study, judge_id), throttle)

    @staticmethod
    def located(study: Study, model: str, endpoint: str) -> tuple[str, str, str]:
        """The checked `model`, `endpoint` and `address`, for `create`."""
        found = find_endpoint(study.db, endpoint)
        return checked_name(model), found.name, found.address


@dataclass(frozen=True)
class Requests:
    """The exact requests of a version. Building one calls nothing."""

    judge: Judge
    rubric: Rubric
    settings: Settings

    @property
    def spec(self) -> ModelSpec:
        return model_spec(self.judge)

    @property
    def url(self) -> str:
        base, versioned, query = self.spec.address.partition("?")
        if not versioned:
            return base + self.spec.path
        deployment = quote(self.spec.model, safe="")
        return f"{base}/openai/deployments/{deployment}{self.spec.path}?{query}"

    def body(self, content: Content, trying: Settings | None = None) -> Body:
        """`trying` are settings that are not frozen yet."""
        return self.spec.request(trying or self.settings, self.rubric, content)

    def most_tokens(self, body: Body) -> int:
        """The fixed text as the probe measured it, and a token for each other byte."""
        text = request_text(body)
        if measured := self.settings.get("measured"):
            return int(measured["tokens"] + max(len(text.encode()) - measured["bytes"], 0))
        return len(text.encode()) if self.judge.settings else generous_tokens(text)


def model_spec(judge: Judge) -> ModelSpec:
    if not isinstance(judge.spec, ModelSpec):
        raise UserError(_("The judge {name} sends no requests.", name=judge.title))
    return judge.spec


def requests_of(study: Study, judge: Judge) -> Requests:
    """With the frozen settings, or before the probe with those that it will try first."""
    settings = judge.settings or model_spec(judge).first_settings(study.db)
    with study.db.read() as session:
        return Requests(judge, rubric_at(session, study, judge.rubric_version), settings)


def endpoint_of(study: Study, judge: Judge) -> Endpoint:
    """The version's endpoint, if it is still where it was."""
    endpoint = find_endpoint(study.db, judge.spec.endpoint)
    if endpoint.address != judge.spec.address:
        raise UserError(
            _(
                "{title} was made for {old}, but the endpoint {endpoint} is now at {new}. Change "
                "it back, or make a new version on the Judge page. (Command line: `harmless judge "
                "renew {name}`.)",
                title=judge.title,
                name=judge.name,
                endpoint=endpoint.name,
                old=judge.spec.address,
                new=endpoint.address,
            )
        )
    return endpoint


class ModelJudge:
    """A version at its endpoint. It stores nothing, and so also works outside a study."""

    def __init__(self, requests: Requests, client: ModelClient) -> None:
        self.requests, self.client = requests, client

    @property
    def judge(self) -> Judge:
        return self.requests.judge

    def ceiling(self, body: Body) -> float:
        """The most that one try of this request can cost."""
        priced = self.client.price
        return self.client.ceiling(body, self.requests.most_tokens(body)) if priced else 0.0

    def send(self, body: Body, reservation: CostReservation) -> Reply:
        return self.client.send(body, reservation, self.ceiling(body), self.requests.spec.path)

    def ask(self, content: Content, reservation: CostReservation) -> JudgeAnswer:
        body = self.requests.body(content)
        reply = self.over_window(body) or self.send(body, reservation)
        if reply.action == Action.REJECTED and reply.parameter in SETTING_NAMES:
            raise RunStoppedError(self.explain_refused_setting(reply))
        answer = self.read(reply)
        if self.client.seems_down(reply):
            # If even a harmless request fails, the errors are no item's fault.
            with suppress(CapReachedError):
                self.stop_on_error(self.send(self.requests.body(PROBE), reservation))
        return answer

    def stop_on_error(self, reply: Reply) -> None:
        if reply.outcome == Outcome.ERROR:
            raise RunStoppedError(explain(self.client.endpoint, reply))

    def over_window(self, body: Body) -> Reply | None:
        measured = self.requests.settings.get("measured")
        return self.client.over_window(body, measured["correction"] if measured else 0)

    def read(self, reply: Reply) -> JudgeAnswer:
        answer = self.interpret(reply)
        return replace(
            answer,
            raw=reply.raw,
            reasoning=reply.reasoning or answer.reasoning,
            served_model=reply.model,
            usage=reply.usage,
        )

    def interpret(self, reply: Reply) -> JudgeAnswer:
        if reply.action != Action.ANSWER:
            return JudgeAnswer(reply.outcome, reason=reply.message)
        return self.requests.spec.read(reply, self.requests.rubric)

    def freeze(self, settings: Settings, served_model: str | None) -> None:
        """Use these settings from now on."""
        judge = replace(self.judge, settings=settings)
        self.requests = replace(self.requests, judge=judge, settings=settings)

    def stored_answer(self, item_id: int) -> JudgeAnswer | None:
        """What it said of this item in a run of its own."""
        return None

    def explain_refused_setting(self, reply: Reply) -> str:
        return _(
            "The model refuses a setting that is frozen in {title} ({said}). Use the endpoint "
            "for which the judge was made, or renew it in its study and export it again.",
            title=self.judge.title,
            said=reply.message,
        )


class StudyModelJudge(ModelJudge):
    """A version in its study, which keeps its settings and holds fixed the model that serves it."""

    def __init__(self, study: Study, judge: Judge, client: ModelClient, run_name: str) -> None:
        """`run_name` is the judge to renew when this one changes: for a fallback, its pair."""
        super().__init__(requests_of(study, judge), client)
        self.study, self._run_name = study, run_name
        # After a change, the first reply shows whether the pinned model is back.
        pinned = None if judge.served_instead else judge.served_model
        self._pin = ModelPin(pinned, self._store_pin, self._explain_change)

    def read(self, reply: Reply) -> JudgeAnswer:
        self._pin.check(reply.model)
        return super().read(reply)

    def stored_answer(self, item_id: int) -> JudgeAnswer | None:
        query = select(Verdict).filter_by(
            judge_id=self.judge.id, item_id=item_id, outcome=Outcome.OK
        )
        with self.study.db.read() as session:
            row = session.scalar(query.execution_options(include_sealed=True))
        return JudgeAnswer.from_stored(row) if row else None

    def explain_refused_setting(self, reply: Reply) -> str:
        return _(
            "The model now refuses a setting that is frozen in {title} ({said}). Make a new "
            "version on the Judge page. (Command line: `harmless judge renew {name}`.)",
            title=self.judge.title,
            name=self._run_name,
            said=reply.message,
        )

    def freeze(self, settings: Settings, served_model: str | None) -> None:
        """Of two workers that probe at once, the first decides for both."""
        with self.study.db.write() as session:
            row = session.get_one(JudgeVersion, self.judge.id)
            row.settings = row.settings or settings
            judge = as_judge(row)
        self.requests = requests_of(self.study, judge)
        self._pin.check(served_model)

    def _store_pin(self, model: str) -> str:
        with self.study.db.write() as session:
            row = session.get_one(JudgeVersion, self.judge.id)
            pinned = row.served_model = row.served_model or model
            row.served_instead = None if model == pinned else model
        return pinned

    def _explain_change(self, old: str, new: str) -> str:
        return _(
            "{title} was served by {old}, but {new} answers now. Its verdicts would mix two "
            "models, so make a new version on the Judge page. (Command line: `harmless judge renew "
            "{name}`.)",
            title=self.judge.title,
            name=self._run_name,
            old=old,
            new=new,
        )


class ModelRater(Rater):
    """A model, and the fallback that takes what it cannot."""

    def __init__(self, primary: ModelJudge, fallback: ModelJudge | None = None) -> None:
        self.primary, self.fallback = primary, fallback
        self._models = [primary, fallback] if fallback else [primary]

    def make_ready(self, reservation: CostReservation) -> None:
        for model in self._models:
            model.requests.spec.make_ready(model, reservation)

    def ceiling(self, content: Content) -> float:
        return sum(model.ceiling(model.requests.body(content)) for model in self._models)

    def rate(self, jobs: Sequence[WorkItem]) -> None:
        for job in jobs:
            job.answer = self.with_fallback(job, self.primary.ask(job.content, job.reservation))

    def with_fallback(self, job: WorkItem, first: JudgeAnswer) -> JudgeAnswer:
        if self.fallback is None or first.outcome not in HANDED_OVER:
            return first
        second = self.fallback.stored_answer(job.item_id)
        second = second or self.fallback.ask(job.content, job.reservation)
        # The provider's flag says more than a second failure, unless a retry may yet mend that.
        if second.outcome not in (Outcome.OK, Outcome.ERROR):
            return replace(first, handed_over=first.outcome)
        return replace(second, given_by=self.fallback.judge.id, handed_over=first.outcome)


@contextmanager
def open_models(study: Study, judge: Judge, throttle: Throttle) -> Iterator[ModelRater]:
    with ExitStack() as stack:
        models = []
        for each in with_members(study, judge):
            client = open_model(study.db, endpoint_of(study, each), each.spec.model, throttle)
            models.append(StudyModelJudge(study, each, stack.enter_context(client), judge.name))
        yield ModelRater(*models)
