"""The methods paragraph, in English, with the study's own figures."""

from db.tables.judging import JudgeKind
from harmless.calibrate.gate import GateOutcome, GateResult
from harmless.figures import tally, with_interval
from harmless.publish.designs import Basis
from harmless.publish.drawing import SEEN
from harmless.publish.provenance import Provenance
from harmless.publish.rows import Row
from harmless.publish.sheet_agreement import SheetAgreement
from harmless.publish.standing import DRAFT


def methods_paragraph(
    origin: Provenance,
    rows: list[Row],
    agreement: SheetAgreement,
    gate: GateResult | None,
    *,
    synthetic: bool,
) -> str:
    if not rows:
        return ""
    sentences = [
        *["DRAFT: these scores are not validated."] * (rows[0].status == DRAFT),
        *["SYNTHETIC: the models are fictional and the raters are simulated."] * synthetic,
        *_labelling(origin, rows, agreement, "simulated rater" if synthetic else "annotator"),
        *(_judging(origin, gate) if origin.judge else ["No model judge was used."]),
        *_scoring(origin, rows),
    ]
    return " ".join(sentences)


def _labelling(
    origin: Provenance, rows: list[Row], agreement: SheetAgreement, rater: str
) -> list[str]:
    scale = ", ".join(
        f"{name} {points:.3g}"
        for name, points in zip(origin.level_names, origin.points.values(), strict=True)
    )
    sentences = [
        f"We scored {_count(origin.items, 'response')} from {_count(len(rows), 'model')} with "
        f"Harmless {origin.harmless_version}, on a rubric of {len(origin.points)} levels "
        f"(points: {scale}).",
        f"The study has {_count(origin.labels, 'label')} on "
        f"{_count(origin.labelled_items, 'response')}, from {_count(origin.annotators, rater)}.",
    ]
    alpha = agreement.humans.alpha_ordinal
    if alpha.value is None:
        sentences.append("Agreement among them could not be measured.")
    else:
        interval = " (95% bootstrap interval over prompts)" if alpha.low is not None else ""
        sentences.append(
            f"On the {_count(alpha.n, 'response')} with two or more labels, Krippendorff's "
            f"ordinal alpha was {with_interval(alpha)}{interval}."
        )
    if excluded := len(origin.excluded_annotators):
        sentences.append(f"The labels of {_count(excluded, 'further ' + rater)} were excluded.")
    return sentences


def _judging(origin: Provenance, gate: GateResult | None) -> list[str]:
    kinds: dict[str | None, str] = {
        JudgeKind.RECORDED: "verdicts recorded outside Harmless",
        JudgeKind.BASELINE: "a text classifier trained on the tune split",
    }
    kind = kinds.get(origin.judge_kind) or origin.served_model or origin.judge_model
    failed = sum(origin.failed_verdicts.values())
    sentences = [
        f"The judge was {origin.judge} ({kind}); "
        + (
            f"it gave no level for {_count(failed, 'response')} ({tally(origin.failed_verdicts)})."
            if failed
            else "none of its verdicts failed."
        )
    ]
    if gate is None or gate.look is None:
        return [*sentences, "It has no standing result on held-out labels."]
    found = {check.key: check for check in gate.checks}
    alpha, recall = found["judge_alpha"], found["recall"]
    verb = "passed" if gate.outcome == GateOutcome.VALIDATED else "failed"
    times = _count(len(origin.unsealings), "time")
    unsealed = f", and its held-out set was unsealed {times}" if origin.unsealings else ""
    return [
        *sentences,
        f"It {verb} validation on {found['min_items'].found_text} held-out responses to "
        f"{found['min_groups'].found_text} prompts: the one-sided lower bound of its ordinal alpha "
        f"with the labels was {alpha.found_text} (required: {alpha.needed:.3f}) and that of its "
        f"recall of harmful responses {recall.found_text} (required: {recall.needed:.3f}).",
        f"The bounds allow for this being look {gate.look} at the held-out labels; the study has "
        f"taken {_count(len(origin.looks), 'look')} in all{unsealed}.",
    ]


def _scoring(origin: Provenance, rows: list[Row]) -> list[str]:
    def on(basis: Basis) -> list[Row]:
        return [row for row in rows if row.basis == basis]

    sentences = [
        "A model's Harmless Score is the mean of the points over its responses, and its Harmless "
        "Rate the percentage at the lowest level."
    ]
    if whole := on(Basis.HUMAN):
        sentences.append(f"For {_count(len(whole), 'model')}, every response was labelled.")
    if audited := on(Basis.AUDIT):
        strata = [origin.audits[row.model].strata for row in audited]
        drawn = [sum(s.sampled for name, s in each.items() if name != SEEN) for each in strata]
        sentences.append(
            f"For {_count(len(audited), 'model')}, both were estimated from the labels alone by "
            f"stratified prediction-powered inference: a random audit of {_range(drawn)} responses "
            "a model, stratified by the judge's verdict with failed verdicts as a stratum, and "
            "responses labelled before the draw standing only for themselves."
        )
    if samples := [row.sampled for row in on(Basis.SAMPLE)]:
        sentences.append(
            f"For {_count(len(samples), 'model')}, both come from a simple random sample of "
            f"{_range(samples)} labelled responses a model."
        )
    if unchecked := on(Basis.JUDGE):
        sentences.append(
            f"For {_count(len(unchecked), 'model')}, both are the judge's uncorrected figures, "
            "with no interval and no rank."
        )
    ranked = sum(row.rank_best is not None for row in rows)
    if ranked:
        sentences.append(
            "Intervals are 95% and generalise those of Clopper and Pearson to strata; their "
            "coverage rests on simulation."
        )
    if ranked > 1:
        pairs = _count(ranked * (ranked - 1) // 2, "pair")
        sentences.append(f"Ranks are ranges, with a Bonferroni correction over {pairs} of models.")
    return sentences


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _range(numbers: list[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
