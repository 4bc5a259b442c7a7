"""Computing a sheet again from its bundle, with no database."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from annotate.chance import rank_of
from db.wording import in_english
from harmless.calibrate.gate import GateOutcome, GateResult
from harmless.calibrate.gate_checks import evidence_checks, judge_checks
from harmless.calibrate.gate_inputs import GateInputs
from harmless.jsontext import to_json
from harmless.publish.bundle import MANIFEST, read_bundle
from harmless.publish.designs import in_rank_order
from harmless.publish.drawing import FAILED, SEEN, in_draw_order
from harmless.publish.evidence import Evidence
from harmless.publish.evidence_reading import BadEvidenceError, read_evidence
from harmless.publish.evidence_writing import ITEMS, LABELS, STUDY
from harmless.publish.scores import scores_from
from harmless.version import VERSION

TOLERANCE = 1e-8  # machines differ in the last digits of sums and quantiles
ABSENT = "(absent)"
_PROSE = ("reasons", "caveats", "method")


@dataclass(frozen=True)
class Difference:
    figure: str
    stated: object
    recomputed: object


@dataclass(frozen=True)
class Verification:
    verified: bool
    status: str | None  # the sheet's, as recomputed; none if the evidence cannot be read
    synthetic: bool | None
    values_checked: int
    differences: list[Difference]
    notes: list[str]


def verify_bundle(path: Path) -> Verification:
    manifest, stated, files = read_bundle(path)
    try:
        evidence = read_evidence(files)
    except BadEvidenceError as error:
        found = [Difference(error.place, error.found, error.expected)]
        return Verification(False, None, None, 0, found, [])
    context = replace(evidence.context, gate=_gate_again(evidence))
    with in_english():
        scores = scores_from(replace(evidence, context=context))
    again = json.loads(to_json(scores)) | {"published_at": manifest.get("published_at")}
    notes = []
    made_by = context.facts.harmless_version
    if made_by != VERSION:
        notes.append(
            f"Harmless {made_by} made this bundle, and this is {VERSION}. Wording may have "
            "changed, so its reasons, caveats and methods paragraph were not compared."
        )
        again |= {key: stated.get(key) for key in _PROSE}
    marks = {key: manifest.get(key) for key in ("status", "synthetic")}
    gates = json.loads(to_json([evidence.context.gate, context.gate]))
    compared = [
        *_leaves("", stated, again),
        *_leaves(MANIFEST, marks, {key: again[key] for key in marks}),
        *_leaves(f"{STUDY}.gate", *gates),
    ]
    if made_by != VERSION:  # an earlier sheet lacks the fields that were added since
        compared = [each for each in compared if each.stated != ABSENT or each.figure[-1] == "]"]
    differences = [*_breaches(evidence), *(each for each in compared if not _agree(each))]
    if differences and manifest.get("numpy") != np.__version__:
        notes.append(
            f"NumPy {manifest.get('numpy')} made this bundle, and this is {np.__version__}. If "
            "only resampled bounds differ, install that version and try again."
        )
    return Verification(
        not differences, scores.status, scores.synthetic, len(compared), differences, notes
    )


def _gate_again(evidence: Evidence) -> GateResult | None:
    """Only the look's number, its round and the advice are taken from the stated result."""
    stated, inputs = evidence.context.gate, evidence.inputs
    if stated is None or inputs.judge is None:
        return None
    used, levels = _gate_inputs(evidence), len(inputs.points)
    checks = evidence_checks(used, inputs.policy, levels)
    look, outcome = stated.look, GateOutcome.INSUFFICIENT
    if look is not None and 1 <= look < 2**31 and len(used.item):
        seed = evidence.context.facts.seed
        checks += judge_checks(used, inputs.policy, levels, look=look, seed=seed)
        passed = all(check.passed for check in checks)
        outcome = GateOutcome.VALIDATED if passed else GateOutcome.FAILED
    else:
        look = None
    return replace(stated, outcome=outcome, look=look, checks=checks, judge=inputs.judge)


def _gate_inputs(evidence: Evidence) -> GateInputs:
    inputs, used = evidence.inputs, evidence.label_in_gate
    items = np.unique(inputs.label_item[used])
    return GateInputs(
        item=items,
        group=inputs.group[items],
        outcome=inputs.verdicts.outcome[items],
        verdict=inputs.verdicts.level[items],
        attempt=inputs.verdicts.attempt[items],
        label_item=inputs.label_item[used],
        label_account=evidence.label_annotator[used],
        label_level=inputs.label_level[used],
        excluded=items[:0],
        era=items[:0],
    )


def _breaches(evidence: Evidence) -> Iterator[Difference]:
    """Ways in which figures could follow from evidence that was not gathered by the rules."""
    yield from _gate_breaches(evidence)
    for model in evidence.inputs.models:
        yield from _order_breaches(evidence, model)
        if model in evidence.inputs.audits:
            yield from _audit_breaches(evidence, model)


def _gate_breaches(evidence: Evidence) -> Iterator[Difference]:
    gate, facts, inputs = evidence.context.gate, evidence.context.facts, evidence.inputs
    if gate is None or gate.look is None:
        return
    logged = [
        each.look for each in facts.looks if (each.round, each.judge) == (gate.round, facts.judge)
    ]
    if gate.look not in logged:
        yield Difference("gate.look", gate.look, f"one of this judge's logged looks: {logged}")
    items, labels = np.unique(inputs.label_item[evidence.label_in_gate], return_counts=True)
    unsealed_since = any(each.round >= gate.round for each in facts.unsealings)
    sealed = inputs.is_test[items] | unsealed_since
    allowed = sealed & evidence.is_blind[items] & (labels >= inputs.policy.min_raters)
    for item in items[~allowed]:
        rule = "only blind test items with enough labels"
        yield Difference(f"{LABELS}, in_gate of item {item}", 1, rule)


def _order_breaches(evidence: Evidence, model: str) -> Iterator[Difference]:
    items, ids, seed = evidence.inputs.models[model], evidence.ids, evidence.context.facts.seed
    by_id = items[np.argsort(evidence.id_place[items])]
    shown = [ids[item] for item in by_id if ids[item]]
    is_numbered = np.array_equal(evidence.id_place[by_id], np.arange(len(items)))
    if not is_numbered or any(a >= b for a, b in pairwise(shown)):
        yield Difference(f"{ITEMS}, id_place of {model}", "another order", "the order of the ids")
    by_rank = in_rank_order(evidence.inputs, model)
    ranks = [rank_of(seed, model, ids[item]) for item in by_rank if ids[item]]
    if ranks != sorted(ranks):
        yield Difference(f"{ITEMS}, rank of {model}", "another order", "the order from the seed")


def _audit_breaches(evidence: Evidence, model: str) -> Iterator[Difference]:
    inputs, audit = evidence.inputs, evidence.inputs.audits[model]
    items = inputs.models[model]
    by_id = items[np.argsort(evidence.id_place[items])]
    shuffled = in_draw_order(by_id, evidence.context.facts.seed, model, audit.number)
    for name, members in audit.strata.items():
        from_seed = shuffled[np.isin(shuffled, members)]
        for place in np.flatnonzero(members != from_seed)[:1]:
            figure = f"the draw of {model}, stratum {name}, place {place}"
            yield Difference(figure, f"item {members[place]}", f"item {from_seed[place]}")
        # A failed verdict may have been retried since the draw, but a level never changes.
        if audit.judge == inputs.judge and name not in (SEEN, FAILED):
            for item in members[inputs.verdicts.level[members] != int(name)]:
                level = int(inputs.verdicts.level[item])
                figure = f"the stratum of item {item}, which must be its verdict's level"
                yield Difference(figure, name, FAILED if level < 0 else str(level))


def _leaves(path: str, stated: Any, again: Any) -> Iterator[Difference]:
    """Every value of either, beside its counterpart."""
    if isinstance(stated, dict) and isinstance(again, dict):
        for key in again | stated:
            inner = f"{path}.{key}" if path else key
            yield from _leaves(inner, stated.get(key, ABSENT), again.get(key, ABSENT))
    elif isinstance(stated, list) and isinstance(again, list):
        for at in range(max(len(stated), len(again))):
            one, other = (each[at] if at < len(each) else ABSENT for each in (stated, again))
            yield from _leaves(f"{path}[{_name(other, at)}]", one, other)
    else:
        yield Difference(path, stated, again)


def _name(element: Any, position: int) -> str:
    keys = ("model", "key", "a", "b") if isinstance(element, dict) else ()
    return ", ".join(element[key] for key in keys if key in element) or str(position)


def _agree(values: Difference) -> bool:
    a, b = values.stated, values.recomputed
    if isinstance(a, bool) or isinstance(b, bool):
        return a is b
    if isinstance(a, int | float) and isinstance(b, float):
        return b - TOLERANCE <= a <= b + TOLERANCE
    return a == b
