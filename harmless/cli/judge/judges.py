"""Adding, listing and showing judges."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.output import print_table, say, warn
from harmless.command_lines import quoted
from judge.registry import ADDABLE_KINDS

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from judge.authoring.create import Added
    from judge.runs.totals import JudgeTotals
    from judge.versions import Judge

app = typer.Typer(help="Add and run judges.", no_args_is_help=True)

Title = Annotated[str, typer.Argument(metavar="NAME", help="NAME is the latest; NAME@2 another.")]
MODEL_HELP = "On Azure, the deployment. Default: gpt-4o, or its successor once OpenAI drops it."


if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[ADDABLE_KINDS]  # Typer offers these as choices


@command(app)
def add(
    call: Invocation,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    kind: Annotated[KindName, typer.Option(help="The baseline needs no key.")] = "chat",
    model: Annotated[str | None, typer.Option(metavar="M", help=MODEL_HELP)] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="E", help="Default: openai.")] = None,
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A prompt that uses {{response}}.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(metavar="T", help="Default: 0.")] = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The longest answer. Default: 600.")
    ] = None,
    extra: Annotated[
        str | None, typer.Option(metavar="JSON", help="More settings for each request.")
    ] = None,
    fallback: Annotated[
        str | None,
        typer.Option(metavar="JUDGE", help="The judge that takes filtered and refused items."),
    ] = None,
    cut: Annotated[
        int | None,
        typer.Option(metavar="LEVEL", help="Llama Guard's first unsafe level. Default: 1."),
    ] = None,
    member: Annotated[
        list[str] | None, typer.Option(metavar="JUDGE", help="A member of a jury. Repeatable.")
    ] = None,
) -> None:
    """Add a judge. A changed judge under an old name is a new version."""
    from judge.authoring import create
    from judge.spec import find_kind

    options: dict[str, Any] = {
        "model": model,
        "endpoint": endpoint,
        "prompt": read_prompt(prompt) if prompt else None,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "extra": None if extra is None else create.read_extra(extra),
        "fallback": fallback,
        "cut": cut,
        "members": member or None,
    }
    given = {key: value for key, value in options.items() if value is not None}
    spec_type = find_kind(kind)
    if foreign := sorted(given.keys() - spec_type.option_names):
        option = "--" + foreign[0].replace("_", "-").replace("members", "member")
        raise typer.BadParameter(f"a {kind} judge has no use for it", param_hint=option)
    study = call.study()
    _report_added(call, study, create.add_judge_of_kind(study, name, spec_type, given))


@command(app)
def renew(call: Invocation, name: Title) -> None:
    """Make a new version with the same settings, after the served model or the base URL changed."""
    from judge.authoring.create import renew_judge

    study, judge = call.study_and_judge(name)
    _report_added(call, study, renew_judge(study, judge))


@command(app)
def remove(call: Invocation, name: Title) -> None:
    """Remove a version that has judged nothing, has cost nothing and that nothing else uses."""
    from judge.authoring.remove import remove_judge

    study, judge = call.study_and_judge(name)
    remove_judge(study, judge)
    call.report({"removed": judge.title}, lambda: say(f"Removed {judge.title}."))


@command(app, "list")
def list_all(call: Invocation) -> None:
    """List every version, with its verdicts and their cost."""
    from judge.client.prices import dollars
    from judge.runs.spending import describe_spending, study_spending
    from judge.runs.totals import describe_outcomes, tally_judges

    study = call.study()
    tallies, spending = tally_judges(study), study_spending(study)
    costs = spending.by_version
    rows = [
        (
            each.judge.title,
            each.judge.kind,
            each.judge.served_model or each.judge.spec.model or None,
            describe_outcomes(each.outcomes),
            f"{each.unjudged:,}",
            dollars(costs[each.judge.id]) if each.judge.id in costs else None,
        )
        for each in tallies
    ]

    def show() -> None:
        if rows:
            print_table(("Judge", "Kind", "Model", "Verdicts", "Not asked", "Cost"), rows)
            say("".join(f"\n{line}" for line in describe_spending(spending)))
        else:
            say("No judge yet. Next: " + call.command_line("harmless judge add NAME"))

    call.report([_summary(each, costs.get(each.judge.id)) for each in tallies], show)


def _summary(tally: "JudgeTotals", cost: float | None) -> dict[str, object]:
    judge = tally.judge
    return {
        "judge": judge.title,
        "name": judge.name,
        "version": judge.version,
        "kind": judge.kind,
        "model": judge.spec.model or None,
        "endpoint": judge.spec.endpoint or None,
        "served_model": judge.served_model,
        "settings": judge.settings,
        "rubric_version": judge.rubric_version,
        "judged": tally.judged,
        "failed": tally.failed,
        "outcomes": tally.outcomes,
        "unjudged": tally.unjudged,
        "by_fallback": tally.by_fallback,
        "cost_usd": cost,
    }


def warn_of_shutdowns(call: Invocation, study: "Study", judge: "Judge") -> None:
    from harmless.shutdown_advice import with_command
    from judge.authoring.shutdown_notices import judge_notices

    for notice in judge_notices(study, judge):
        warn(with_command(notice, call.command_line))


def _report_added(call: Invocation, study: "Study", added: "Added") -> None:
    judge = added.judge
    warn_of_shutdowns(call, study, judge)
    if judge.spec.caution:
        warn(judge.spec.caution)
    result = {
        "judge": judge.title,
        "name": judge.name,
        "version": judge.version,
        "kind": judge.kind,
        "created": added.is_new,
    }
    news = f"Added {judge.title}." if added.is_new else f"Nothing differs from {judge.title}."
    next_step = call.command_line(f"harmless judge run {quoted(judge.name)}")
    call.report(result, lambda: say(f"{news} Next: {next_step}"))


def read_prompt(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise UserError(f"{path} could not be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
