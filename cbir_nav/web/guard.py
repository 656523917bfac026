"""Keeping other sites and other machines out of the page."""

import ipaddress
import secrets
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse

MAX_UPLOAD_BYTES = 64_000_000

_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_POLICY = "Content-Security-Policy"
_PAGES = "/", "/map"


class Guard:
    """Middleware. With a `key`, a browser must first open the address that carries it."""

    def __init__(self, host: str, key: str | None) -> None:
        self._names, self._key = {"localhost", host.lower()}, key

    async def __call__(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self.refusal(request) or await answer(request)
        response.headers.update(_HEADERS)
        if _POLICY not in response.headers:
            response.headers.update(content_policy())
        if self._key and self._fits(request.query_params.get("key")):
            secure = _is_encrypted(request)
            response.set_cookie(
                _cookie(request), self._key, secure=secure, httponly=True, samesite="strict"
            )
        return response

    def refusal(self, request: HTTPConnection) -> Response | None:
        """None if it may pass. A WebSocket's route must ask for itself."""
        if not self._is_own_host(request.headers.get("host", "")):
            return refusal(403, "open the page by its IP address, or as localhost")
        if _is_from_another_site(request):
            return refusal(403, "requests from other sites are refused")
        keys = request.query_params.get("key"), request.cookies.get(_cookie(request))
        if self._key and not any(map(self._fits, keys)):
            return refusal(403, "open the address that cbir-nav printed, with its key")
        if "transfer-encoding" in request.headers:
            return refusal(411, "an upload must state its length")
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return refusal(413, f"a picture can have at most {MAX_UPLOAD_BYTES // 10**6} MB")
        return None

    def _is_own_host(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own an address."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name.lower() in self._names
        return True

    def _fits(self, key: str | None) -> bool:
        return secrets.compare_digest((key or "").encode(), (self._key or "").encode())


def content_policy(*picture_hosts: str) -> dict[str, str]:
    """The header that lets a page load nothing from elsewhere, but for pictures of those hosts."""
    pictures = " ".join(["'self' blob: data:", *picture_hosts])
    return {
        _POLICY: f"default-src 'self'; img-src {pictures}; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    }


def refusal(status: int, message: str, **details: object) -> Response:
    """The form in which the page expects every error."""
    return JSONResponse({"error": message, **details}, status)


def _cookie(request: HTTPConnection) -> str:
    """A browser shares cookies between ports, so the two kinds of server need two names."""
    return "__Host-cbir_nav_key" if _is_encrypted(request) else "cbir_nav_key"


def _is_encrypted(request: HTTPConnection) -> bool:
    return request.scope["scheme"] in ("https", "wss")


def _is_from_another_site(request: HTTPConnection) -> bool:
    own = f"{'https' if _is_encrypted(request) else 'http'}://{request.headers['host']}"
    follows_link = request.scope.get("method") == "GET" and request.scope["path"] in _PAGES
    site = request.headers.get("sec-fetch-site", "none")
    is_foreign = site not in ("none", "same-origin") and not follows_link
    return is_foreign or request.headers.get("origin", own) != own
