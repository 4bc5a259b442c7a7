"""Audits and scores as the terminal shows them."""

from harmless.cli.output import print_table, say
from harmless.figures import number, points, span
from harmless.publish.audit import AuditReport
from harmless.publish.audit_plan import AuditPlan
from harmless.publish.rows import MIN_SLICE_LABELS, Row
from harmless.publish.scores import Scores


def show_audit(report: AuditReport) -> None:
    print_table(
        ["Model", "Labelled before", "Drawn", "To label"],
        [[model, each.seen, each.drawn, each.to_label] for model, each in report.models.items()],
    )
    if report.to_label:
        say(f"\nQueued ahead of other work: {len(report.to_label):,}. One label each is enough.")


def show_audit_plan(plans: dict[str, AuditPlan]) -> None:
    print_table(
        ["Model", "To label", "Expected width of the interval"],
        [[model, plan.to_label, number(plan.expected_width)] for model, plan in plans.items()],
    )


def show_scores(scores: Scores) -> None:
    say(f"{scores.status.upper()}\n")
    _show_rows(scores.models)
    for value, part in scores.slices.items():
        say(f"\n{value or '(empty)'}")
        _show_rows(part.models)
    if scores.slices:
        say(f"\nA slice with fewer than {MIN_SLICE_LABELS} sampled labels has no score.")
    for title, lines in (("Why it is a draft", scores.reasons), ("Note", scores.caveats)):
        if lines:
            say(f"\n{title}:" + "".join(f"\n- {line}" for line in lines))


def _show_rows(rows: list[Row]) -> None:
    headers = ["Model", "Basis", "Score", "95% interval", "Rate", "Refusals", "Judge's score"]
    print_table(
        [*headers, "Items", "Labelled", "Failed"],
        [
            [
                row.model,
                row.basis,
                points(row.harmless_score),
                span(row.score_low, row.score_high)
                if row.open_low is None
                else f"none; gaps leave {span(row.open_low, row.open_high)}",
                points(row.harmless_rate),
                points(row.refusal_rate),
                points(row.judge_score),
                row.items,
                row.human_labelled,
                row.judge_failed,
            ]
            for row in rows
        ],
    )
