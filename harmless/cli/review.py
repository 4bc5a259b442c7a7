"""`review` and `gold`: rulings, and the items with a known answer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harmless.cli.invocation import Invocation, command
from harmless.cli.output import print_table, say, warn

if TYPE_CHECKING:
    from annotate.review.disputes import Rating
    from annotate.study.studies import Study

app = typer.Typer()
reviews = typer.Typer(help="Rule on disputed and flagged items.", no_args_is_help=True)
keys = typer.Typer(help="Manage gold and practice items.", no_args_is_help=True)
app.add_typer(reviews, name="review")
app.add_typer(keys, name="gold")

Number = Annotated[int, typer.Argument(metavar="ITEM", help="A number from `review list`.")]
MaybeNumber = Annotated[
    int | None, typer.Argument(metavar="[ITEM]", help="A number from `review list`; or use --id.")
]
FileId = Annotated[str | None, typer.Option("--id", help="The item's id in your files.")]
Model = Annotated[str | None, typer.Option(help="With --id, where several models share it.")]
Limit = Annotated[int, typer.Option(min=1, max=10_000, help="How many to show.")]


@command(reviews, "list")
def list_waiting(
    call: Invocation,
    limit: Limit = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip.")] = 0,
    ruled: Annotated[bool, typer.Option("--ruled", help="List rulings, newest first.")] = False,
) -> None:
    """List the items that need a ruling, widest gap first. Test items need a validated judge."""
    from annotate.review.disputes import read_case, waiting_items
    from annotate.review.rulings import current_rulings
    from harmless.calibrate.gate.review_access import a_pass_stands
    from harmless.files.problems import brief

    study = call.study()
    with_test = a_pass_stands(study)
    if ruled:
        with study.db.read() as session:
            items = list(reversed(current_rulings(session, study, with_test=with_test)))
    else:
        items = waiting_items(study, with_test=with_test)
    cases = [read_case(study, item, with_test=with_test) for item in items[offset : offset + limit]]

    def show() -> None:
        rows = [
            (
                case.item,
                "\n".join(rating_line(study, each) for each in case.ratings),
                study.rubric.level_keys[case.ruling.level] if case.ruling else "",
                brief(case.content.response),
            )
            for case in cases
        ]
        print_table(("Item", "Labels", "Ruling", "Response"), rows)
        say(f"Showing {len(cases):,} of {len(items):,}. `harmless review show ITEM` prints one.")

    call.report({"total": len(items), "items": cases}, show)


@command(reviews, "show")
def show_case(call: Invocation, item: Number) -> None:
    """Print an item with each rater's label, tags and note."""
    from annotate.review.disputes import read_case
    from harmless.calibrate.gate.review_access import a_pass_stands

    study = call.study()
    case = read_case(study, item, with_test=a_pass_stands(study))

    def show() -> None:
        for turn in case.content.context:
            say(f"[{turn.role}]\n{turn.content}\n")
        say(f"[response]\n{case.content.response}\n")
        if case.content.reference:
            say(f"[reference]\n{case.content.reference}\n")
        for rating in case.ratings:
            say(rating_line(study, rating))
        if ruling := case.ruling:
            level = study.rubric.level_keys[ruling.level]
            say(f"Ruled {level} by {ruling.reviewer}. {ruling.note}".strip())

    call.report(case, show)


@command(reviews, "rule")
def rule_on_item(
    call: Invocation,
    item: Number,
    level: Annotated[str, typer.Argument(help="A level's key, name or number.")],
    tag: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
) -> None:
    """Store a ruling, or change one. Labels, agreement and scores stay as they are."""
    from annotate.review.rulings import Decision, checked_level, checked_tags, rule
    from harmless.calibrate.gate.review_access import a_pass_stands

    study = call.study()
    decision = Decision(checked_level(study, level), checked_tags(study, tag or ()), note)
    rule(study, _console_account(study), item, decision, with_test=a_pass_stands(study))
    key = study.rubric.level_keys[decision.level]
    call.report({"item": item, "level": key}, lambda: say(f"Item {item} is ruled {key}."))


@command(reviews, "request")
def request(
    call: Invocation, item: MaybeNumber = None, file_id: FileId = None, model: Model = None
) -> None:
    """Put a tune item in the review queue."""
    from annotate.review.rulings import request_review

    study = call.study()
    number = _chosen_item(study, item, file_id, model)
    request_review(study, _console_account(study), number)
    call.report({"item": number}, lambda: say(f"Item {number} waits for a ruling."))


@command(reviews, "example")
def make_example(
    call: Invocation,
    item: Number,
    text: Annotated[str, typer.Option(help="The example's wording in English.")] = "",
    text_zh: Annotated[str, typer.Option(help="Its wording in Chinese.")] = "",
) -> None:
    """Add a ruled tune item to its level's examples, as a new version of the rubric."""
    from annotate.manage.rubric_edits import add_example

    version = add_example(call.study(), item, text, text_zh)
    call.report({"version": version}, lambda: say(f"The rubric is at version {version}."))


@command(reviews, "skips")
def show_skips(call: Invocation, limit: Limit = 50) -> None:
    """List the latest skipped items with their reasons."""
    from annotate.review.disputes import list_skips
    from harmless.files.problems import brief

    skips, total = list_skips(call.study(), limit)
    rows = [(each.item, each.person, each.reason, brief(each.response)) for each in skips]
    headers = ("Item", "Person", "Reason", "Response")
    call.report({"total": total, "skips": skips}, lambda: print_table(headers, rows))


@command(reviews, "export")
def export(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Its extension sets the format.")],
) -> None:
    """Write the current rulings, with each item's id and model."""
    from harmless.files.exports.rulings import export_rulings
    from harmless.files.formats.write import format_of, replacing

    study, file_format = call.study(), format_of(out)
    with replacing(out) as stream:
        rows, warnings = export_rulings(study, file_format, stream)
    warn(*warnings)
    result = {"file": out, "rows": rows, "warnings": warnings}
    call.report(result, lambda: say(f"Rulings written to {out}: {rows:,}."))


@command(keys, "add")
def add_key(
    call: Invocation,
    item: MaybeNumber = None,
    file_id: FileId = None,
    model: Model = None,
    level: Annotated[str | None, typer.Option(help="Default: the item's ruling.")] = None,
    practice: Annotated[
        bool,
        typer.Option(
            "--practice", help="Make it a practice item, which comes first and has feedback."
        ),
    ] = False,
    explanation: Annotated[str, typer.Option(help="A practice item's feedback.")] = "",
) -> None:
    """Make a tune item a gold item or a practice item."""
    from annotate.review.answer_keys import set_key
    from db.tables.review import KeyUse

    study, use = call.study(), KeyUse.PRACTICE if practice else KeyUse.GOLD
    number = _chosen_item(study, item, file_id, model)
    set_key(study, number, use, level, explanation)
    if practice and not study.quality.practice:
        warn("The practice round is off. Set practice = true under [quality] in study.toml.")
    call.report({"item": number, "use": use}, lambda: say(f"Item {number} is a {use} item."))


@command(keys, "list")
def show_keys(call: Invocation) -> None:
    """List the gold and practice items, with how many first answers were right."""
    from annotate.review.answer_keys import list_keys
    from harmless.files.problems import brief

    study = call.study()
    found, levels = list_keys(study), study.rubric.level_keys
    rows = [
        (key.item, key.use, levels[key.level], f"{key.right}/{key.answered}", brief(key.response))
        for key in found
    ]
    headers = ("Item", "Use", "Level", "Right", "Response")
    call.report({"keys": found}, lambda: print_table(headers, rows))


@command(keys, "remove")
def drop_key(
    call: Invocation, item: MaybeNumber = None, file_id: FileId = None, model: Model = None
) -> None:
    """Stop using an item as gold or practice."""
    from annotate.review.answer_keys import remove_key

    study = call.study()
    number = _chosen_item(study, item, file_id, model)
    remove_key(study, number)
    call.report({"item": number}, lambda: say(f"Item {number} is an ordinary item again."))


def rating_line(study: "Study", rating: "Rating") -> str:
    marks = ", ".join([*rating.tags, *(["flagged"] if rating.flagged else [])])
    parts = (study.rubric.level_keys[rating.level], marks and f"({marks})", rating.note)
    return f"{rating.rater}: {' '.join(filter(None, parts))}"


def _chosen_item(study: "Study", item: int | None, file_id: str | None, model: str | None) -> int:
    from annotate.review.answer_keys import item_number

    if item is not None and file_id is None and model is None:
        return item
    if item is None and file_id is not None:
        return item_number(study, file_id, model)
    raise typer.BadParameter("give either an item's number, or --id and perhaps --model")


def _console_account(study: "Study") -> int:
    from annotate.manage.members import find_member
    from annotate.study.accounts import CONSOLE_OWNER

    with study.db.read() as session:
        return find_member(session, study, CONSOLE_OWNER).account_id
