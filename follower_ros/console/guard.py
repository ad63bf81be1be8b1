"""Who may use the console: the Host, Origin and token checks that every request passes."""

import hashlib
import hmac
import ipaddress
import re
import socket

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from follower_ros.console.settings import ConsoleSettings

LOGIN_PATH = "/login"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a forgotten object's pictures must not live on in a browser
}


class Token:
    """The shared secret. A browser trades it for a cookie, which its pictures then carry too."""

    def __init__(self, secret: str, port: int) -> None:
        self._required = bool(secret)
        self.cookie_name = f"follower_{port}"  # cookies ignore ports, and robots may share a host
        self.cookie_value = _digest(secret)

    def matches(self, secret: str) -> bool:
        return hmac.compare_digest(_digest(secret), self.cookie_value)

    def admits(self, request: Request) -> bool:
        cookie = request.cookies.get(self.cookie_name, "")
        return not self._required or hmac.compare_digest(
            _digest(cookie), _digest(self.cookie_value)
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class Guard:
    """ASGI middleware. The page itself holds no data, so only /api needs the token."""

    def __init__(self, app: ASGIApp, settings: ConsoleSettings, token: Token) -> None:
        self._app = app
        self._token = token
        self._local = ipaddress.ip_address(settings.console_address).is_loopback
        self._names = {"localhost", *settings.console_hosts.lower().replace(",", " ").split()}
        if not self._local:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._refusal(Request(scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> JSONResponse | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            return _refuse(403, "Unknown host name. Add it to the parameter console_hosts.")
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return _refuse(403, "Requests from other sites are refused.")
        if request.scope["path"].startswith("/api/") and not self._token.admits(request):
            return _refuse(401, "This console needs its token.")
        return None

    def _is_ours(self, host: str) -> bool:
        """Any name but ours may be another site's, pointed at this machine (DNS rebinding)."""
        match = _HOST.fullmatch(host)
        if not match:
            return False
        name = match[1] or match[2]
        try:
            return ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            return name in self._names


def _refuse(status: int, message: str) -> JSONResponse:
    return JSONResponse({"message": message}, status)
