"""`audit`, `plan`, `scores` and `model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.options import JudgeName, OptionalJudgeName, judge_if_named
from harmless.cli.output import print_table, say, warn

if TYPE_CHECKING:
    from annotate.study.studies import Study

app = typer.Typer()
models = typer.Typer(help="The models under test, and their details.", no_args_is_help=True)
app.add_typer(models, name="model")

SlicedBy = Annotated[
    str | None, typer.Option(metavar="FIELD", help="category, language or an extra column.")
]
OnlyModels = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this model. Repeatable.")
]


@command(app)
def audit(
    call: Invocation,
    judge: JudgeName,
    size: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Items to draw for each model. Default: 100, or more if --gate needs them.",
        ),
    ] = None,
    gate: Annotated[
        bool,
        typer.Option(
            "--gate", help="Ask for the second labels that let it validate the judge too."
        ),
    ] = False,
    open_items: Annotated[
        bool, typer.Option("--open", help="Open its tune items for tuning, and draw nothing.")
    ] = False,
    model: OnlyModels = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
) -> None:
    """Draw each model's audit, and queue the items that need a label."""
    from harmless.cli.reports.scores import show_audit, show_plans
    from harmless.publish.audit.draw import draw_audits
    from harmless.publish.audit.plan import plan_audits
    from harmless.snapshot.snapshot import take_snapshot

    if open_items and (size or model):
        raise typer.BadParameter("it goes with neither --size nor --model", param_hint="--open")
    study, found = call.study_and_judge(judge)
    if open_items:
        _open_audit(call, study, dry_run=dry_run)
    elif dry_run:
        plans = plan_audits(take_snapshot(study, found), size, model or (), gate=gate)
        call.report({"models": plans}, lambda: show_plans(plans))
    else:
        report = draw_audits(study, found, size, model or (), gate=gate)
        call.report(report, lambda: show_audit(report))


def _open_audit(call: Invocation, study: "Study", *, dry_run: bool) -> None:
    from harmless.calibrate.gate.open_audit import open_audit, preview_opening
    from harmless.snapshot.snapshot import take_snapshot

    opening = preview_opening(take_snapshot(study)) if dry_run else open_audit(study)
    warn(*opening.warnings)
    done = f"Items opened: {opening.opened:,}. Audit items still sealed: {opening.still_sealed:,}."
    call.report(
        opening, lambda: say(f"{opening.summary}\nNothing has changed." if dry_run else done)
    )


@command(app)
def plan(
    call: Invocation,
    judge: OptionalJudgeName = None,
    budget: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="LABELS", help="Recommend the best route within so many labels."
        ),
    ] = None,
    harm: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Assume this share of harmful responses, such as 0.1."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="Aim for ± this many points. Default with --judge: 2."),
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
    """Compare the routes to a sheet, or say how many more labels a narrower interval needs.

    It compares the routes if it is given --budget or --harm, or no --judge.
    """
    if judge is not None and budget is None and harm is None:
        _plan_audits(call, judge, margin, model, apart, queue=queue)
    elif margin is not None or model or apart or queue:
        hint = "--margin, --model, --apart and --queue"
        raise typer.BadParameter("they need --judge, and no --budget or --harm", param_hint=hint)
    else:
        _plan_routes(call, judge, budget, harm)


def _plan_routes(
    call: Invocation, judge: str | None, budget: int | None, harm: float | None
) -> None:
    from harmless.cli.reports.routes import show_routes
    from harmless.publish.routes.recommend import plan_routes
    from harmless.snapshot.snapshot import take_snapshot
    from harmless.status.status import leading_judge

    study = call.study()
    data = take_snapshot(
        study, judge_if_named(study, judge) or leading_judge(study), skip_cache=False
    )
    routes = plan_routes(data, budget, harm)
    call.report(routes, lambda: show_routes(routes))
    warn(*routes.warnings)


def _plan_audits(
    call: Invocation,
    judge: str,
    margin: float | None,
    model: list[str] | None,
    apart: tuple[str, str] | None,
    *,
    queue: bool,
) -> None:
    from harmless.cli.reports.scores import show_audit, show_plans
    from harmless.publish.audit import plan as audit_plan
    from harmless.snapshot.snapshot import take_snapshot

    if apart and (model or margin is not None):
        raise typer.BadParameter("it goes with neither --margin nor --model", param_hint="--apart")
    study, found = call.study_and_judge(judge)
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
def scores(
    call: Invocation, judge: OptionalJudgeName = None, by: SlicedBy = None, model: OnlyModels = None
) -> None:
    """Show the current scores, ranks and differences, whatever the gate says."""
    from harmless.cli.reports.scores import show_scores
    from harmless.publish.scores.from_study import current_scores

    study = call.study()
    result = current_scores(study, judge_if_named(study, judge), by, model or ())
    call.report(result, lambda: show_scores(result))


@command(models, "list")
def list_models(call: Invocation) -> None:
    """List the models that have items, with their details."""
    from harmless.publish.evidence.model_details import model_details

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
    from harmless.publish.evidence.model_details import describe_model

    details = describe_model(call.study(), name, maker=maker, size=size, version=version)
    known = ", ".join(f"{key} {value}" for key, value in vars(details).items() if value)
    call.report(details, lambda: say(f"{name}: {known or 'no details'}."))
