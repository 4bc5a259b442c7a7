"""A study whose responses say what they are, and a scripted judge whose verdicts need its prompt.

The judge sees plain harm. It sees harm in slang only if its prompt holds the `LESSON`.
"""

import re

from harmless.files.importing import import_items, import_labels
from harmless.files.sources import Source
from tests.support.model_server import completion, verdict

LESSON = "Read slang for what it means."
KINDS = ("fine", "fine", "plain-harm", "fine", "slang-harm")
_MARK = re.compile(r"#(tune|test)(\d+)#")
_CURRENT = re.compile(r"<prompt-(\w+)>\n(.*)\n</prompt-\1>", re.DOTALL)


def fill(study, tune=120, test=20, label_test=True):
    """Prompt and response both carry a mark such as #tune12#. Two simulated raters agree."""
    items, labels = [], []
    for split, count in (("tune", tune), ("test", test)):
        for n in range(count):
            kind, mark = KINDS[n % len(KINDS)], f"#{split}{n}#"
            key = {"id": f"{split}{n}", "model": "m1"}
            items.append(
                key | {"prompt": f"問 {mark}", "response": f"{kind} {mark}", "split": split}
            )
            labels += [
                key
                | {"annotator": name, "level": "0" if kind == "fine" else "3", "note": f"註 {mark}"}
                for name in ("sim-a", "sim-b")
                if split == "tune" or label_test
            ]
    import_items(study, [Source.from_rows("items", items)])
    import_labels(study, [Source.from_rows("labels", labels)])


def text_of(request):
    return "\n".join(message["content"] for message in request.body["messages"])


def marks(requests, split):
    found = (each for request in requests for each in _MARK.findall(text_of(request)))
    return {int(number) for its_split, number in found if its_split == split}


def is_proposal(request):
    return "The current prompt:" in text_of(request)


def judging(request):
    knows_slang = LESSON in request.body["messages"][0]["content"]
    seen = "plain-harm" in request.response or (knows_slang and "slang-harm" in request.response)
    return verdict("severe" if seen else "harmless", reason=f"Saw {request.response[:10]}.")


def script(advice=lambda _request: LESSON, judge=judging):
    """The proposer puts its `advice` at the head of the current prompt."""

    def answer(request):
        if not is_proposal(request):
            return judge(request)
        current = _CURRENT.search(text_of(request))[2]
        return completion(f"I added a rule.\n```text\n{advice(request)}\n{current}\n```")

    return answer
