"""The models under test."""

from sqlmodel import Field, SQLModel


class ModelRow(SQLModel, table=True):
    """Optional details. A model exists by having items, with or without a row here."""

    __tablename__ = "model_details"

    study_id: int = Field(primary_key=True, foreign_key="study.id")
    name: str = Field(primary_key=True)
    maker: str = ""
    size: str = ""
    version: str = ""
