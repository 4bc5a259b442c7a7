"""`batch`: what is queued for labelling."""

from typing import Annotated

import typer

from harmless.cli.invocation import Invocation, command, pairs
from harmless.cli.output import print_table, say, warn

app = typer.Typer()
batches = typer.Typer(help="Queue items for labelling.", no_args_is_help=True)
app.add_typer(batches, name="batch")

BatchId = Annotated[int, typer.Argument(metavar="ID", help="As `batch list` shows it.")]


@command(batches, "add")
def add_batch(
    call: Invocation,
    size: Annotated[str | None, typer.Option(metavar="N|all", help="Default: 600.")] = None,
    raters: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Default: the study's raters_per_item.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="Only such items. Repeatable.")
    ] = None,
    pilot: Annotated[
        bool,
        typer.Option("--pilot", help="Everyone labels it to try the rubric. Default size: 30."),
    ] = False,
    least_certain: Annotated[
        str | None,
        typer.Option(
            metavar="JUDGE",
            help="Hand-pick the tune items of which a decision judge is least sure. "
            "Default size: 50.",
        ),
    ] = None,
) -> None:
    """Queue a batch: by default a random sample, of the next items in the random order."""
    from annotate.queue.batches import DEFAULT_SIZE, PILOT_SIZE, add_blind_batch, add_pilot_batch

    is_sized = size is not None
    size = str(PILOT_SIZE if pilot else DEFAULT_SIZE) if size is None else size
    if size.lower() != "all" and not (size.isdecimal() and len(size) < 100 and int(size) > 0):
        raise typer.BadParameter("give a number above 0, or all", param_hint="--size")
    count, filters = None if size.lower() == "all" else int(size), pairs(where, "--where")
    if least_certain is not None:
        from harmless.calibrate.agreement.confidence import UNCERTAIN_SIZE, add_least_certain_batch

        if count is None or pilot or filters:
            raise typer.BadParameter(
                "it takes only --raters and a --size in numbers", param_hint="--least-certain"
            )
        study, judge = call.study_and_judge(least_certain)
        added = add_least_certain_batch(study, judge, count if is_sized else UNCERTAIN_SIZE, raters)
    elif not pilot:
        added = add_blind_batch(call.study(), count, raters, filters)
    elif count is None or raters or filters:
        raise typer.BadParameter("it takes only a --size in numbers", param_hint="--pilot")
    else:
        added = add_pilot_batch(call.study(), count)
    if added.batch is None:
        warn("Every such item is in a random sample already. See `harmless batch list`.")
    call.report(added, lambda: say(f"Items queued: {added.items:,}. Raters each: {added.raters}."))


@command(batches, "list")
def show_batches(call: Invocation) -> None:
    """List the batches in the order of serving, with their progress."""
    from annotate.queue.batches import list_batches

    found = list_batches(call.study())
    rows = [
        [
            batch.id,
            batch.kind,
            batch.state,
            batch.items,
            batch.raters,
            f"{batch.labels_done:,} of {batch.labels_wanted:,}",
            ", ".join(f"{field}={value}" for field, value in batch.filters.items()),
        ]
        for batch in found
    ]
    headers = ["Id", "Kind", "State", "Items", "Raters", "Labels", "Filter"]
    call.report({"batches": found}, lambda: print_table(headers, rows))


@command(batches, "move")
def reorder_batch(
    call: Invocation,
    batch: BatchId,
    place: Annotated[int, typer.Argument(min=1, help="1 is served first.")],
) -> None:
    """Change a batch's place in the order of serving."""
    from annotate.queue.batches import move_batch

    move_batch(call.study(), batch, place)
    call.report({"batch": batch, "place": place}, lambda: say(f"Moved batch {batch}."))


@command(batches, "pause")
def pause_batch(call: Invocation, batch: BatchId) -> None:
    """Stop handing out a batch's items for now."""
    _set_state(call, batch, "paused")


@command(batches, "open")
def open_batch(call: Invocation, batch: BatchId) -> None:
    """Hand out a paused or closed batch's items again."""
    _set_state(call, batch, "open")


@command(batches, "close")
def close_batch(call: Invocation, batch: BatchId) -> None:
    """End a batch. Its labels count as before."""
    _set_state(call, batch, "closed")


def _set_state(call: Invocation, batch: int, state: str) -> None:
    from annotate.queue.batches import set_batch_state
    from db.tables.labelling import BatchState

    set_batch_state(call.study(), batch, BatchState(state))
    call.report({"batch": batch, "state": state}, lambda: say(f"Batch {batch} is {state}."))
