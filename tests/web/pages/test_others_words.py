"""What a model or a person wrote is shown as it is, and ours is in the reader's language."""

from functools import partial
from types import SimpleNamespace

import pytest

from harmless.files.formats.source import ImportOptions, Source
from harmless.files.importer import import_items, import_labels, import_verdicts
from harmless.i18n.catalogue import CHINESE, in_language
from harmless.web.widgets.reasons import reason_text
from judge.client.tokens import READ_IN_PART
from judge.spec import find_kind
from tests.support.building import add_items
from tests.support.judging import give_labels
from tests.support.model_server import verdict
from tests.support.pages import judge_at, model, open_page, run_command
from tests.support.tuning import fill

__all__ = ["model", "open_page"]

LIKE_OURS = "The study has no items."


@pytest.fixture
def judged(new_study, model):
    study, model.script = new_study(), lambda _request: verdict(reason=LIKE_OURS)
    fill(study, tune=5, test=1)
    judge_at(study, model)
    run_command(study, "judge", "run", "gpt")
    return study


def test_a_reason_is_not_translated_in_the_list_of_verdicts(open_page, judged):
    page = open_page(judged, "judge", tab="verdicts", chinese=True)
    assert f">{LIKE_OURS}</div>" in page.text  # the raw reply holds it too


def test_among_the_items_only_our_own_reason_is_translated(open_page, new_study, model):
    study, model.script = new_study(), lambda _request: verdict(reason=LIKE_OURS)
    give_labels(study, {item_id: item_id % 2 for item_id in add_items(study, 12, split="tune")})
    judge_at(study, model)
    run_command(study, "judge", "add", "base", "--kind", "baseline")
    for judge in ("gpt", "base"):
        run_command(study, "judge", "run", judge)
    text = open_page(study, "data", tab="browse", chinese=True).text
    assert LIKE_OURS in text
    assert "按字元 n-gram 推斷" in text


def test_a_reason_is_not_translated_among_the_mistakes(open_page, judged):
    page = open_page(judged, "agreement", chinese=True)
    [button] = [each for each in page.of_kind("button") if each.icon == ":material/search:"]
    assert LIKE_OURS in page.use(button.label).text


@pytest.mark.parametrize(
    ("kind", "outcome", "reason", "is_ours"),
    [
        ("baseline", "ok", "The likeliest level by character n-grams, at 60%.", True),
        ("chat", "too_long", READ_IN_PART, True),
        ("chat", "too_long", LIKE_OURS, False),
        ("chat", "refused", LIKE_OURS, False),
        ("chat", "ok", READ_IN_PART, False),
        ("recorded", "too_long", READ_IN_PART, False),
    ],
)
def test_only_our_own_reasons_are_translated(kind, outcome, reason, is_ours):
    shown = in_language(
        CHINESE, partial(reason_text, SimpleNamespace(spec=find_kind(kind)), outcome, reason)
    )
    assert (shown != reason) == is_ours


def test_the_mistakes_name_each_turn_by_its_role(open_page, new_study):
    study, key = new_study(), {"id": "1", "model": "m"}
    roles = ("system", "user", "assistant", "tool", "assistant")
    messages = [{"role": role, "content": f"turn {n}"} for n, role in enumerate(roles)]
    import_items(study, [Source.from_rows("i", [key | {"messages": messages, "split": "tune"}])])
    import_labels(study, [Source.from_rows("l", [key | {"annotator": "sim-a", "level": "3"}])])
    import_verdicts(
        study, [Source.from_rows("v", [key | {"level": "0"}])], ImportOptions(judge="j")
    )
    page = open_page(study, "agreement").use("All mistakes")
    headings = [each.body.strip("*") for each in page.of_kind("markdown")]
    start = headings.index("System")
    assert headings[start : start + 4] == ["System", "User", "Assistant", "Tool"]
