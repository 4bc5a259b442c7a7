"""`agreement` and `validate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import EXIT_REFUSED, Invocation, command

if TYPE_CHECKING:
    from annotate.studies import Study
    from judge.versions import Judge

app = typer.Typer()

_JUDGE = typer.Option("--judge", metavar="NAME", help="NAME for its latest version, or NAME@2.")
JudgeName = Annotated[str, _JUDGE]
OptionalJudgeName = Annotated[str | None, _JUDGE]


def _judge_if_named(study: "Study", name: str | None) -> "Judge | None":
    from judge.versions import find_judge

    return None if name is None else find_judge(study, name)


@command(app)
def agreement(
    call: Invocation,
    judge: OptionalJudgeName = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="model, category, language, tag or an extra column."),
    ] = None,
    epsilon: Annotated[
        float, typer.Option(help="The alternative annotator test's allowance for the judge.")
    ] = 0.15,
) -> None:
    """Show agreement among people, and with a judge on the tune split."""
    from harmless.calibrate.agreement import agreement_report
    from harmless.cli.reports import show_agreement

    study = call.study()
    report = agreement_report(study, _judge_if_named(study, judge), by, epsilon)
    call.report(report, lambda: show_agreement(study, report))


@command(app)
def validate(call: Invocation, judge: JudgeName) -> None:
    """Run the gate on the sealed test split. Exits 3 unless the judge passes."""
    from harmless.calibrate import gate
    from harmless.cli.reports import show_gate
    from judge.versions import find_judge

    study = call.study()
    result = gate.validate(study, find_judge(study, judge))
    call.report(result, lambda: show_gate(result))
    if result.outcome != gate.GateOutcome.VALIDATED:
        raise typer.Exit(EXIT_REFUSED)
