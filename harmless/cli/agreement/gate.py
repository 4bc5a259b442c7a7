"""`validate`, `looks` and `unseal`."""

from typing import Annotated

import typer

from harmless.cli.invocation import EXIT_REFUSED, Invocation, command
from harmless.cli.options import EvidenceOption, JudgeName, evidence_kind
from harmless.cli.output import print_table, say, warn

app = typer.Typer()


@command(app)
def validate(
    call: Invocation,
    judge: JudgeName,
    evidence: Annotated[
        EvidenceOption | None,
        typer.Option(help="Default: the audit if one was drawn with --gate, else random samples."),
    ] = None,
) -> None:
    """Run the gate, which tests a judge on sealed items. Exits 3 unless the judge passes."""
    from harmless.calibrate.gate import validate as gate
    from harmless.cli.reports.agreement import show_gate

    study, found = call.study_and_judge(judge)
    result = gate.validate(study, found, evidence_kind(evidence))
    call.report(result, lambda: show_gate(result))
    if result.outcome != gate.GateOutcome.VALIDATED:
        raise typer.Exit(EXIT_REFUSED)


@command(app)
def looks(call: Invocation) -> None:
    """List every validation attempt, and every unsealing."""
    from harmless.calibrate.gate.looks import looks_spent, next_look
    from harmless.calibrate.gate.unseal import unsealings

    study = call.study()
    spent, ended, coming = looks_spent(study), unsealings(study), next_look(study)
    events = [
        (
            each.at,
            each.round,
            f"attempt {each.look}: {each.judge}, {each.outcome} ({each.evidence})",
        )
        for each in spent
    ]
    events += [(each.at, each.round, f"groups unsealed: {each.groups:,}") for each in ended]

    def show() -> None:
        if events:
            rows = [(f"{at.astimezone():%Y-%m-%d %H:%M}", *rest) for at, *rest in sorted(events)]
            print_table(("When", "Round", "What"), rows)
        say(f"The next validation attempt would be number {coming}.")

    call.report({"looks": spent, "unsealings": ended, "next_look": coming}, show)


@command(app)
def unseal(
    call: Invocation,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do it. Without this, only say what would happen.")
    ] = False,
) -> None:
    """Move the labelled test groups to the tune split, and count validation attempts from 1 again.

    It cannot be undone, and every sheet says that it was done. Validations and audits stay valid.
    """
    from harmless.calibrate.gate import unseal as unsealing

    study = call.study()
    preview = unsealing.preview_unsealing(study)
    if yes:
        unsealing.unseal(study, preview)
    done = (
        f"Groups unsealed: {preview.groups:,}. Test groups left: {preview.groups_left:,}. "
        "Label those before the next validation attempt, which will be number 1."
    )
    text = done if yes else f"{preview.summary}\nNothing has changed. To unseal, add --yes."
    call.report(vars(preview) | {"unsealed": yes}, lambda: say(text))
    if preview.warning:
        warn(preview.warning)
