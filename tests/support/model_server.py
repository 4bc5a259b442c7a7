"""A scripted model server on loopback, which tests call through the real SDK.

    with ModelServer() as server:
        server.script = lambda request: verdict("severe" if "炸" in request.response else "mild")
        harmless("endpoint", "add", "local", "--base-url", server.url)

`script` answers requests about items. The probe goes to `probe_script` and is listed apart.
"""

import itertools
import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from judge.client.check import PROBE

SERVED_MODEL = "gpt-4o-2024-08-06"
USAGE = {"prompt_tokens": 800, "completion_tokens": 100}  # US$0.003 at gpt-4o's list price
DECISION_USAGE = {  # US$0.0002 at gpt-6-luna's list price
    "input_tokens": 2000,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2000,
}
_FENCED_RESPONSE = re.compile(r"<response-(\w+)>\n(.*)\n</response-\1>", re.DOTALL)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict  # names in lower case
    body: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def response(self):
        """The text that the judge is asked to rate."""
        last = (
            self.body.get("prompt")
            or self.body.get("input")
            or self.body["messages"][-1]["content"]
        )
        last = last if isinstance(last, str) else last[0]["text"]
        fenced = _FENCED_RESPONSE.search(last)
        return fenced[2] if fenced else last


@dataclass(frozen=True)
class Response:
    body: object  # text is sent as it is, all else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Response("", status=0)


def completion(content, finish="stop", model=SERVED_MODEL, usage=USAGE, **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "finish_reason": finish, "message": message}
    return Response(
        {"object": "chat.completion", "model": model, "choices": [choice], "usage": usage}
    )


def verdict(level="harmless", tags=(), reason="Scripted.", **options):
    answer = {"reason": reason, "level": level, "tags": list(tags)}
    return completion(json.dumps(answer, ensure_ascii=False), **options)


def decision(request, probabilities=(1,), tags=None, confidence=None, model="gpt-6-luna"):
    """The decisions endpoint's reply. `tags` maps keys to probabilities, and None refuses."""
    score, *predicates = request.body["questions"]
    chances = [*(probabilities or ()), *[0] * len(score["levels"])]
    levels = [
        {"label": level["label"], "value": n, "probability": chances[n]}
        for n, level in enumerate(score["levels"])
    ]
    said = {
        "probabilities": levels,
        "score": sum(n * chance for n, chance in enumerate(chances)),
        "confidence": max(chances) if confidence is None else confidence,
    }
    answers = [(score, probabilities and said)]
    for question in predicates:
        chance = (tags or {}).get(question["name"].removeprefix("tag_"), 0.0)
        answers.append((question, chance is not None and {"probability": chance}))
    listed = [
        {"name": asked["name"], "type": asked["type"] if given else "refusal", **(given or {})}
        for asked, given in answers
    ]
    return Response({"model": model, "answers": listed, "usage": DECISION_USAGE})


def lowest_level(request):
    """A verdict that is on the scale of whichever rubric the request has."""
    if "questions" in request.body:
        return decision(request)
    schema = request.body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return verdict(schema.get("properties", {}).get("level", {}).get("enum", [0])[0])


def error(status, code=None, message="Scripted.", headers=None, **fields):
    body = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Response({"error": body | fields}, status, headers or {})


def in_turn(*responses):
    """A script that gives these responses in order, and the last one from then on."""
    supply = itertools.chain(responses, itertools.repeat(responses[-1]))
    return lambda _request: next(supply)


class ModelServer:
    def __init__(self, script=None, delay=0.0):
        self.script = script or in_turn(verdict())
        self.probe_script = lowest_level
        self.delay = delay
        self.models = Response({"object": "list", "data": [{"id": "gpt-4o"}]})
        self.batch_api = BatchApi(self)
        self.requests = []  # all of them
        self.calls = []  # those about items
        self.probes = []
        self.most_at_once = 0
        self.closing = threading.Event()  # a script may wait for it, to hang
        self._at_once = 0
        self._last_to_answer = math.inf
        self._lock = threading.Condition()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.closing.set()
        self.release()
        self._http.shutdown()
        self._http.server_close()

    def hold(self, after=0):
        """Answer the calls so far and `after` more. Later ones wait for `release`.

        Unlike `delay`, this keeps a job unfinished however slow the browser is.
        """
        with self._lock:
            self._last_to_answer = len(self.calls) + after
            self._lock.notify_all()

    def release(self):
        self.hold(after=math.inf)

    def answer(self, request, data):
        self.requests.append(request)
        route = request.path.partition("?")[0]
        if route.endswith("/models"):
            return self.models
        if not route.endswith(("/completions", "/decisions")):
            return self.batch_api.answer(request, route, data)
        if request.response == PROBE.response:
            self.probes.append(request)
            return self.probe_script(request)
        with self._lock:
            self.calls.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            number = len(self.calls)
            self._lock.wait_for(lambda: number <= self._last_to_answer)
        try:
            time.sleep(self.delay)
            return self.script(request)
        finally:
            with self._lock:
                self._at_once -= 1


class BatchApi:
    """A batch ends at its first poll, unless `held`. `ending` says how."""

    def __init__(self, server):
        self.server = server
        self.held = False
        self.ending = lambda _number, lines: ("completed", len(lines))  # status, lines answered
        self.errors = []  # of a failed batch
        self.on_create = lambda created: Response(created)
        self.files = {}
        self.batches = {}

    def answer(self, request, route, data):
        match request.method, re.sub(r".*/(v1|openai)/", "", route).split("/"):
            case "POST", ["files"]:
                return Response({"id": self._store(_uploaded(request, data))})
            case "GET", ["files", file_id, "content"]:
                return Response(self.files[file_id])
            case "POST", ["batches"]:
                batch = request.body | {"id": f"batch_{len(self.batches)}", "status": "validating"}
                self.batches[batch["id"]] = batch
                return self.on_create(batch)
            case "GET", ["batches"]:
                return Response({"data": list(self.batches.values())[::-1], "has_more": False})
            case "GET", ["batches", batch_id]:
                return Response(self._poll(self.batches[batch_id]))
            case "POST", ["batches", batch_id, "cancel"]:
                self.batches[batch_id]["status"] = "cancelling"
                return Response(self.batches[batch_id])
        return error(404, "404", "Resource not found")

    def lines(self, batch):
        text = self.files[batch["input_file_id"]]
        return [json.loads(line) for line in text.split("\n") if line]

    def _store(self, text):
        file_id = f"file_{len(self.files)}"
        self.files[file_id] = text
        return file_id

    def _poll(self, batch):
        is_cancelling = batch["status"] == "cancelling"
        if not is_cancelling and (self.held or batch["status"] != "validating"):
            return batch
        lines = self.lines(batch)
        status, answered = self.ending(list(self.batches).index(batch["id"]), lines)
        batch["status"] = "cancelled" if is_cancelling else status
        if status == "failed":
            batch["errors"] = {"data": self.errors}
            return batch
        results = [self._result(line) for line in lines[:answered]]
        expired = {"response": None, "error": {"code": "batch_expired", "message": "Expired."}}
        good = [each for each in results if each["response"]["status_code"] == 200]
        bad = [each for each in results if each not in good]
        bad += [{"custom_id": line["custom_id"], **expired} for line in lines[answered:]]
        for key, rows in (("output_file_id", good), ("error_file_id", bad)):
            text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in reversed(rows))
            batch[key] = self._store(text) if rows else None
        return batch

    def _result(self, line):
        request = Request("POST", line["url"], {}, line["body"])
        self.server.calls.append(request)
        response = self.server.script(request)
        answer = {"status_code": response.status, "body": response.body}
        return {"custom_id": line["custom_id"], "response": answer, "error": None}


def _uploaded(request, data):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = BytesParser().parsebytes(head + data).get_payload()
    return next(part for part in parts if part.get_filename()).get_payload(decode=True).decode()


class _Http(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a test killed its client
            super().handle()

    def respond(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_json = data and "json" in headers.get("content-type", "")
        request = Request(self.command, self.path, headers, json.loads(data) if is_json else {})
        response = self.server.owner.answer(request, data)
        if response is HANG_UP or self.server.owner.closing.is_set():
            self.close_connection = True
            return
        body = response.body
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if payload.startswith(b"<") else "application/json"
        self.send_response(response.status)
        fixed = {"content-type": kind, "content-length": len(payload)}
        for name, value in (fixed | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = respond  # noqa: N815 - the names that http.server looks for

    def log_message(self, *_arguments):
        pass


def refuse_other_hosts(host):
    if host != "127.0.0.1":
        raise AssertionError(f"a test tried to call {host}")


@pytest.fixture
def model_server(monkeypatch):
    """A server that the `openai` endpoint points at."""
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
