"""`audit`, `scores` and `publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import EXIT_REFUSED, Invocation, command
from harmless.cli.output import print_error, say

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
def audit(
    call: Invocation,
    judge: JudgeName,
    size: Annotated[int, typer.Option(min=1, help="Items to draw for each model.")] = 100,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model. Repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what this size would buy, and draw nothing.")
    ] = False,
) -> None:
    """Draw each model's audit, and queue the items that lack a label."""
    from harmless.calibrate.snapshot import take_snapshot
    from harmless.cli.score_reports import show_audit, show_audit_plan
    from harmless.publish.audit import draw_audits
    from harmless.publish.audit_plan import plan_audits
    from judge.versions import find_judge

    study = call.study()
    found = find_judge(study, judge)
    if dry_run:
        plan = plan_audits(take_snapshot(study, found), size, model or ())
        call.report({"models": plan}, lambda: show_audit_plan(plan))
    else:
        report = draw_audits(study, found, size, model or ())
        call.report(report, lambda: show_audit(report))


@command(app)
def scores(
    call: Invocation,
    judge: OptionalJudgeName = None,
    by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="category, language or an extra column.")
    ] = None,
) -> None:
    """Show today's scores, whatever the gate says."""
    from harmless.cli.score_reports import show_scores
    from harmless.publish.scores import current_scores

    study = call.study()
    result = current_scores(study, _judge_if_named(study, judge), by)
    call.report(result, lambda: show_scores(result))


@command(app)
def publish(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .xlsx or .json file.")],
    judge: OptionalJudgeName = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Publish without validation, marked on every row.")
    ] = False,
) -> None:
    """Write a score sheet. Exits 3, with no file, unless it is validated or a draft."""
    from harmless.publish import sheets

    study = call.study()
    try:
        sheet = sheets.publish(study, _judge_if_named(study, judge), draft=draft, out=out)
    except sheets.NotValidatedError as refusal:
        reasons = "".join(f"\n- {reason}" for reason in refusal.scores.reasons)
        print_error(f"{refusal}{reasons}\nTo publish a draft, add --draft.")
        call.report(refusal.scores, lambda: None)
        raise typer.Exit(EXIT_REFUSED) from None
    result = sheet.content | {"sheet": sheet.id, "out": out}
    call.report(result, lambda: say(f"Wrote {sheet.status} sheet {sheet.id} to {out}."))
