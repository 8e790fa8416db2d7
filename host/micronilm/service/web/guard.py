"""Who may use the page. The history tells when people are at home, so no other site may read it or post to it."""

import hashlib
import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_COOKIE_S = 400 * 86_400  # the longest that browsers allow
_OPEN_PATHS = ("/login", "/page.css", "/login.js")
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'"


class Guard:
    """With an `ingress`, only that address is answered. Otherwise whoever has the token is, on loopback too: a proxy
    would come from there.
    """

    def __init__(self, token: str, ingress: str | None = None) -> None:
        self._token, self._ingress = token, ingress
        self._pass = hashlib.sha256(f"cookie {token}".encode()).hexdigest()
        self._cookie = f"micronilm-{self._pass[:6]}"  # two services on one host share their cookies

    def middleware(self) -> Middleware:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check(request)
            return await handler(request)

        return guarded

    def admit(self, token: str) -> web.Response:
        if not _is_same(token.strip(), self._token):
            raise web.HTTPForbidden(text="That is not the token.")
        response = web.json_response({})
        response.set_cookie(self._cookie, self._pass, max_age=_COOKIE_S, httponly=True, samesite="Lax")
        return response

    def _check(self, request: web.Request) -> None:
        if self._ingress and request.remote != self._ingress:
            raise web.HTTPForbidden(text="Open this page from Home Assistant.")
        # A browser sends JSON to another site only after asking it, and we never agree.
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.method == "POST" and (is_foreign or request.content_type != "application/json"):
            raise web.HTTPForbidden(text="Only the page itself may post, and only JSON.")
        if not self._ingress and request.path not in _OPEN_PATHS and not self._has_token(request):
            if request.path in ("/", "/setup"):
                raise web.HTTPSeeOther("login")
            raise web.HTTPUnauthorized(text="Give the token.")

    def _has_token(self, request: web.Request) -> bool:
        cookie, header = request.cookies.get(self._cookie, ""), request.headers.get("Authorization", "")
        return _is_same(cookie, self._pass) or _is_same(header, f"Bearer {self._token}")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    own_policy = "" if request.path == "/report" else f"; {_POLICY}"  # the report brings its own
    response.headers["Content-Security-Policy"] = f"frame-ancestors 'self'{own_policy}"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cache-Control"] = "private, no-cache"


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
