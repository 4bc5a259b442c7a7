"""The jury: the median of other judges' verdicts, taken from what is stored where it can be."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any, Self

from sqlalchemy import select
from sqlmodel import col

from annotate.data.items import Content
from annotate.study.rubric import Rubric
from annotate.study.studies import Study
from db.errors import UserError
from db.i18n import N_, _
from db.tables.judging import Outcome, Verdict
from judge.client.budget import CostReservation
from judge.client.retry import Throttle
from judge.rater import JudgeAnswer, Rater, WorkItem
from judge.spec import JudgeSpec, Member
from judge.versions import Judge, find_judge, judge_by_id, why_rubric_is_behind

_ITEMS_WITHOUT_CALLS = 100  # rated at once, where no member calls a model


@dataclass(frozen=True, kw_only=True)
class JurySpec(JudgeSpec):
    kind = "jury"
    label = N_("Jury")
    description = N_("the median of other judges' verdicts")
    caution = N_(
        "A jury need not be better than its best member. Compare them before you rely on it."
    )
    option_names = ("members",)

    jurors: tuple[Member, ...]

    @classmethod
    def create(cls, study: Study, members: Sequence[str] = ()) -> Self:
        """Each member is held at the version that its name means today."""
        titles = [members] if isinstance(members, str) else members
        judges = sorted((find_judge(study, title) for title in titles), key=lambda j: j.title)
        if len({each.id for each in judges}) < max(len(judges), 2):
            raise UserError(_("A jury needs two or more members. Name each of them once."))
        return cls(jurors=tuple(_checked_member(study, each) for each in judges))

    @property
    def members(self) -> tuple[Member, ...]:
        return self.jurors

    def options(
        self, title_of: Callable[[Member], str] = lambda member: member.title
    ) -> dict[str, Any]:
        return {"members": [title_of(each) for each in self.jurors]}

    @contextmanager
    def open_rater(self, study: Study, judge_id: int, throttle: Throttle) -> Iterator[Rater]:
        judges = [judge_by_id(study, each.id) for each in self.jurors]
        with ExitStack() as stack:
            raters = {
                each.id: stack.enter_context(each.open_rater(study, throttle))
                for each in judges
                if not each.spec.is_imported
            }
            yield Jury(study, judge_id, self.jurors, raters)


def combine(answers: Mapping[str, JudgeAnswer | None], rubric: Rubric) -> JudgeAnswer:
    """The jury's verdict, given each member's by its title, or None where one has none.

    Of two middle levels it takes the higher, and it takes the tags that at least half gave.
    """

    def said(answer: JudgeAnswer | None) -> str:
        if answer is None:
            return "–"
        return f"({answer.outcome})" if answer.level is None else rubric.level_keys[answer.level]

    reason = "; ".join(f"{title}: {said(answer)}" for title, answer in answers.items())
    votes = [each for each in answers.values() if each and each.level is not None]
    if 2 * len(votes) <= len(answers):
        return JudgeAnswer(_failure(list(answers.values())), reason=reason)
    tagged = Counter(tag for each in votes for tag in each.tags)
    tags = tuple(key for key in rubric.tag_keys if 2 * tagged[key] >= len(votes))
    return JudgeAnswer(Outcome.OK, median_high(each.level or 0 for each in votes), tags, reason)


def _failure(answers: Sequence[JudgeAnswer | None]) -> Outcome:
    """`error` while a later run may yet find enough verdicts, else the commonest failure."""
    outcomes = Counter(each.outcome if each else Outcome.ERROR for each in answers)
    if 2 * (outcomes[Outcome.OK] + outcomes[Outcome.ERROR]) > len(answers):
        return Outcome.ERROR
    lasting = (each for each in Outcome if each not in (Outcome.OK, Outcome.ERROR))
    return max(lasting, key=outcomes.__getitem__)  # in a tie `filtered`, which counts as unsafe


class Jury(Rater):
    """It asks a member only about the items on which that member has no verdict that stands."""

    def __init__(
        self, study: Study, judge_id: int, members: Sequence[Member], raters: dict[int, Rater]
    ) -> None:
        """A recorded member has no rater."""
        self._study, self._id, self._members, self._raters = study, judge_id, members, raters
        sizes = (each.items_per_call for each in raters.values())
        self.items_per_call = min(sizes, default=_ITEMS_WITHOUT_CALLS)
        self._one_thread = threading.Lock()

    def make_ready(self, reservation: CostReservation) -> None:
        for rater in self._raters.values():
            rater.make_ready(reservation)

    def ceiling(self, content: Content) -> float:
        return sum(rater.ceiling(content) for rater in self._raters.values())

    def ceiling_for(self, item_id: int, content: Content) -> float:
        known = self._standing([item_id]) if self.items_per_call == 1 else {}
        asked = (rater for member, rater in self._raters.items() if (member, item_id) not in known)
        return sum(rater.ceiling(content) for rater in asked)

    def rate(self, jobs: Sequence[WorkItem]) -> None:
        known = self._standing([job.item_id for job in jobs])
        for member in self._raters:
            if lacking := [job for job in jobs if (member, job.item_id) not in known]:
                self._ask(member, lacking)
        for job in jobs:
            answers = {
                each.title: job.member_answers.get(each.id) or known.get((each.id, job.item_id))
                for each in self._members
            }
            # With the stored verdicts' cost too, or a comparison would show a jury as free.
            cost = sum(each.cost_usd or 0.0 for each in answers.values() if each)
            job.answer = replace(combine(answers, self._study.rubric), cost_usd=cost)

    def _ask(self, member: int, jobs: Sequence[WorkItem]) -> None:
        rater = self._raters[member]
        copies = [WorkItem(job.item_id, job.group_id, job.content, job.reservation) for job in jobs]
        spent_before = [job.reservation.spent for job in jobs]
        with self._one_thread if rater.items_per_call > 1 else nullcontext():
            rater.rate(copies)
        for job, copy, before in zip(jobs, copies, spent_before, strict=True):
            assert copy.answer is not None
            cost = job.reservation.spent - before
            job.member_answers[member] = replace(copy.answer, cost_usd=cost)

    def _standing(self, item_ids: Sequence[int]) -> dict[tuple[int, int], JudgeAnswer]:
        """The stored verdicts that need not be asked for again, by member and item."""
        query = select(Verdict).where(
            col(Verdict.judge_id).in_([self._id, *(each.id for each in self._members)]),
            col(Verdict.item_id).in_(item_ids),
            col(Verdict.outcome) != Outcome.ERROR,
        )
        with self._study.db.read() as session:
            rows = session.scalars(query.execution_options(include_sealed=True)).all()
        # An item that the jury has failed comes back only in a run that retries failures.
        retried = {row.item_id for row in rows if row.judge_id == self._id}
        return {
            (row.judge_id, row.item_id): replace(
                JudgeAnswer.from_stored(row), cost_usd=row.cost_usd
            )
            for row in rows
            if row.outcome == Outcome.OK
            or row.item_id not in retried
            or row.judge_id not in self._raters
        }


def why_no_member(study: Study, judge: Judge) -> str | None:
    """Why this version cannot sit on a jury, if it cannot."""
    if isinstance(judge.spec, JurySpec):
        return _("{title} is a jury itself. Name its members instead.", title=judge.title)
    if judge.spec.cut is not None and len(study.rubric.levels) > 2:
        return _(
            "{title} answers only safe or unsafe, so its verdicts have no place in a median of "
            "this study's levels. Leave it out.",
            title=judge.title,
        )
    return None if judge.spec.is_imported else why_rubric_is_behind(study, judge)


def _checked_member(study: Study, judge: Judge) -> Member:
    if reason := why_no_member(study, judge):
        raise UserError(reason)
    return Member(judge.id, judge.title, judge.spec.model)
