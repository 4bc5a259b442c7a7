"""What every request and websocket passes first: its origin, its sign-in and its role."""

import logging
import os
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from annotate.signin import identify
from db.errors import StorageError
from db.tables.people import Role
from db.wording import _
from harmless.web.database import cookie_name, served_database
from harmless.web.download_guard import studies_offering
from harmless.web.notices import speak_to, stranger_notice

_log = logging.getLogger(__name__)

# These hold nothing of a study.
_OPEN = ("/join/", "/card/", "/static/", "/favicon.", "/_stcore/health", "/_stcore/host-config")
_DOWNLOADS = "/media/"
# Downloads, uploads and the server's figures.
_FOR_RESEARCHERS = (_DOWNLOADS, "/_stcore/upload_file", "/_stcore/metrics")

_SECURITY_HEADERS = {
    # The backstop: text that slips through as Markdown still cannot reach another host.
    "Content-Security-Policy": "; ".join(
        [
            "default-src 'self'",
            "script-src 'self' blob: 'wasm-unsafe-eval' 'unsafe-inline'",
            "style-src 'self' 'unsafe-inline'",
            "img-src 'self' data: blob:",
            "font-src 'self' data:",
            "connect-src 'self' data: blob:",
            "worker-src 'self' blob:",
            "object-src 'none'",
            "base-uri 'self'",
            "form-action 'self'",
            "frame-ancestors 'none'",
        ]
    ),
    # Not no-referrer, under which a browser sends our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """ASGI middleware. It leaves who the cookie is, by study, in `request.state.people`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        try:
            refusal = await _refusal(request)
            if refusal is None:
                await self.app(scope, receive, send_secured)
                return
        except StorageError as error:
            # The error names the database's place, which is not for everyone's eyes.
            _log.error("%s", error)
            message = _("The database is not available. Try again in a moment.")
            refusal = PlainTextResponse(message, 503)
        if scope["type"] == "websocket":
            await WebSocketClose(code=1008)(scope, receive, send)
        else:
            await refusal(scope, receive, send_secured)


async def _refusal(request: HTTPConnection) -> Response | None:
    speak_to(request)
    is_a_read = request.scope.get("method") in ("GET", "HEAD")
    if not is_a_read and not _admit_origin(request):
        message = _(
            "This request came from another site. If Harmless runs behind a proxy, set "
            "HARMLESS_PUBLIC_URL to the address that people open."
        )
        return PlainTextResponse(message, 403)
    path = request.scope["path"]
    if path.startswith(_OPEN):
        return None
    cookie = request.cookies.get(cookie_name())
    people = await run_in_threadpool(identify, served_database(), cookie)
    if not people:
        return stranger_notice(request)
    researched = {study for study, person in people.items() if person.may(Role.RESEARCHER)}
    if path.startswith(_DOWNLOADS):
        researched &= studies_offering(path)
    if path.startswith(_FOR_RESEARCHERS) and not researched:
        return PlainTextResponse(_("Only a researcher may open this."), 403)
    request.state.people = people
    return None


def _admit_origin(request: HTTPConnection) -> bool:
    """A SameSite cookie is not enough: it is sent from other ports of the same host too."""
    origin = request.headers.get("origin")
    if origin is None:  # not a browser, which always sends one with a POST or a websocket
        return True
    host = request.headers.get("host", "")
    if origin in (f"http://{host}", f"https://{host}"):
        return True
    public = urlsplit(os.environ.get("HARMLESS_PUBLIC_URL", "").strip().lower())
    if not public.netloc or origin != f"{public.scheme}://{public.netloc}":
        return False
    # Streamlit would look up this machine's external address if Host and Origin differed.
    MutableHeaders(scope=request.scope)["host"] = public.netloc
    return True
