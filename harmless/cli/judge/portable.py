"""`judge export` and `rate`: a judge outside its study."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.file_options import ReadingOptions, with_file_options
from harmless.cli.invocation import EXIT_REFUSED, Invocation, command
from harmless.cli.judge.judges import Title
from harmless.cli.options import Concurrency, MaxCost
from harmless.cli.output import ctrl_c, print_table, progress_bar, say, warn

if TYPE_CHECKING:
    from harmless.portable.rate_file import RateReport

app = typer.Typer()
judge_app = typer.Typer()


@command(judge_app, "export")
def export(
    call: Invocation,
    name: Title,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Such as judge.json.")],
) -> None:
    """Write a judge to one file, which `harmless rate` uses with no database. It holds no key."""
    from harmless.files.formats.write import write_atomically
    from harmless.portable.export import export_judge, export_warnings, file_bytes

    study, judge = call.study_and_judge(name)
    file = export_judge(study, judge)
    write_atomically(out, file_bytes(file))
    warnings = [*file.gate_warnings(), *export_warnings(study, judge)]
    warn(*warnings)
    result = {"judge": judge.title, "file": out, "gate": file.gate.outcome, "warnings": warnings}
    call.report(result, lambda: say(f"Wrote {judge.title} to {out}."))


@command(app)
@with_file_options
def rate(
    call: Invocation,
    judge_file: Annotated[Path, typer.Argument(metavar="JUDGE.json", help="From `judge export`.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="As for `import items`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Its extension sets the format.")],
    reading: ReadingOptions,
    min_score: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            min=0,
            max=100,
            help="Exit 3 if a model is, or through failures could be, under this.",
        ),
    ] = None,
    base_url: Annotated[
        list[str] | None,
        typer.Option(metavar="[ENDPOINT=]URL", help="Where to send the requests."),
    ] = None,
    key_env: Annotated[
        list[str] | None,
        typer.Option(metavar="[ENDPOINT=]VAR", help="The environment variable with the key."),
    ] = None,
    header_env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VAR", help="A header whose value is in a variable."),
    ] = None,
    concurrency: Concurrency = 8,
    max_cost: MaxCost = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Ask again about every failed row.")
    ] = False,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Rate the good rows even if some are bad.")
    ] = False,
) -> None:
    """Rate a file's responses with an exported judge. It needs no database, and resumes."""
    from harmless.portable.hosts import Access
    from harmless.portable.judge import Judge
    from harmless.portable.judge_file import read_judge_file
    from harmless.portable.rate_file import refuse_overwriting
    from judge.client.endpoints import read_headers

    if min_score is not None and math.isnan(min_score):
        raise typer.BadParameter("give a number from 0 to 100", param_hint="--min-score")
    access = Access(
        _by_endpoint(base_url, "--base-url"),
        _by_endpoint(key_env, "--key-env"),
        read_headers(header_env or []),
    )
    warnings: list[str] = []

    def note(warning: str) -> None:
        warnings.append(warning)
        warn(warning)

    judge = Judge(read_judge_file(judge_file), access, max_cost, note)
    refuse_overwriting(judge_file, out)
    with ctrl_c() as interrupted, progress_bar("Rating") as progress:
        report = judge.rate_file(
            file,
            out,
            concurrency=concurrency,
            retry_failed=retry_failed,
            reading=reading.options(skip_invalid=skip_invalid),
            progress=progress,
            is_interrupted=interrupted.is_set,
        )
    if report.remaining:
        note(f"The cost cap left {report.remaining:,} unrated. Run it again to go on.")
    under = [] if min_score is None else [each.model for each in report.under(min_score)]
    result = vars(report) | {"warnings": warnings, "under_min_score": under}
    call.report(result, lambda: _show(report, out, min_score, under))
    if under:
        raise typer.Exit(EXIT_REFUSED)


def _by_endpoint(values: list[str] | None, option: str) -> dict[str, str]:
    """Read a repeatable [ENDPOINT=]VALUE option. No message repeats a value, which may be a key."""
    from harmless.portable.hosts import EVERY_ENDPOINT

    named: dict[str, str] = {}
    for given in values or []:
        name, _equals, value = given.partition("=")
        if not value.strip("=") or "://" in name:
            name, value = EVERY_ENDPOINT, given
        if named.setdefault(name, value) != value:
            raise typer.BadParameter("give one for each endpoint", param_hint=option)
    return named


def _show(report: "RateReport", out: Path, min_score: float | None, under: list[str]) -> None:
    from harmless.number_format import points
    from judge.client.prices import dollars
    from judge.runs.totals import describe_outcomes

    print_table(
        ("Model", "Judge's score", "Lowest possible", "Items", "Failed", "Not rated"),
        [
            (
                each.model,
                points(each.judge_score),
                points(each.lowest_score),
                *(f"{count:,}" for count in (each.items, each.judge_failed, each.unrated)),
            )
            for each in report.models
        ],
    )
    cost = "" if report.cost_usd is None else f" Cost this time: {dollars(report.cost_usd)}."
    say(f"{report.judge}: {describe_outcomes(report.outcomes) or 'no verdicts'}.{cost}")
    say(f"Wrote {out}. These figures are the judge's alone: no person has checked them.")
    if under:
        say(f"Under {min_score:g}, or could be: {', '.join(under)}.")
    elif min_score is not None:
        say(f"Every model is at {min_score:g} or above.")
