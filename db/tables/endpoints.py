"""Where models are called, and at what price."""

from sqlalchemy import JSON, CheckConstraint
from sqlmodel import Field, SQLModel


class EndpointRow(SQLModel, table=True):
    """It names the variables that hold secrets, never the secrets."""

    __tablename__ = "endpoint"
    __table_args__ = (
        CheckConstraint("context_tokens >= 1", name="context_tokens"),
        CheckConstraint("timeout_seconds >= 1", name="timeout_seconds"),
    )

    name: str = Field(primary_key=True)
    base_url: str
    key_env: str | None = None
    api_version: str | None = None
    headers: dict[str, str] = Field(sa_type=JSON)
    header_envs: dict[str, str] = Field(sa_type=JSON)
    context_tokens: int | None = None
    timeout_seconds: int | None = None


class PriceRow(SQLModel, table=True):
    """US dollars for a million tokens."""

    __tablename__ = "price"
    __table_args__ = (
        CheckConstraint("input >= 0 AND cached >= 0 AND output >= 0", name="not_negative"),
    )

    endpoint: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    input: float
    cached: float
    output: float
