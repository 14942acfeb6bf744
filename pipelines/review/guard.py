"""Who may talk to the app: this machine's browser, or anyone with the token; never another site's page."""

import secrets
from ipaddress import ip_address

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

_COOKIE = "pinstripe_token"

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refusal(request: Request, token: str | None) -> Response | None:
    """The answer to give instead of the page, if any."""
    if token:
        if _same(request.query_params.get("token", ""), token):
            signed_in = RedirectResponse("./")
            signed_in.set_cookie(_COOKIE, token, httponly=True, secure=request.url.scheme == "https")
            return signed_in
        if not _same(request.cookies.get(_COOKIE, ""), token):
            return PlainTextResponse("Open this address once with ?token= and the review token after it.", 401)
    elif not is_loopback(request.url.hostname or ""):
        # Another site's name can be made to point here.
        return PlainTextResponse("Open this app at 127.0.0.1, or set PINSTRIPE_REVIEW_TOKEN.", 403)
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.url.path != "/"
    # Only this app's own pages can add a header: a browser asks first for any other, and is never told yes.
    if from_elsewhere or (request.method not in ("GET", "HEAD") and "X-Reviewer" not in request.headers):
        return PlainTextResponse("Only Pinstripe's own pages may ask this.", 403)
    return None


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())
