"""What a kind of judge declares. Code outside `judge.kinds` asks this, and never which kind."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from pydantic import TypeAdapter

from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from judge.client.retry import Throttle
from judge.rater import Rater
from judge.registry import KINDS


@dataclass(frozen=True)
class Example:
    item_id: int
    level: int
    tags: tuple[str, ...] = ()
    reason: str = ""


@dataclass(frozen=True)
class Member:
    """Another version on which a judge relies, such as its fallback."""

    id: int
    title: str
    model: str


class JudgeSpec:
    """All that decides a version's verdicts, besides the rubric.

    A kind is a frozen, keyword-only dataclass with `create` and `open_rater`. Its fields are stored
    as JSON, so none may be renamed, and one that is added later needs a default.
    """

    kind: ClassVar[str] = ""  # its name in the registry
    label: ClassVar[str] = ""  # for people, as are the next two; mark them with `N_`
    description: ClassVar[str] = ""  # for a methods text, where the model's name would not do
    caution: ClassVar[str] = ""  # shown when it is added or run
    option_names: ClassVar[tuple[str, ...]] = ()  # the fields that `create` takes
    calls_model: ClassVar[bool] = False  # true of a `ModelSpec`
    can_batch: ClassVar[bool] = False
    is_imported: ClassVar[bool] = False  # its verdicts are made elsewhere, so it cannot run
    is_baseline: ClassVar[bool] = False  # the floor against which other judges are charted
    gives_probabilities: ClassVar[bool] = False
    has_stock_reasons: ClassVar[bool] = False  # Harmless words them, even in old rows

    # A kind that has one of these declares it as a field. The others leave it empty.
    model: str = ""
    endpoint: str = ""
    address: str = ""  # of the endpoint, when the version was made
    prompt: str = ""
    examples: tuple[Example, ...] = ()
    fallback: Member | None = None
    cut: int | None = None  # of a judge that says only safe or unsafe: the first unsafe level

    @classmethod
    def create(cls, study: Study, *args: Any, **options: Any) -> Self:
        """Check the options, and freeze what they mean today."""
        raise NotImplementedError

    def open_rater(
        self, study: Study, judge_id: int, throttle: Throttle
    ) -> AbstractContextManager[Rater]:
        raise NotImplementedError

    def options(
        self, title_of: Callable[[Member], str] = lambda member: member.title
    ) -> dict[str, Any]:
        """What would `create` it again. `title_of` may put another version in a member's place."""
        values = {name: getattr(self, name) for name in self.option_names}
        return values | ({"fallback": title_of(self.fallback)} if self.fallback else {})

    def stored(self) -> dict[str, Any]:
        return dict(_adapter(type(self)).dump_python(self, mode="json"))

    def facts(self) -> dict[str, object]:
        """The settings that a diff of two versions lists."""
        hidden = ("prompt", "examples")  # a diff gives these lines of their own
        return {k: v for k, v in self.options().items() if k not in hidden and v is not None}

    @property
    def members(self) -> tuple[Member, ...]:
        return (self.fallback,) if self.fallback else ()

    @property
    def reads_rubric_examples(self) -> bool:
        return False

    @property
    def learns_from(self) -> set[int]:
        """The ids of the items whose labels it holds."""
        return {example.item_id for example in self.examples}

    def without_items(self, item_ids: Collection[int]) -> Self:
        """The same spec, once items that it learns from are gone."""
        raise NotImplementedError


def find_kind(name: str | None) -> type[JudgeSpec]:
    """The kind's class. For no kind or an unknown one it is the base, which declares nothing."""
    return _load(KINDS[name]) if name in KINDS else JudgeSpec


def read_spec(kind: str, stored: dict[str, Any]) -> JudgeSpec:
    if kind not in KINDS:
        raise UserError(
            _("This version of Harmless has no judges of the kind “{kind}”. Upgrade it.", kind=kind)
        )
    return _adapter(find_kind(kind)).validate_python(stored)


_load: Callable[[str], type[JudgeSpec]] = cache(resolve_name)
_adapter: Callable[[type], TypeAdapter[JudgeSpec]] = cache(TypeAdapter)
