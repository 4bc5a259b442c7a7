"""One commit for all the cards that are waiting, so that a busier team pays less for each label."""

import asyncio
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from annotate.studies import Study, open_study
from db.database import Database
from db.errors import StorageError

T = TypeVar("T")

MOST_AT_ONCE = 50  # so that the first of a crowd is not kept waiting for the last


@dataclass(frozen=True)
class _Write(Generic[T]):
    study_name: str
    work: Callable[[Session, Study], T]
    context: Context  # holds its sender's language
    answer: asyncio.Future[T]


class SharedCommits(Generic[T]):
    """For one event loop. Nobody waits for company: a commit takes all who came meanwhile."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: list[_Write[T]] = []
        self._committer: asyncio.Task[None] | None = None

    async def write(self, study_name: str, work: Callable[[Session, Study], T]) -> T:
        """What `work` returns, once it is durable. It must be safe to repeat."""
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Write(study_name, work, copy_context(), answer))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_all())
        return await answer

    async def _commit_all(self) -> None:
        while writes := self._waiting[:MOST_AT_ONCE]:
            del self._waiting[:MOST_AT_ONCE]
            await self._settle(writes)

    async def _settle(self, writes: list[_Write[T]]) -> None:
        try:
            # Not in Starlette's pool, where it would queue behind every request's sign-in check.
            results = await asyncio.to_thread(self._commit, writes)
        except Exception as error:  # noqa: BLE001 - it is raised in the senders' own tasks
            if len(writes) > 1 and not isinstance(error, StorageError):
                for write in writes:  # one sender's fault must not cost the others their labels
                    await self._settle([write])
                return
            for write in writes:
                if not write.answer.cancelled():
                    write.answer.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                if not write.answer.cancelled():
                    write.answer.set_result(result)

    def _commit(self, writes: list[_Write[T]]) -> list[T]:
        studies = {name: open_study(self._db, name) for name in {w.study_name for w in writes}}
        results = []
        with self._db.write() as session:
            for write in writes:
                results.append(write.context.run(write.work, session, studies[write.study_name]))
                session.flush()
                session.expunge_all()  # the next must not be given rows as this one read them
        return results
