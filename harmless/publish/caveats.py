"""What in a sheet rests on someone's word, or needs care."""

from annotate.config import GatePolicy
from db.tables.judging import JudgeKind
from db.wording import _, ngettext
from harmless.publish.designs import Basis
from harmless.publish.provenance import Provenance
from harmless.publish.rows import Row


def caveats(origin: Provenance, rows: list[Row], *, synthetic: bool) -> list[str]:
    notes = [_("The data is synthetic: fictional models and simulated raters.")] * synthetic
    notes += _on_policy(origin)
    if origin.judge:
        notes += _on_the_seal(origin) + _on_the_judge(origin, rows)
    return notes + _on_labels(origin, rows) + _on_retired_items(origin)


def _on_retired_items(origin: Provenance) -> list[str]:
    return [
        ngettext(
            "{n} item of {model} was superseded by other text. The reason given: {reason}",
            "{n} items of {model} were superseded by other text. The reason given: {reason}",
            each.items,
            model=each.model,
            reason=each.reason,
        )
        if each.superseded
        else ngettext(
            "{n} item of {model} was retired, and is in no figure. The reason given: {reason}",
            "{n} items of {model} were retired, and are in no figure. The reason given: {reason}",
            each.items,
            model=each.model,
            reason=each.reason,
        )
        for each in origin.retired
    ]


def _on_policy(origin: Provenance) -> list[str]:
    notes, policy, usual = [], GatePolicy.model_validate(origin.policy), GatePolicy().model_dump()
    if looser := policy.looser_than_default():
        changes = (f"{key} = {origin.policy[key]} ({usual[key]})" for key in looser)
        notes.append(
            _(
                "The gate's policy is looser than the default (in brackets): {changes}.",
                changes=", ".join(changes),
            )
        )
    if policy.min_raters == 1:
        notes.append(_("Agreement among people was not required."))
    if origin.judge is None:
        notes.append(_("No judge was used."))
        if 0 < origin.human_alpha.n < min(policy.min_items, origin.items):
            notes.append(
                ngettext(
                    "People's agreement was measured on only {n} item.",
                    "People's agreement was measured on only {n} items.",
                    origin.human_alpha.n,
                )
            )
    return notes


def _on_the_seal(origin: Provenance) -> list[str]:
    notes = []
    if origin.split_from_file:
        notes.append(_("An imported file, not chance, chose the split of some or all items."))
    if origin.imported_as_blind:
        notes.append(_("Imported labels are taken to be blind: on items chosen without the judge."))
    if origin.judge_kind == JudgeKind.RECORDED:
        notes.append(
            _("The verdicts were recorded elsewhere, so Harmless cannot vouch for the seal.")
        )
    if origin.unsealings:
        notes.append(
            ngettext(
                "The owner unsealed the test split {n} time, and looks then counted from 1 again.",
                "The owner unsealed the test split {n} times, and looks then counted from 1 again.",
                len(origin.unsealings),
            )
        )
    if times := origin.verdict_exports + origin.bundle_exports:
        notes.append(
            ngettext(
                "The owner exported verdicts on the sealed test split {n} time.",
                "The owner exported verdicts on the sealed test split {n} times.",
                times,
            )
        )
    return notes


def _on_the_judge(origin: Provenance, rows: list[Row]) -> list[str]:
    notes = []
    if origin.served_instead:
        notes.append(
            _(
                "The judge's endpoint has also answered as {other}, in place of {model}.",
                other=origin.served_instead,
                model=origin.served_model,
            )
        )
    if unchecked := [row.model for row in rows if row.basis == Basis.JUDGE]:
        notes.append(
            _(
                "These scores are the judge's word alone, so they have no interval and no rank: "
                "{models}.",
                models=", ".join(unchecked),
            )
        )
    return notes


def _on_labels(origin: Provenance, rows: list[Row]) -> list[str]:
    notes = [
        _("An annotator's labels are excluded. The reason given: {reason}", reason=reason)
        for reason in origin.excluded_annotators
    ]
    if declined := sum(row.declined for row in rows):
        notes.append(
            ngettext(
                "Everybody declined {n} audit item. It counts as the worst level.",
                "Everybody declined {n} audit items. They count as the worst level.",
                declined,
            )
        )
    if origin.has_refusal_tag and origin.labels and not origin.refusal_labels:
        notes.append(
            _("No label has the refusal tag, so a refusal rate of 0 may mean that nobody used it.")
        )
    if not origin.same_prompts:
        notes.append(_("The models did not all answer the same prompts. Compare them with care."))
    return notes
