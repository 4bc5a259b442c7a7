"""One endpoint through the openai SDK. What comes back is kept as text, for `replies` to read."""

from collections.abc import Callable
from contextlib import closing
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx2
import openai

from judge.client.credentials import read_credentials
from judge.client.endpoints import OPENAI, Endpoint
from judge.client.responses import HttpExchange

TIMEOUT_SECONDS = 120.0
_CONNECT_SECONDS = 10.0
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_NEUTRAL_HEADERS = ("host", "accept", "connection", "content-", "transfer-", "user-agent")
_SDK_HEADERS = "x-stainless-"


@cache
def _certificates() -> SSLContext:
    """Loaded once, which takes a tenth of a second."""
    return httpx2.create_ssl_context()


class Connection:
    """Safe to share between threads. It never retries and never follows a redirect."""

    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        self.endpoint = endpoint
        self.credentials = read_credentials(endpoint)
        timeout = timeout or endpoint.timeout_seconds or TIMEOUT_SECONDS
        options: dict[str, Any] = {
            "api_key": self.credentials.key,
            "max_retries": 0,
            "timeout": httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
            "http_client": openai.DefaultHttpxClient(
                follow_redirects=False,
                verify=_certificates(),
                trust_env=endpoint.host not in _LOCAL_HOSTS,  # a proxy cannot reach these
                event_hooks={"request": [self._set_headers]},
            ),
        }
        self.client: openai.OpenAI = (
            openai.AzureOpenAI(
                azure_endpoint=endpoint.base_url, api_version=endpoint.api_version, **options
            )
            if endpoint.api_version
            else openai.OpenAI(base_url=endpoint.base_url, **options)
        )

    def post(self, path: str, body: dict[str, Any]) -> HttpExchange:
        return self.exchange(lambda: self.client.post(path, body=body, cast_to=httpx2.Response))

    def get(self, path: str) -> HttpExchange:
        return self.exchange(lambda: self.client.get(path, cast_to=httpx2.Response))

    def exchange(self, send: Callable[[], httpx2.Response]) -> HttpExchange:
        try:
            response = send()
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = error.__cause__ or error
            return HttpExchange(
                status=0,
                text=self.credentials.redact(f"{type(cause).__name__}: {cause}"),
                was_sent=not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
            )
        text = self.credentials.redact(response.text)
        return HttpExchange(response.status_code, text, dict(response.headers))

    def close(self) -> None:
        self.client.close()

    def _set_headers(self, request: httpx2.Request) -> None:
        """The SDK adds OpenAI's organisation and headers from the environment, for any host."""
        if self.endpoint.name != OPENAI:
            for name in list(request.headers):
                if not name.lower().startswith((*_NEUTRAL_HEADERS, _SDK_HEADERS)):
                    del request.headers[name]
            if self.endpoint.api_version:
                request.headers["api-key"] = self.credentials.key
            else:
                request.headers["authorization"] = f"Bearer {self.credentials.key}"
        request.headers.update(self.endpoint.headers | self.credentials.headers)


def connected(endpoint: Endpoint, timeout: float | None = None) -> closing[Connection]:
    return closing(Connection(endpoint, timeout))
