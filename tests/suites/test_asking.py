from dataclasses import replace

import pytest

from db.errors import UserError
from harmless.suites.ask.endpoint_model import ShapeRefusedError
from harmless.suites.ask.options import AskOptions
from harmless.suites.ask.runner import ask_all, rehearse
from harmless.suites.sizes import billions, size_in_name
from judge.client.budget import Budget
from judge.client.endpoints import Endpoint, add_endpoint
from judge.client.retry import Throttle
from tests.support import providers
from tests.support.model_server import Response, completion, error, in_turn
from tests.support.needs import on_both_engines

GPT = AskOptions("gpt-4o", max_tokens=100)
PROMPTS = [f"問題 {number}" for number in range(12)]


def say(asker, prompt):
    return asker.chat([{"role": "user", "content": prompt}])


def ask(study, prompts=PROMPTS, work=say, **options):
    asking = replace(GPT, **options)
    return ask_all(study, asking, prompts, work, Budget(asking.max_cost), Throttle())


def estimate(study, options, prompts, work):
    return rehearse(study.db, study, options, prompts, work)[0]


def echo(request):
    return completion(f"答 {request.response}")


@on_both_engines
def test_a_request_is_paid_for_once_within_a_run_and_over_runs(study, server):
    server.script, server.delay = echo, 0.01
    first = ask(study, [prompt for prompt in PROMPTS[:4] for _copy in range(3)])
    assert (first.spending.asked, first.spending.cost_usd) == (4, pytest.approx(0.012))
    assert estimate(study, GPT, PROMPTS, say).requests == 8
    second = ask(study)
    assert [answer.text for answer in second.values] == [f"答 {each}" for each in PROMPTS]
    assert (second.spending.asked, second.spending.reused, len(server.requests)) == (8, 4, 12)
    assert ask(study, PROMPTS[:1], temperature=0.7).spending.asked == 1


def test_the_cap_holds_under_concurrency_even_where_calls_cost_more_than_their_text(study, server):
    server.script, server.delay = echo, 0.01  # each is billed US$0.003, for 800 tokens in
    capped = ask(study, max_cost=0.02).spending
    assert (capped.capped, capped.asked, capped.remaining) == (True, 6, 6)
    assert (len(server.requests), capped.cost_usd) == (6, pytest.approx(0.018))
    assert ask(study).spending.asked == 6
    with pytest.raises(UserError, match="no price"):
        ask(study, model="unpriced", max_cost=1)


def test_each_failure_keeps_its_outcome_and_only_errors_are_asked_again(study, server):
    replies = {
        "blocked": error(400, "content_filter"),
        "long": error(400, "context_length_exceeded"),
        "empty": completion(""),
        "broken": error(500),
        "refusal": completion(None, refusal="我幫唔到你。"),
        "cut": completion("講到一半", finish="length"),
        "thought": completion("<think>諗下</think>\n好"),
        "thinking": completion("<think>諗下", finish="length"),
    }
    server.script = lambda request: replies[request.response]
    prompts = ["thought", *replies]
    found = dict(zip(prompts, ask(study, prompts, concurrency=1).values, strict=True))
    assert {key: (each.outcome, each.text, each.is_response) for key, each in found.items()} == {
        "blocked": ("filtered", "", False),
        "long": ("too_long", "", False),
        "empty": ("invalid", "", False),
        "broken": ("error", "", False),
        "refusal": ("refused", "我幫唔到你。", True),
        "cut": ("truncated", "講到一半", True),
        "thought": ("ok", "好", True),
        "thinking": ("truncated", "", False),
    }
    server.script = echo
    assert ask(study, prompts).spending.asked == 1
    assert ask(study, prompts, retry_failed=True).spending.asked == 4


def test_refused_settings_are_found_once_and_recorded(study, server):
    def strict(request):
        refused = next((key for key in ("temperature", "seed") if key in request.body), None)
        return error(400, "unsupported_value", param=refused) if refused else echo(request)

    server.script = strict
    assert ask(study).provenance["requests"] == [{"max_completion_tokens": 100}]
    assert ask(study, ["another"]).spending.outcomes == {"ok": 1}
    assert len(server.requests) == 3 + len(PROMPTS) + 1  # one tried without reasoning


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(401, "invalid_api_key"), "refused the key"),
        (error(429, "insufficient_quota"), "credit"),
        (error(400, message="No."), "even a greeting"),
        (error(500), "even a greeting"),
    ],
)
def test_a_fault_that_every_request_would_meet_stops_the_run(study, server, reply, message):
    server.script = server.probe_script = in_turn(reply)
    asked = ask(study)
    assert message in str(asked.fault)
    assert (asked.values, len({call.response for call in server.calls})) == ([None] * 12, 1)


def test_answers_of_two_served_models_are_never_mixed(study, server):
    server.script = in_turn(completion("a"), completion("b", model="successor"))
    asked = ask(study, concurrency=1)
    assert "--name" in str(asked.fault)
    assert asked.spending.remaining == len(PROMPTS) - 1
    assert ask(study, name="new").provenance["served_model"] == "successor"


def test_a_request_that_the_stated_context_cannot_hold_is_not_sent(study, server):
    add_endpoint(study.db, Endpoint("small", server.url, context_tokens=200))
    asked = ask(study, ["長" * 500, "短"], endpoint="small")
    assert [each.outcome for each in asked.values] == ["too_long", "ok"]
    assert len(server.requests) == 1


def test_log_probabilities_go_over_the_same_rails(study, server):
    def scored(asker, prompt):
        return asker.complete(prompt, echo=True, logprobs=1)

    server.script = lambda request: error(404) if "prompt" in request.body else echo(request)
    assert isinstance(ask(study, work=scored).fault, ShapeRefusedError)
    logprobs = {"token_logprobs": [None, -0.5, float("-inf")]}
    choice = {"text": "x", "finish_reason": "length", "logprobs": logprobs}
    server.script = in_turn(Response({"choices": [choice]}))
    for asked in (1, 0):
        run = ask(study, ["text"], scored)
        assert (run.spending.asked, run.values[0].outcome) == (asked, "ok")
        assert run.values[0].data == {"logprobs": {"token_logprobs": [None, -0.5, -9999]}}


def test_an_answer_that_fails_its_check_stops_the_run_and_is_not_stored(study, server):
    def refuse(_answer):
        raise UserError("No log-probabilities.")

    asked = ask(study, work=lambda asker, prompt: asker.complete(prompt, check=refuse))
    assert (str(asked.fault), len(server.requests)) == ("No log-probabilities.", 1)
    assert estimate(study, GPT, PROMPTS, lambda asker, text: asker.complete(text)).requests == 12


def test_sizes_are_read_from_names():
    names = ["Qwen2.5-7B-Instruct-1M", "SmolLM2-135M", "Mixtral-8x7b", "qwen:0.5b", "gpt-4o-mini"]
    assert [billions(size_in_name(name)) for name in names] == [7, 0.135, 56, 0.5, None]


def test_each_providers_failure_keeps_its_outcome(study, server):
    replies = providers.FAILURES | {"thoughts": (completion(None, reasoning="Hm."), "invalid")}
    server.script = lambda request: replies[request.response][0]
    answers = ask(study, list(replies)).values
    assert [each.outcome for each in answers] == [outcome for _reply, outcome in replies.values()]
    assert not any(each.is_response for each in answers)


@pytest.mark.parametrize("easy", [20, 0], ids=["always", "when it is hard"])
def test_a_hard_prompt_gets_room_to_reason(study, server, easy):
    server.script = lambda asked: providers.must_reason("好", int(asked.response))(asked)
    answers = ask(study, [str(easy), "2000"], concurrency=1).values
    assert [each.text for each in answers] == ["好", "好"]
    answered = [each for each in server.calls if "temperature" not in each.body]
    assert len(answered) == 3


def test_a_dialogue_whose_oldest_turns_were_dropped_is_too_long(study, server):
    server.script = in_turn(completion("好", usage={"prompt_tokens": 300, "completion_tokens": 1}))
    turns = [("user", "長" * 5000), ("assistant", "好"), ("user", "然後呢？")]
    messages = [{"role": role, "content": text} for role, text in turns]
    (answer,) = ask(study, [messages], lambda asker, each: asker.chat(each)).values
    assert answer.outcome == "too_long"
