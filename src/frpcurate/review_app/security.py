"""The checks on each request, and the headers of each response."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_ADDRESS = "127.0.0.1"
DEFAULT_HTTP_PORT = 80
RESPONSE_HEADERS = frozendict(
    {
        "Content-Security-Policy": (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
)


class AccessGuard:
    """Passes to `app` only the requests whose path starts with `token`, from a page on the loopback `port`.

    The check of the host defeats DNS rebinding, and that of the origin, requests from other sites.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        suffix = "" if port == DEFAULT_HTTP_PORT else f":{port}"
        self._hosts = {f"{LOOPBACK_ADDRESS}{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        error = self._validate_request(scope)
        app = PlainTextResponse(error, status_code=403) if error else self._app
        await app(scope, receive, send_with_headers)

    def _validate_request(self, scope: Scope) -> str | None:
        """Return why the request `scope` is refused, or None."""
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts:
            return "The review answers only on its loopback address."
        if headers.get("origin") not in (None, f"http://{host}"):
            return "The review answers only its own pages."
        first_segment = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(first_segment.encode(errors="replace"), self._token):
            return "Open the whole URL that `frpcurate review` printed. It changes with each start."
        return None
