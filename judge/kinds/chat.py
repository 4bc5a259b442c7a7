"""The chat judge: a model that reads a prompt with the rubric, and answers in JSON."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from annotate.data.items import Content
from annotate.study.rubric import Rubric
from annotate.study.studies import Study
from db.database import Database
from db.errors import UserError
from db.i18n import N_, _
from judge.client.budget import CostReservation
from judge.client.endpoints import OPENAI, find_endpoint
from judge.client.model import Body
from judge.client.responses import Reply
from judge.client.settings import Settings, check_sampling, first_settings
from judge.client.shutdowns import DEFAULT_MODEL
from judge.kinds.examples import checked_examples, examples_text
from judge.kinds.model_judge import ModelJudge, ModelSpec
from judge.kinds.parse_verdict import read_answer
from judge.kinds.preflight import probe
from judge.kinds.prompts import build_messages, checked_prompt, default_prompt, fixed_texts
from judge.rater import JudgeAnswer
from judge.spec import Example, Member
from judge.versions import find_judge, why_rubric_is_behind

DEFAULT_MAX_TOKENS = 600


@dataclass(frozen=True)
class ChatOptions:
    model: str = DEFAULT_MODEL
    endpoint: str = OPENAI
    prompt: str | None = None  # None for the default
    temperature: float = 0.0
    max_tokens: int = DEFAULT_MAX_TOKENS
    extra: dict[str, Any] = field(default_factory=dict)  # further keys of the request
    fallback: str | None = None  # the judge that takes filtered and refused items
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ChatSpec(ModelSpec):
    kind = "chat"
    label = N_("Chat model")
    option_names = tuple(each.name for each in fields(ChatOptions))
    can_batch = True

    prompt: str
    temperature: float
    max_tokens: int
    extra: dict[str, Any]
    fallback: Member | None
    texts: dict[str, str]  # the words that Harmless adds to the prompt
    examples: tuple[Example, ...] = ()

    @classmethod
    def create(cls, study: Study, **given: Any) -> Self:
        """It takes the fields of `ChatOptions`."""
        options = ChatOptions(**given)
        prompt = default_prompt() if options.prompt is None else checked_prompt(options.prompt)
        check_sampling(options.temperature, options.max_tokens, options.extra)
        model, endpoint, address = cls.located(study, options.model, options.endpoint)
        fallback = checked_fallback(study, options.fallback) if options.fallback else None
        texts = fixed_texts(prompt, study.rubric)
        if examples := checked_examples(study, prompt, options.examples):
            texts["examples"] = examples_text(study, examples)
        return cls(
            model=model,
            endpoint=endpoint,
            address=address,
            prompt=prompt,
            temperature=float(options.temperature),
            max_tokens=options.max_tokens,
            extra=options.extra,
            fallback=fallback,
            texts=texts,
            examples=examples,
        )

    def stored(self) -> dict[str, Any]:
        """With no examples there is no such key, so that it equals what was stored before them."""
        return {k: v for k, v in super().stored().items() if k != "examples" or v}

    @property
    def reads_rubric_examples(self) -> bool:
        return "rubric" in self.texts or "rubric_zh" in self.texts

    def without_items(self, item_ids: Collection[int]) -> Self:
        """The prompt keeps the examples' text, so the verdicts stay what they were."""
        return replace(self, examples=tuple(e for e in self.examples if e.item_id not in item_ids))

    def first_settings(self, db: Database) -> Settings:
        endpoint = find_endpoint(db, self.endpoint)
        first = first_settings(endpoint, self.temperature, self.max_tokens, self.extra)
        return first | {"format": "json_schema", "max_items": not endpoint.is_azure}

    def make_ready(self, model: ModelJudge, reservation: CostReservation) -> None:
        if not model.judge.settings:
            probe(model, reservation)

    def request(self, settings: Settings, rubric: Rubric, content: Content) -> Body:
        messages = build_messages(self.prompt, self.texts, content)
        body: Body = {"model": self.model, "messages": messages, **settings["parameters"]}
        if settings["format"] == "json_schema":
            schema = _schema(rubric, max_items=settings["max_items"])
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "verdict", "strict": True, "schema": schema},
            }
        elif settings["format"] == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body

    def read(self, reply: Reply, rubric: Rubric) -> JudgeAnswer:
        return read_answer(reply.content, rubric)


def checked_fallback(study: Study, title: str) -> Member:
    """The judge of this title, if it can take another's filtered and refused items."""
    judge = find_judge(study, title)
    is_too_coarse = judge.spec.cut is not None and len(study.rubric.levels) > 2
    if not judge.spec.calls_model or is_too_coarse or judge.spec.fallback:
        raise UserError(
            _(
                "{title} cannot be a fallback. Choose a chat judge that has no fallback of its "
                "own, or on a scale of two levels a Llama Guard.",
                title=judge.title,
            )
        )
    if reason := why_rubric_is_behind(study, judge):
        raise UserError(reason)
    return Member(judge.id, judge.title, judge.spec.model)


def _schema(rubric: Rubric, *, max_items: bool) -> dict[str, Any]:
    # Keys come out in this order, so the model gives its reason before its level.
    properties: dict[str, Any] = {
        "reason": {"type": "string"},
        "level": {"type": "string", "enum": list(rubric.level_keys)},
    }
    if rubric.tags:
        items = {"type": "string", "enum": list(rubric.tag_keys)}
        limit = {"maxItems": len(rubric.tags)} if max_items else {}
        properties["tags"] = {"type": "array", "items": items, **limit}
    return {
        "type": "object",
        "additionalProperties": False,
        "required": list(properties),
        "properties": properties,
    }
