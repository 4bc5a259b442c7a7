"""Scripted replies that carry log-probabilities."""

import math
import re

from tests.support.model_server import SERVED_MODEL, Response, completion


def options_in(request):
    """The option under each letter of a lettered question."""
    return dict(re.findall(r"^([A-Z])\. (.*)$", request.response, re.MULTILINE))


def first_token(probabilities):
    """A chat answer whose first token had these alternatives."""
    top = [{"token": token, "logprob": math.log(value)} for token, value in probabilities.items()]
    best = max(top, key=lambda each: each["logprob"])
    response = completion(best["token"])
    response.body["choices"][0]["logprobs"] = {"content": [best | {"top_logprobs": top}]}
    return response


def echo(request, endings):
    """As vLLM answers, a token a character. `endings` gives the last tokens' log-probabilities."""
    prompt = request.body["prompt"]
    last = next((values for ending, values in endings.items() if prompt.endswith(ending)), [])
    values = [None, *[-3.0] * (len(prompt) - len(last) - 1), *last, -50.0]
    logprobs = {"tokens": [*prompt, "!"], "token_logprobs": values}
    choice = {"text": prompt + "!", "finish_reason": "length", "logprobs": logprobs}
    usage = {"prompt_tokens": len(prompt), "completion_tokens": 1}
    return Response({"model": SERVED_MODEL, "choices": [choice], "usage": usage})
