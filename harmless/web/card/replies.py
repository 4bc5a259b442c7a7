"""What the card sends in an exchange, and what it gets back."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from annotate.care import change_care, read_care
from annotate.history import Search
from annotate.practice import practice_standing
from annotate.progress import own_progress
from annotate.queue import Halt
from annotate.studies import Study
from annotate.work import exchange
from db.errors import StorageError, UserError


class FromCard(BaseModel):
    model_config = ConfigDict(strict=True)

    # Whose card this is. It proves nothing: the cookie does.
    database: str
    account: int


class Delivery(FromCard):
    # Each is checked alone later, so that a bad one cannot hold up the rest.
    operations: list[dict[str, Any]] = Field(default_factory=list, max_length=200)
    held: list[int] = Field(default_factory=list, max_length=1000)
    # The person's own midnight in Unix seconds, when the card wants their progress.
    day_start: int | None = Field(default=None, ge=0, lt=2**33)
    care: dict[str, Any] | None = None  # the choices that they have changed
    practising: bool = False


class Lookup(FromCard):
    search: Search = Search()


def reply_to(study: Study, sent: Delivery) -> dict[str, Any]:
    """What seldom changes is read only when the card asks for it."""
    reply: dict[str, Any] = {"rubric_version": study.rubric_version}
    if sent.care is not None:  # first, so that the hand is dealt by the new choices
        try:
            change_care(study, sent.account, sent.care)
        except StorageError:
            raise
        except UserError as error:
            reply["care_refused"] = str(error)
    result = exchange(study, sent.account, sent.operations, set(sent.held))
    reply |= vars(result)
    if sent.day_start is not None:
        since = datetime.fromtimestamp(sent.day_start, UTC)
        reply["progress"] = own_progress(study, sent.account, since)
    if sent.day_start is not None or sent.care is not None or result.halt == Halt.DAILY_CAP:
        reply["care"] = read_care(study, sent.account)
    if sent.practising or result.practice or result.halt == Halt.PRACTICE_FAILED:
        with study.db.read() as session:
            standing = practice_standing(session, study, sent.account)
        reply["standing"] = vars(standing) | {"pass_mark": study.quality.pass_mark}
    return reply
