"""Photos that a feed names by link."""

import ipaddress
import socket
import threading
import time
from collections import Counter
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, MaxRetryError, NameResolutionError, NewConnectionError

from pipelines.errors import PhotoError
from pipelines.links import without_credentials
from pipelines.photos.decode import MAX_BYTES
from pipelines.settings import FetchSettings

_HEADERS = {"User-Agent": "Pinstripe", "Accept": "image/*, video/*, */*;q=0.5"}
_LONGEST_WAIT = 60
# The time-out is for each read, so a server that drips bytes needs a limit of its own.
_TIMEOUTS_PER_PHOTO = 10
# After this many links in a row to which no connection could be made, a host is left for the next run.
_FAILURES_OF_DEAD_HOST = 8


@dataclass(frozen=True)
class Version:
    """What a server says of a file, by which it can later say that the file has not changed."""

    etag: str | None = None
    modified: str | None = None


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


class Downloader(AbstractContextManager["Downloader"]):
    def __init__(self, settings: FetchSettings, most_bytes: int = MAX_BYTES) -> None:
        self._settings, self._most_bytes = settings, most_bytes
        self._longest_download = _TIMEOUTS_PER_PHOTO * settings.timeout * most_bytes / MAX_BYTES
        self._turns: dict[str, threading.Semaphore] = {}
        self._failures = Counter[str]()
        retries = urllib3.Retry(
            total=3 * settings.retries + 8,
            connect=settings.retries,
            read=settings.retries,
            status=settings.retries,
            other=0,
            redirect=8,
            status_forcelist=(408, 429, 500, 502, 503, 504),
            backoff_factor=0.5,
            raise_on_status=False,
            retry_after_max=_LONGEST_WAIT,
        )
        self._pools = urllib3.PoolManager(
            num_pools=100, maxsize=settings.connections_per_host, block=True, timeout=settings.timeout, retries=retries
        )
        allowed = {host.lower() for host in settings.allow_hosts}
        self._pools.pool_classes_by_scheme = {
            scheme: _guarded(pool, allowed) for scheme, pool in self._pools.pool_classes_by_scheme.items()
        }

    def __exit__(self, *_: object) -> None:
        self._pools.clear()

    def get(self, link: str, file: BinaryIO, known: Version | None = None) -> Version | None:
        """Write the body to the file, unless the server says that the `known` version stands: then None."""
        try:
            url = urllib3.util.parse_url(f"https:{link}" if link.startswith("//") else link)
            if url.scheme not in ("http", "https") or not url.host:
                raise ValueError
            headers = _HEADERS | urllib3.make_headers(basic_auth=url.auth and unquote(url.auth))
            conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.modified} if known else {}
            headers |= {name: value for name, value in conditions.items() if value}
            host = url.netloc or ""
            # Held through the waits too, so that a host which asks for a pause gets one.
            with self._turns.setdefault(host, threading.Semaphore(self._settings.connections_per_host)):
                if self._failures[host] >= _FAILURES_OF_DEAD_HOST:
                    raise PhotoError("unreachable", f"{host} does not answer")
                return self._with_retries(url._replace(auth=None).url, headers, file, host)
        except ValueError:
            raise PhotoError("bad_link", "not a valid http or https link") from None
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            raise PhotoError("unreachable", without_credentials(str(cause))) from None

    def _with_retries(self, url: str, headers: dict[str, str], file: BinaryIO, host: str) -> Version | None:
        """urllib3 tries again until it has an answer's head. A body that breaks off is tried again here."""
        tries = 0
        while True:
            try:
                response = self._pools.request("GET", url, headers=headers, preload_content=False)
            except MaxRetryError as error:
                # Not when it was a redirect's host that failed.
                is_own = error.pool.host == urllib3.util.parse_url(url).host
                self._failures[host] += is_own and isinstance(error.reason, ConnectTimeoutError)
                raise
            self._failures[host] = 0
            try:
                return self._body(response, file, is_conditional=any(name.startswith("If-") for name in headers))
            except HTTPError:
                if (tries := tries + 1) > self._settings.retries:
                    raise
            finally:
                # A connection with unread bytes is of no use to the next request.
                if not response.closed:
                    response.close()
                response.release_conn()
            time.sleep(0.25 * 2**tries)

    def _body(self, response: Any, file: BinaryIO, is_conditional: bool) -> Version | None:
        if response.status == 304 and is_conditional:
            response.drain_conn()
            return None
        if response.status != 200:
            raise PhotoError("not_found" if response.status in (404, 410) else "http_error", f"HTTP {response.status}")
        file.seek(0)
        file.truncate()
        deadline, too_large = time.monotonic() + self._longest_download, f"more than {self._most_bytes:,} bytes"
        if (response.length_remaining or 0) > self._most_bytes:
            raise PhotoError("too_large", too_large)
        while piece := response.read1(1 << 20, decode_content=True):
            file.write(piece)
            if file.tell() > self._most_bytes:
                raise PhotoError("too_large", too_large)
            if time.monotonic() > deadline:
                raise PhotoError("unreachable", f"the download took more than {self._longest_download:g} s")
        return Version(response.headers.get("ETag"), response.headers.get("Last-Modified"))
