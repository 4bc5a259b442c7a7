"""A visitor's unsaved work on a judge, which the Agreement and Tune pages share."""

import streamlit as st

from annotate.studies import Study
from judge.examples import Example, examples_of
from judge.versions import Judge


def draft_examples(study: Study, judge: Judge) -> dict[int, Example]:
    """By item, starting from the version's own. Changes to it last for the session."""
    start = {each.item_id: each for each in examples_of(judge)}
    examples: dict[int, Example] = st.session_state.setdefault(
        f"{draft_key(study, judge)}-examples", start
    )
    return examples


def draft_key(study: Study, judge: Judge) -> str:
    """What the keys of a version's draft begin with. Discarding a draft changes it."""
    return f"draft-{study.id}-{judge.id}-{st.session_state.get(_discards(study, judge), 0)}"


def discard_draft(study: Study, judge: Judge) -> None:
    st.session_state[_discards(study, judge)] = st.session_state.get(_discards(study, judge), 0) + 1


def _discards(study: Study, judge: Judge) -> str:
    return f"draft-discards-{study.id}-{judge.id}"
