"""Telling links from paths, and keeping their secrets out of sight."""

import re

_LINK = re.compile(r"(?:[a-z][a-z0-9+.-]*:)?//", re.IGNORECASE)
_ACCOUNT = re.compile(r"(?<=//)[^/?#]*@")
_SECRET = re.compile(
    r"([?&;](?:[\w.-]*(?:token|secret|passw(?:or)?d|signature|credential|key|keyid|auth|hmac)_*|sig|pwd|pass|policy)=)[^&#\s]*",
    re.IGNORECASE,
)


def is_link(source: str) -> bool:
    return bool(_LINK.match(source))


def is_web(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def is_stored(source: str) -> bool:
    return source.startswith(("s3://", "gs://", "abfs://"))


def without_credentials(text: str) -> str:
    return _SECRET.sub(r"\1…", _ACCOUNT.sub("", text))
