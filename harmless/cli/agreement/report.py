"""`agreement`, `mistakes` and `compare`."""

from typing import Annotated, Literal

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.options import (
    JudgeName,
    OptionalJudgeName,
    TuningEvidence,
    evidence_kind,
    judge_if_named,
)
from harmless.cli.output import say

app = typer.Typer()


@command(app)
def agreement(
    call: Invocation,
    judge: OptionalJudgeName = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD",
            help="model, category, language, tag, response_length or an extra column.",
        ),
    ] = None,
    epsilon: Annotated[
        float, typer.Option(help="The alternative annotator test's allowance for the judge.")
    ] = 0.15,
    evidence: TuningEvidence = None,
) -> None:
    """Show agreement among people, and with a judge on the items that are not sealed."""
    from harmless.calibrate.agreement.report import agreement_report
    from harmless.cli.reports.agreement import show_agreement

    study = call.study()
    report = agreement_report(
        study, judge_if_named(study, judge), by, epsilon, evidence_kind(evidence)
    )
    call.report(report, lambda: show_agreement(study, report))


@command(app)
def mistakes(
    call: Invocation,
    judge: JudgeName,
    cell: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="PEOPLE JUDGE", help="One cell of the confusion matrix: two levels."),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="At most N.")] = 20,
    sort: Annotated[
        Literal["distance", "confidence"],
        typer.Option(help="confidence: a decision judge's most confident mistakes first."),
    ] = "distance",
    evidence: TuningEvidence = None,
) -> None:
    """Show tune items on which the judge differs from every label, the worst first."""
    from annotate.review.rulings import checked_level
    from harmless.calibrate.agreement.confidence import by_confidence
    from harmless.calibrate.agreement.examples import in_cell, mistaken, read_cases, worst_first
    from harmless.cli.reports.workbench import show_cases
    from harmless.snapshot.binary_scale import binary_cut
    from harmless.snapshot.snapshot import take_snapshot

    study, found = call.study_and_judge(judge)
    data = take_snapshot(study, found).with_evidence(evidence_kind(evidence))
    cut = binary_cut(study, found)
    if cell:
        levels = [checked_level(study, each) for each in cell]
        among = in_cell(data, *(each if cut is None else int(each >= cut) for each in levels))
    else:
        among = mistaken(data)
    if sort == "confidence":
        positions = by_confidence(data, among, surest_first=True)[:limit]
    else:
        positions = worst_first(data, among, limit)
    cases, total = read_cases(data, positions), int(among.sum())

    def show() -> None:
        show_cases(study, cases)
        say(f"Shown: {len(cases):,} of {total:,}.")

    call.report({"total": total, "items": cases}, show)


@command(app)
def compare(
    call: Invocation,
    first: Annotated[str, typer.Argument(metavar="NAME", help="The judge to compare against.")],
    second: Annotated[str, typer.Argument(metavar="NAME", help="The judge that may be better.")],
    items: Annotated[
        bool, typer.Option("--items", help="Print the items that were fixed and broken.")
    ] = False,
    evidence: TuningEvidence = None,
) -> None:
    """Compare two judges on the same tune items: the second minus the first."""
    from harmless.calibrate.agreement.compare import comparison_of
    from harmless.calibrate.agreement.examples import read_cases
    from harmless.cli.reports.workbench import show_cases, show_comparison
    from harmless.snapshot.snapshot import take_snapshot
    from judge.versions import find_judge

    study = call.study()
    data, later = take_snapshot(study, find_judge(study, first)), find_judge(study, second)
    data = data.with_evidence(evidence_kind(evidence))
    result = comparison_of(data, later)

    def show() -> None:
        show_comparison(result)
        changed = {"Fixed": result.fixed_items, "Broken": result.broken_items} if items else {}
        for title, numbers in changed.items():
            say(f"\n{title}, with the verdicts of {later.title}:\n")
            show_cases(study, read_cases(data.with_judge(later), data.positions(numbers)))

    call.report(result, show)
