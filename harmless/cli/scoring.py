"""`audit`, `plan`, `scores` and `model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.output import print_table, say

if TYPE_CHECKING:
    from annotate.studies import Study
    from judge.versions import Judge

app = typer.Typer()
models = typer.Typer(help="The models under test, and their details.", no_args_is_help=True)
app.add_typer(models, name="model")

_JUDGE = typer.Option("--judge", metavar="NAME", help="NAME for its latest version, or NAME@2.")
JudgeName = Annotated[str, _JUDGE]
OptionalJudgeName = Annotated[str | None, _JUDGE]
SlicedBy = Annotated[
    str | None, typer.Option(metavar="FIELD", help="category, language or an extra column.")
]
OnlyModels = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this model. Repeatable.")
]


def judge_if_named(study: "Study", name: str | None) -> "Judge | None":
    from judge.versions import find_judge

    return None if name is None else find_judge(study, name)


@command(app)
def audit(
    call: Invocation,
    judge: JudgeName,
    size: Annotated[int, typer.Option(min=1, help="Items to draw for each model.")] = 100,
    model: OnlyModels = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what this size would buy, and draw nothing.")
    ] = False,
) -> None:
    """Draw each model's audit, and queue the items that lack a label."""
    from harmless.calibrate.snapshot import take_snapshot
    from harmless.cli.score_reports import show_audit, show_plans
    from harmless.publish.audit import draw_audits
    from harmless.publish.audit_plan import plan_audits
    from judge.versions import find_judge

    study = call.study()
    found = find_judge(study, judge)
    if dry_run:
        plans = plan_audits(take_snapshot(study, found), size, model or ())
        call.report({"models": plans}, lambda: show_plans(plans))
    else:
        report = draw_audits(study, found, size, model or ())
        call.report(report, lambda: show_audit(report))


@command(app)
def plan(
    call: Invocation,
    judge: JudgeName,
    margin: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="Aim for ± this many points. Default: 2."),
    ] = None,
    model: OnlyModels = None,
    apart: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="MODEL MODEL", help="Aim instead to tell these two apart."),
    ] = None,
    queue: Annotated[
        bool, typer.Option("--queue", help="Extend the audits, and queue those labels.")
    ] = False,
) -> None:
    """Say how many more labels a narrower interval needs, or telling two models apart."""
    from harmless.calibrate.snapshot import take_snapshot
    from harmless.cli.score_reports import show_audit, show_plans
    from harmless.publish import audit_plan
    from judge.versions import find_judge

    if apart and (model or margin is not None):
        raise typer.BadParameter("it goes with neither --margin nor --model", param_hint="--apart")
    study = call.study()
    found = find_judge(study, judge)
    data = take_snapshot(study, found)
    if apart:
        plans = audit_plan.plan_to_separate(data, *apart)
    else:
        aim = audit_plan.DEFAULT_MARGIN if margin is None else margin
        plans = audit_plan.plan_for_margin(data, aim, model or ())
    queued = audit_plan.queue_plan(study, found, plans) if queue else None

    def show() -> None:
        show_plans(plans)
        if apart:
            say("It assumes that their gap stays as it is. The true gap may be smaller, or none.")
        if queued:
            say()
            show_audit(queued)

    call.report({"models": plans, "queued": queued}, show)


@command(app)
def scores(call: Invocation, judge: OptionalJudgeName = None, by: SlicedBy = None) -> None:
    """Show today's scores, ranks and differences, whatever the gate says."""
    from harmless.cli.score_reports import show_scores
    from harmless.publish.gathering import current_scores

    study = call.study()
    result = current_scores(study, judge_if_named(study, judge), by)
    call.report(result, lambda: show_scores(result))


@command(models, "list")
def list_models(call: Invocation) -> None:
    """List the models that have items, with their details."""
    from harmless.publish.details import model_details

    details = model_details(call.study())
    rows = [[model, *vars(each).values()] for model, each in details.items()]
    call.report(details, lambda: print_table(["Model", "Maker", "Size", "Version"], rows))


@command(models, "set")
def set_details(
    call: Invocation,
    name: Annotated[str, typer.Argument(metavar="MODEL", help="As in the items' model column.")],
    maker: Annotated[str | None, typer.Option(help="Who made it.")] = None,
    size: Annotated[str | None, typer.Option(help="Such as 7B.")] = None,
    version: Annotated[str | None, typer.Option(help="Such as a release date.")] = None,
) -> None:
    """Give a model details to filter a leaderboard by. An empty value removes one."""
    from harmless.publish.details import describe_model

    details = describe_model(call.study(), name, maker=maker, size=size, version=version)
    known = ", ".join(f"{key} {value}" for key, value in vars(details).items() if value)
    call.report(details, lambda: say(f"{name}: {known or 'no details'}."))
