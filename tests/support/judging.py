"""Shorthand for tests of judges."""

import time

from sqlalchemy import func, select

from db.tables.base import now
from db.tables.judging import Verdict
from db.tables.labelling import Label
from judge.authoring.create import add_chat_judge
from judge.kinds.chat import ChatOptions
from tests.support.building import add_person


def chat_judge(study, name="gpt", **options):
    return add_chat_judge(study, name, ChatOptions(**options)).judge


def stored_verdicts(study, judge=None):
    """In the order of their items."""
    query = select(Verdict).order_by(Verdict.item_id).execution_options(include_sealed=True)
    with study.db.read() as session:
        return session.scalars(query.where(Verdict.judge_id == judge.id) if judge else query).all()


def give_labels(study, levels, person="amy", tags=()):
    """`levels` maps item ids to levels."""
    fixed = {"study_id": study.id, "account_id": add_person(study, person), "tags": list(tags)}
    with study.db.write() as session:
        session.add_all(
            Label(item_id=item_id, level=level, rubric_version=study.rubric_version, **fixed)
            for item_id, level in levels.items()
        )


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def wait_for_heartbeat(study, table):
    """A worker hears of a pause at its next heartbeat. `table` is `RunRow` or `JobRow`."""
    since, latest = now(), select(func.max(table.heartbeat_at)).where(table.study_id == study.id)

    def has_beaten():
        with study.db.read() as session:
            return session.scalar(latest) > since

    wait_until(has_beaten)
