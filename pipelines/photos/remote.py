"""Photos that a feed names by link."""

import ipaddress
import re
import socket
import time
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import HTTPError, MaxRetryError, NameResolutionError, NewConnectionError

from pipelines.errors import PhotoError
from pipelines.photos.decode import MAX_BYTES, too_many_bytes
from pipelines.settings import FetchSettings

_LINK = re.compile(r"(?:[a-z][a-z0-9+.-]*:)?//", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=//)[^/?#]*@")
_HEADERS = {"User-Agent": "Pinstripe", "Accept": "image/*, video/*"}
_LONGEST_WAIT = 60
# The time-out is for each read, so a server that drips bytes needs a limit of its own.
_TIMEOUTS_PER_PHOTO = 10


def is_link(source: str) -> bool:
    return bool(_LINK.match(source))


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def permitted_addresses(host: str, port: int, allowed_hosts: Collection[str]) -> list[str]:
    """The host's addresses. A feed is untrusted, so it may reach private networks only at the hosts allowed."""
    addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if host.lower() not in allowed_hosts and not all(ipaddress.ip_address(each).is_global for each in addresses):
        raise PhotoError("private_address", f"{host} is not a public address: add it to fetch.allow_hosts")
    return addresses


def _guarded(pool: Any, allowed_hosts: Collection[str]) -> type:
    """A pool that connects to the very addresses that were checked, on redirects too."""

    def connect(connection: Any) -> socket.socket:
        try:
            addresses = permitted_addresses(connection.host, connection.port, allowed_hosts)
        except (socket.gaierror, UnicodeError) as error:
            raise NameResolutionError(connection.host, connection, socket.gaierror(error)) from error
        for address in addresses:
            try:
                return socket.create_connection((address, connection.port), connection.timeout)
            except OSError as error:
                failure = str(error)
        raise NewConnectionError(connection, failure)

    connection_class = type(pool.ConnectionCls.__name__, (pool.ConnectionCls,), {"_new_conn": connect})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection_class})


class Downloader:
    def __init__(self, settings: FetchSettings) -> None:
        self._longest_download = _TIMEOUTS_PER_PHOTO * settings.timeout
        retries = urllib3.Retry(
            total=settings.retries + 8,
            connect=settings.retries,
            read=settings.retries,
            status=settings.retries,
            other=0,
            redirect=8,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=0.5,
            raise_on_status=False,
            retry_after_max=_LONGEST_WAIT,
        )
        self.pools = urllib3.PoolManager(
            num_pools=100, maxsize=settings.connections_per_host, block=True, timeout=settings.timeout, retries=retries
        )
        allowed = {host.lower() for host in settings.allow_hosts}
        self.pools.pool_classes_by_scheme = {
            scheme: _guarded(pool, allowed) for scheme, pool in self.pools.pool_classes_by_scheme.items()
        }

    def get(self, link: str) -> bytes:
        try:
            url = urllib3.util.parse_url(f"https:{link}" if link.startswith("//") else link)
            if url.scheme not in ("http", "https") or not url.host:
                raise ValueError
            headers = _HEADERS | urllib3.make_headers(basic_auth=url.auth and unquote(url.auth))
            response = self.pools.request("GET", url._replace(auth=None).url, headers=headers, preload_content=False)
            try:
                return self._body(response)
            except PhotoError:
                response.close()
                raise
            finally:
                response.release_conn()
        except ValueError:
            raise PhotoError("bad_link", "not a valid http or https link") from None
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            raise PhotoError("unreachable", without_credentials(str(cause))) from None

    def _body(self, response: urllib3.BaseHTTPResponse) -> bytes:
        if response.status != 200:
            raise PhotoError("not_found" if response.status in (404, 410) else "http_error", f"HTTP {response.status}")
        deadline, body = time.monotonic() + self._longest_download, bytearray()
        while piece := response.read1(1 << 20, decode_content=True):
            body += piece
            if len(body) > MAX_BYTES:
                raise too_many_bytes()
            if time.monotonic() > deadline:
                raise PhotoError("unreachable", f"the download took more than {self._longest_download:g} s")
        return bytes(body)
