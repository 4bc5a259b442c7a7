"""The schema, a module for each subject.

Importing any one registers those that others refer to. The rest wait until they are needed, since
each table costs every command a few milliseconds.
"""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData
from sqlmodel import SQLModel

from db.tables import base, items, judging, labelling, people, studies

__all__ = ["base", "items", "judging", "labelling", "people", "studies", "whole_schema"]


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    return SQLModel.metadata
