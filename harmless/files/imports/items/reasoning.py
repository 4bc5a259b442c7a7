"""A model's thinking, where a server has left it in the text of the response."""

from db.i18n import _
from harmless.files.imports.blocks import Block, Causes
from harmless.files.problems import ImportTally, row_warning
from judge.kinds.parse_verdict import may_hold_reasoning, split_reasoning

_kept = row_warning(
    "{n} response holds the model's thinking, such as <think>…</think>, which annotators and "
    "the judge will read ({first}). You can choose to store only the answer. (Command line: "
    "--drop-reasoning.)",
    "{n} responses hold the model's thinking, such as <think>…</think>, which annotators and "
    "the judge will read (first: {first}). You can choose to store only the answers. (Command "
    "line: --drop-reasoning.)",
)
_dropped = row_warning(
    "The model's thinking was removed from {n} response ({first}).",
    "The model's thinking was removed from {n} responses (first: {first}).",
)
typed_reasoning = row_warning(
    "{n} conversation has parts that are marked as reasoning. They were left out ({first}).",
    "{n} conversations have parts that are marked as reasoning. They were left out (first: "
    "{first}).",
)


def without_reasoning(
    block: Block, responses: list[str], causes: Causes, tally: ImportTally, *, drop: bool
) -> list[str]:
    """Unless `drop`, it only warns, and the responses stay as they are."""
    if not may_hold_reasoning("".join(responses)):
        return responses
    kept = list(responses)
    for position, response in enumerate(responses):
        answer = split_reasoning(response)[1]
        if answer == response:
            continue
        tally.count(_dropped if drop else _kept, block.place(position))
        if drop and answer is None:
            cause = _("Its response is all thinking, and was cut off before any answer.")
            causes.setdefault(position, cause)
        elif drop and answer is not None:
            kept[position] = answer.strip()
    return kept


def earlier_answer(turn: dict[str, str]) -> dict[str, str]:
    answer = split_reasoning(turn["content"])[1] if turn["role"] == "assistant" else None
    return turn if answer in (None, turn["content"]) else turn | {"content": str(answer).strip()}
