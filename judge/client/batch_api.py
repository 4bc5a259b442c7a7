"""The requests of OpenAI's Batch API."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import quote, urlencode

import httpx2

from db.i18n import _
from db.text import sanitise_text
from judge.client.errors import RunStoppedError, explain
from judge.client.responses import Action, HttpExchange, as_object, parsed_object, read_reply
from judge.client.retry import RetryingClient

CHAT_URL = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")
MISSED_POLLS = 40  # in a row, before a lost network stops the run
_CUSTOM_ID = re.compile(r"(?:item-)?([0-9]{1,9})")


class BatchRefusedError(RunStoppedError):
    """The provider said no, so it is certain that no batch was made."""


@dataclass(frozen=True)
class RemoteBatch:
    status: str
    file_ids: tuple[str, ...] = ()  # of answers and of errors
    errors: tuple[tuple[str, str], ...] = ()  # codes and messages, if it failed as a whole


def request_line(item_id: int, body: dict[str, Any]) -> bytes:
    line = {"custom_id": f"item-{item_id}", "method": "POST", "url": CHAT_URL, "body": body}
    return json.dumps(line, ensure_ascii=False).encode() + b"\n"


class BatchApi:
    def __init__(self, http: RetryingClient) -> None:
        self._http, self._connection = http, http.connection
        self._missed = 0

    def upload(self, file: IO[bytes]) -> str:
        def send() -> httpx2.Response:
            file.seek(0)
            files = self._connection.client.files.with_raw_response
            return files.create(file=("verdicts.jsonl", file), purpose="batch").http_response

        return self._id_of(self._http.persist(lambda: self._connection.exchange(send)))

    def create(self, file_id: str) -> str:
        """A try whose reply was lost may have made the batch, so the next looks for it first."""
        body = {"input_file_id": file_id, "endpoint": CHAT_URL, "completion_window": "24h"}
        tries = 0

        def send() -> HttpExchange:
            nonlocal tries
            if tries and (found := self.find(file_id)):
                return HttpExchange(200, json.dumps({"id": found}))
            tries += 1
            return self._connection.post("/batches", body)

        return self._id_of(self._http.persist(send))

    def submit_one(self, body: dict[str, Any]) -> str:
        """Make a batch of one request that is about no item."""
        return self.create(self.upload(BytesIO(request_line(0, body))))

    def find(self, file_id: str) -> str | None:
        """The batch that was made from this file, if any was."""
        query: dict[str, object] = {"limit": 100}
        while True:
            page = self._get(f"/batches?{urlencode(query)}")
            batches = [as_object(each) for each in page.get("data") or []]
            for batch in batches:
                if batch.get("input_file_id") == file_id:
                    return str(batch.get("id"))
            if (
                not batches
                or not page.get("has_more")
                or query.get("after") == batches[-1].get("id")
            ):
                return None
            query["after"] = batches[-1].get("id")

    def poll(self, remote_id: str, *, cancel: bool) -> RemoteBatch:
        path = f"/batches/{quote(remote_id, safe='')}"
        exchange = self._connection.get(path)
        if exchange.status == 404 and cancel:
            return RemoteBatch("cancelled")
        batch = parsed_object(exchange.text)
        if exchange.status != 200 or "status" not in batch:
            reply = read_reply(exchange)
            self._missed += 1
            if reply.action in (Action.RETRY, Action.SLOW_DOWN) and self._missed < MISSED_POLLS:
                return RemoteBatch("unknown")
            raise RunStoppedError(explain(self._http.endpoint, reply))
        self._missed = 0
        if cancel and batch["status"] not in (*ENDED, "cancelling"):
            self._connection.post(f"{path}/cancel", {})  # if it fails, the next poll asks again
        errors = map(as_object, as_object(batch.get("errors")).get("data") or [])
        return RemoteBatch(
            str(batch["status"]),
            tuple(str(batch[key]) for key in ("output_file_id", "error_file_id") if batch.get(key)),
            tuple((str(each.get("code")), str(each.get("message"))) for each in errors),
        )

    def results(self, file_id: str) -> Iterator[tuple[int, HttpExchange]]:
        """Each answered request's item and reply. The file waits on disk, not in memory."""
        with TemporaryFile() as file:
            self._fetch(lambda: self._download(file_id, file))
            file.seek(0)
            for line in file:  # bytes, so that only "\n" ends a line
                text = self._connection.credentials.redact(line.decode(errors="replace"))
                result = parsed_object(text)
                item = _CUSTOM_ID.fullmatch(str(result.get("custom_id")))
                response = as_object(result.get("response"))
                status = response.get("status_code")
                if item and type(status) is int:
                    body = json.dumps(response.get("body"), ensure_ascii=False)
                    yield int(item[1]), HttpExchange(status, body)

    def _download(self, file_id: str, file: IO[bytes]) -> HttpExchange:
        def send() -> httpx2.Response:
            file.seek(0)
            file.truncate()
            with self._connection.client.files.with_streaming_response.content(file_id) as response:
                file.writelines(response.iter_bytes())
            return httpx2.Response(200)

        return self._connection.exchange(send)

    def _get(self, path: str) -> dict[str, Any]:
        return parsed_object(self._fetch(lambda: self._connection.get(path)).text)

    def _fetch(self, send: Callable[[], HttpExchange]) -> HttpExchange:
        exchange = self._http.persist(send)
        if exchange.status != 200:
            raise RunStoppedError(explain(self._http.endpoint, read_reply(exchange)))
        return exchange

    def _id_of(self, exchange: HttpExchange) -> str:
        made = parsed_object(exchange.text).get("id")
        if exchange.status < 300 and isinstance(made, str) and made:
            return sanitise_text(made)
        endpoint = self._http.endpoint
        if exchange.status in (404, 405):
            raise BatchRefusedError(
                _("The endpoint {name} has no Batch API. Run without it.", name=endpoint.name)
            )
        message = explain(endpoint, read_reply(exchange))
        raise (
            BatchRefusedError(message) if 400 <= exchange.status < 500 else RunStoppedError(message)
        )
