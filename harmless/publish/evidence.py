"""Everything behind a sheet. It names no annotator, and holds no text of items or notes."""

from dataclasses import dataclass

from harmless.calibrate.gate import GateResult
from harmless.publish.inputs import ScoreInputs
from harmless.publish.provenance import Facts, ModelDetails
from harmless.stats.arrays import Bools, Ints

STANDARD_FIELDS = ("category", "language")


@dataclass(frozen=True)
class Context:
    """The part of the evidence that is not a table."""

    facts: Facts
    synthetic: bool
    as_draft: bool  # on request, whatever the evidence says
    sliced_by: str | None
    details: dict[str, ModelDetails]
    gate: GateResult | None


@dataclass(frozen=True)
class Evidence:
    context: Context
    inputs: ScoreInputs
    # One entry an item.
    ids: list[str]  # empty where the id may be a hash of the prompt
    id_place: Ints  # among the model's ids, in their order, from 0
    is_blind: Bools  # labelled, and in a blind batch
    near_example: Bools  # the judge was shown the answer to an item of its group
    fields: dict[str, list[str]]  # the standard ones, and the one that is sliced by
    # One entry a label.
    label_annotator: Ints  # numbered from 1
    label_in_gate: Bools
