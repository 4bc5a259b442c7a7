"""`judge revise`, `diff`, `history` and `successor`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import UserError
from harmless.cli.invocation import Invocation, command
from harmless.cli.judge.judges import Title, read_prompt
from harmless.cli.judge.runs import raise_if_stopped, work_here
from harmless.cli.options import MaxCost
from harmless.cli.output import progress_bar, say, warn
from harmless.command_lines import quoted
from harmless.to_json import to_json

if TYPE_CHECKING:
    from annotate.study.studies import Study
    from judge.spec import Example
    from judge.versions import Judge

judge_app = typer.Typer()

MaxTokens = Annotated[
    int | None, typer.Option(metavar="N", help="The longest answer. Default: the same.")
]
Extra = Annotated[
    str | None,
    typer.Option(metavar="JSON", help="More settings for each request, in place of the old ones."),
]


@command(judge_app)
def revise(
    call: Invocation,
    name: Title,
    prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="The new prompt.")] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What changed, and why.")] = "",
    example: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ITEM[=LEVEL]",
            help="Add a tune item as an example, by its number in `harmless mistakes`. Repeatable.",
        ),
    ] = None,
    drop_example: Annotated[
        list[int] | None, typer.Option(metavar="ITEM", help="Remove an example. Repeatable.")
    ] = None,
    max_tokens: MaxTokens = None,
    extra: Extra = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the diff and the exact request. Save nothing.")
    ] = False,
    trial: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=100, help="Try it on N tune items. Save nothing."),
    ] = None,
    max_cost: MaxCost = None,
) -> None:
    """Make the next version of a chat judge, keeping all that is not named."""
    from harmless.calibrate.tuning.draft_trial import try_draft
    from harmless.cli.reports.workbench import show_trial
    from judge.authoring.create import read_extra
    from judge.authoring.revise import (
        diff_versions,
        draft_of,
        options_to_revise,
        save_version,
        with_settings,
    )
    from judge.runs.verdicts import show_request

    study, parent = call.study_and_judge(name)
    new_extra = None if extra is None else read_extra(extra)
    options = with_settings(options_to_revise(parent), max_tokens, new_extra)
    options = replace(
        options,
        prompt=read_prompt(prompt) if prompt else options.prompt,
        examples=_examples(study, parent, example or [], drop_example or []),
    )
    draft = draft_of(study, parent, options)
    diff = diff_versions(study, parent, draft)
    if dry_run:
        request = show_request(study, draft)
        text = f"{diff}\n\nPOST {request.url}\n{to_json(request.body)}"
        call.report({"diff": diff, "request": request}, lambda: say(text))
    elif trial:
        with progress_bar("Trying") as bar:
            tried = try_draft(
                study, parent, options, trial, max_cost, lambda x: bar(int(99 * x), 99)
            )
        call.report(tried, lambda: show_trial(study, parent, tried))
    else:
        added = save_version(study, parent, options, note)
        title = added.judge.title
        run = call.command_line(f"harmless judge run {quoted(title)} --split tune --labelled")
        compare = call.command_line(f"harmless compare {quoted(parent.title)} {quoted(title)}")
        text = (
            f"{diff}\n\nAdded {title}. Next:\n  {run}\n  {compare}"
            if added.is_new
            else f"Nothing differs from {title}."
        )
        call.report({"judge": title, "created": added.is_new, "diff": diff}, lambda: say(text))


def _examples(
    study: "Study", parent: "Judge", added: list[str], dropped: list[int]
) -> tuple["Example", ...]:
    from annotate.review.rulings import checked_level
    from harmless.calibrate.agreement.examples import find_case
    from harmless.snapshot.snapshot import take_snapshot

    examples = {each.item_id: each for each in parent.spec.examples}
    for number in dropped:
        if examples.pop(number, None) is None:
            raise UserError(f"Item {number} is no example. See `harmless judge diff` for those.")
    data = take_snapshot(study) if added else None
    for item, _equals, level in (each.partition("=") for each in added):
        if data is None or not item.strip().isdecimal() or len(item) > 10:
            raise typer.BadParameter("write it as 12 or 12=severe", param_hint="--example")
        chosen = checked_level(study, level) if level else None
        examples[int(item)] = find_case(data, int(item)).as_example(chosen)
    return tuple(examples.values())


@command(judge_app)
def diff(
    call: Invocation,
    name: Title,
    other: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Without it: what the first changed in its parent."),
    ] = None,
) -> None:
    """Show what differs between two versions: settings, examples and prompt."""
    from judge.authoring.revise import diff_versions, parent_title
    from judge.versions import find_judge

    study = call.study()
    second = find_judge(study, other or name)
    earlier = name if other else parent_title(study, second)
    if earlier is None:
        raise UserError(f"{second.title} has no earlier version. Name two judges.")
    first = find_judge(study, earlier)
    text = diff_versions(study, first, second)
    result = {"first": first.title, "second": second.title, "diff": text}
    call.report(result, lambda: say(f"--- {first.title}\n+++ {second.title}\n{text}"))


@command(judge_app)
def history(call: Invocation) -> None:
    """Show every version's note and agreement on the tune split, beside the people's own."""
    from harmless.calibrate.agreement.compare import history_of
    from harmless.cli.reports.workbench import show_history
    from harmless.snapshot.snapshot import take_snapshot

    result = history_of(take_snapshot(call.study()))
    call.report(result, lambda: show_history(result))


@command(judge_app)
def successor(
    call: Invocation,
    name: Title,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="The model to move to. Default: the provider's successor."),
    ] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="E", help="Default: the same.")] = None,
    new_name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Default: NAME-on-M.")
    ] = None,
    max_tokens: MaxTokens = None,
    extra: Extra = None,
    max_cost: MaxCost = None,
) -> None:
    """Copy a judge to another model, run it on the labelled items and compare the two."""
    from harmless.calibrate.agreement.compare import compare_judges
    from harmless.cli.reports.workbench import show_comparison
    from judge.authoring.create import read_extra
    from judge.authoring.revise import start_successor
    from judge.authoring.shutdown_notices import shutdown_of

    study, old = call.study_and_judge(name)
    if model is None and endpoint in (None, old.spec.endpoint):
        shutdown = shutdown_of(study, old)
        model = shutdown.successor if shutdown else None
    if model is None:
        raise typer.BadParameter("no successor is known there, so name one", param_hint="--model")
    new_extra = None if extra is None else read_extra(extra)
    new, run = start_successor(
        study, old, model, endpoint, new_name, max_cost, max_tokens=max_tokens, extra=new_extra
    )
    report = work_here(study, run)
    raise_if_stopped(report.run)
    comparison = compare_judges(study, old, new)

    def show() -> None:
        show_comparison(comparison)
        next_step = call.command_line(f"harmless validate --judge {quoted(new.title)}")
        say(f"\nA pass belongs to one version. Next: {next_step}")

    result = {"judge": new.title, "remaining": report.remaining, "cost_usd": report.cost_usd}
    call.report(result | {"comparison": comparison}, show)
    if report.remaining:
        warn(f"Labelled items not judged: {report.remaining:,}. The same command goes on.")
