"""What each person chooses for their own protection. All of it is off until they do."""

from collections.abc import Collection, Mapping
from datetime import UTC, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session
from sqlmodel import col

from annotate.queue import leases
from annotate.study.accounts import member_of
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import _
from db.tables.base import now
from db.tables.labelling import Label

_Category = Annotated[str, Field(pattern="^[^\\x00]+$")]  # text that a database can hold


class WellbeingSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    blur: bool = False
    opted_out: tuple[_Category, ...] = ()
    break_minutes: int = Field(default=0, ge=0, le=600)  # between reminders; 0 for none
    severe_cap: int = Field(default=0, ge=0, le=10_000)  # items a day at the top level; 0 for none
    timezone: str = Field(default="UTC", max_length=64)  # where their day begins


def read_care(study: Study, account_id: int) -> WellbeingSettings:
    with study.db.read() as session:
        return WellbeingSettings.model_validate(member_of(session, study.id, account_id).care)


def change_care(study: Study, account_id: int, changes: Mapping[str, Any]) -> WellbeingSettings:
    """Keep the choices that `changes` leaves out, which another device may have made."""
    with study.db.write() as session:
        member = member_of(session, study.id, account_id)
        before = WellbeingSettings.model_validate(member.care)
        care = _checked(before.model_dump() | dict(changes))
        if set(before.opted_out) != set(care.opted_out):
            leases.release_person(session, study, account_id)
            leases.rewind(session, study, account_id)
        member.care = care.model_dump(mode="json")
    return care


def opted_out_after(
    study: Study, account_id: int, leaving: Collection[str], rejoining: Collection[str]
) -> list[str]:
    """For typed names: a misspelt one would protect nobody, so it is refused."""
    before, known = set(read_care(study, account_id).opted_out), categories(study)
    if unknown := {*leaving, *rejoining} - {*known, *before}:
        raise UserError(
            _(
                "No item has the category “{name}”. Use one of: {names}.",
                name=min(unknown),
                names=", ".join(known) or _("none"),
            )
        )
    return sorted(before.union(leaving).difference(rejoining))


def categories(study: Study) -> list[str]:
    """What a person can opt out of."""
    # Imported here, so that a server's first label need not wait for NumPy.
    from annotate.data.item_arrays import read_items
    from db.arrays.reader import reading

    with reading(study.db, study.id) as source:
        return [each for each in read_items(source, study).fields["category"].values if each]


def severe_today(session: Session, study: Study, account_id: int, care: WellbeingSettings) -> int:
    """Items that this person has put at the top level since their own midnight.

    Their own labels are the measure, since sparing them by the judge's word would unblind them.
    """
    local = now().astimezone(zone_named(care.timezone))
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    return session.scalars(
        select(func.count(distinct(col(Label.item_id)))).where(
            col(Label.account_id) == account_id,
            col(Label.created_at) >= midnight,
            col(Label.study_id) == study.id,
            col(Label.level) == len(study.rubric.levels) - 1,
            col(Label.operation_id).is_not(None),
        )
    ).one()


def zone_named(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def _checked(choices: Mapping[str, Any]) -> WellbeingSettings:
    try:
        return WellbeingSettings.model_validate(choices)
    except ValidationError as error:
        field = error.errors()[0]["loc"][:1]
        raise UserError(
            _(
                "The setting “{field}” cannot take that value, so nothing was changed.",
                field="".join(map(str, field)),
            )
        ) from error
