"""What the card asks of the server: its own files, and the exchange of labels for work."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from annotate.accounts import Person
from annotate.progress import own_progress
from annotate.studies import open_study
from annotate.work import exchange
from db.wording import _
from harmless.web.database import served_database
from harmless.web.notices import speak_to

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 2_000_000  # courier.js sends far less at a time
# Spelt out, since Windows takes these from its registry, which often calls a script plain text.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_FILES = {path.name: path for path in STATIC.iterdir() if path.suffix in _MEDIA_TYPES}


class _Sent(BaseModel):
    model_config = ConfigDict(strict=True)

    # Whose outbox this is. It proves nothing: the cookie does.
    database: str
    account: int
    # Each is checked alone later, so that a bad one cannot hold up the rest.
    operations: list[dict[str, Any]] = Field(default_factory=list, max_length=200)
    held: list[int] = Field(default_factory=list, max_length=1000)
    # The person's own midnight in Unix seconds, when the card wants their progress.
    day_start: int | None = Field(default=None, ge=0, lt=2**33)


async def _exchange(request: Request) -> Response:
    study_name = request.query_params.get("study", "")
    person: Person | None = request.state.people.get(study_name)
    if person is None:
        return PlainTextResponse(_("You do not have access to this study."), 403)
    speak_to(request, person.language)
    try:
        body = await _limited_body(request)
        if body is None:
            return PlainTextResponse(_("The request is too large. Reload the page."), 413)
        sent = _Sent.model_validate(json.loads(body))
    except (ValueError, RecursionError, ClientDisconnect):
        return PlainTextResponse(_("The request could not be read. Reload the page."), 400)
    if (sent.database, sent.account) != (served_database().id, person.account_id):
        return PlainTextResponse(_("Someone else is now signed in to this browser."), 409)
    return await run_in_threadpool(_answer, study_name, sent)


async def _limited_body(request: Request) -> bytearray | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return body


def _answer(study_name: str, sent: _Sent) -> Response:
    study = open_study(served_database(), study_name)
    reply = asdict(exchange(study, sent.account, sent.operations, set(sent.held)))
    reply["rubric_version"] = study.rubric_version
    if sent.day_start is not None:
        since = datetime.fromtimestamp(sent.day_start, UTC)
        reply["progress"] = asdict(own_progress(study, sent.account, since))
    return JSONResponse(reply, headers={"Cache-Control": "no-store"})


async def _file(request: Request) -> Response:
    path = _FILES.get(request.path_params["name"])
    if path is None:
        return Response(status_code=404)
    # Never stale, so that an upgrade cannot mix old modules with new.
    headers = {"Cache-Control": "no-cache"}
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=headers)


CARD_ROUTES = [
    Route("/api/exchange", _exchange, methods=["POST"]),
    Route("/card/{name}", _file),
]
