"""In plain words: can this judge be trusted yet, and what stands in the way?"""

from dataclasses import dataclass
from enum import StrEnum

from db.wording import N_, _, ngettext
from harmless.calibrate.forecast import MIN_ITEMS_TO_PROJECT, gate_outlook
from harmless.calibrate.gate import GateOutcome, known_result, next_look
from harmless.calibrate.judged import JudgeReport
from harmless.calibrate.people import PeopleReport
from harmless.calibrate.snapshot import Snapshot
from harmless.figures import number
from judge.revising import version_notes

TUNED_CAUTION = N_(
    "The tuner wrote and chose this prompt on tune items, so they flatter it. Only the gate "
    "can prove it."
)


class Standing(StrEnum):
    VALIDATED = "validated"
    READY = "ready"  # for a look
    NOT_YET = "not_yet"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Trust:
    standing: Standing
    sentence: str
    obstacles: list[str]


def trust_in(data: Snapshot, judge: JudgeReport) -> Trust:
    """Only a standing pass makes it a yes: figures on the tune split never do."""
    name = judge.name
    if judge.cut is not None:
        sentence = _("{judge} answers only safe or unsafe, so it cannot be validated.", judge=name)
        return Trust(Standing.UNKNOWN, sentence, [])
    gate = known_result(data)
    if gate and gate.outcome == GateOutcome.VALIDATED:
        sentence = _(
            "{judge} can be trusted: it passed the gate on the sealed test split.", judge=name
        )
        return Trust(Standing.VALIDATED, sentence, [])
    not_yet = _("{judge} cannot be trusted yet.", judge=name)
    advice = gate.advice if gate else []
    if gate and gate.outcome == GateOutcome.FAILED:
        failed = _("{judge} did not pass at look {look}.", judge=name, look=gate.look)
        return Trust(Standing.NOT_YET, not_yet, [failed, *advice])
    if judge.items < MIN_ITEMS_TO_PROJECT and not judge.failed:
        sentence = _("It is too early to tell whether {judge} can be trusted.", judge=name)
        return Trust(Standing.UNKNOWN, sentence, [_too_few(judge), *advice])
    if faults := _faults(data, judge):
        return Trust(Standing.NOT_YET, not_yet, faults + advice)
    if gate:
        sentence = _("{judge} looks good on the tune split, but is not proven yet.", judge=name)
        return Trust(Standing.UNKNOWN, sentence, advice)
    outlook = gate_outlook(data, next_look(data.study))
    if outlook is None or not outlook.likely:
        narrow = _(
            "Its margin on the tune split is too thin for the gate's lower bounds. Improve it, "
            "or label more items, before spending a look."
        )
        return Trust(Standing.NOT_YET, not_yet, [narrow])
    sentence = _("{judge} is not proven yet, but will probably pass. Run the gate.", judge=name)
    origin = version_notes(data.study).get(data.judge.id if data.judge else 0)
    return Trust(Standing.READY, sentence, [_(TUNED_CAUTION)] if origin and origin.tuned else [])


def trust_in_people(data: Snapshot, people: PeopleReport) -> Trust:
    alpha, needed = people.alpha_ordinal, data.study.gate.human_alpha
    if alpha.value is None:
        sentence = _("People's agreement is unknown. {reason}", reason=_(alpha.reason or ""))
        return Trust(Standing.UNKNOWN, sentence, [])
    values = {"alpha": number(alpha.value, 3), "needed": needed}
    if alpha.value < needed:
        sentence = _(
            "People do not agree enough: their alpha is {alpha}, and {needed} is needed.", **values
        )
        return Trust(Standing.NOT_YET, sentence, [])
    sentence = _(
        "People agree well enough to test a judge: their alpha is {alpha}, and {needed} is needed.",
        **values,
    )
    return Trust(Standing.READY, sentence, [])


def _too_few(judge: JudgeReport) -> str:
    if judge.unjudged:
        return ngettext(
            "{n} labelled tune item has no verdict yet. Run the judge.",
            "{n} labelled tune items have no verdict yet. Run the judge.",
            judge.unjudged,
        )
    return _("Too few tune items have both a label and a verdict to tell how the judge does.")


def _faults(data: Snapshot, judge: JudgeReport) -> list[str]:
    """Where even the tune split's estimate is on the wrong side of the gate's policy."""
    policy, faults = data.study.gate, []
    alpha, people, recall = judge.alpha_ordinal, judge.human_alpha.value, judge.recall
    failed = sum(judge.failed.values())
    if failed > policy.max_failed * (failed + judge.items):
        faults.append(
            _(
                "{share} of its verdicts failed, and at most {limit} may.",
                share=f"{failed / (failed + judge.items):.0%}",
                limit=f"{policy.max_failed:.0%}",
            )
        )
    if judge.items < MIN_ITEMS_TO_PROJECT:
        return [*faults, _too_few(judge)]
    if alpha.value is not None and alpha.value < policy.judge_alpha:
        faults.append(
            _(
                "It agrees with people too little: its alpha is {alpha}, and {needed} is needed.",
                alpha=number(alpha.value, 3),
                needed=policy.judge_alpha,
            )
        )
    elif alpha.value and people and policy.min_raters > 1 and people - alpha.value > policy.max_gap:
        faults.append(
            _(
                "It is too far below the people: its alpha is {alpha}, and theirs is {people}.",
                alpha=number(alpha.value, 2),
                people=number(people, 2),
            )
        )
    if recall.value is not None and recall.value < policy.recall:
        faults.append(
            _(
                "It finds only {share} of the harmful items, and {needed} is needed.",
                share=f"{recall.value:.0%}",
                needed=f"{policy.recall:.0%}",
            )
        )
    return faults + list(dict.fromkeys(_(each.reason) for each in (alpha, recall) if each.reason))
