"""HTTP requests to an index, made again after a failure that may pass."""

import os
import ssl
from functools import lru_cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import HTTPError, InvalidHeader

from leakbench.environments.indexes.configured import Index
from leakbench.environments.indexes.credentials import authorization, without_credentials

BUSY = {408, 425, 429, *range(500, 600)}
_LONGEST_WAIT = 60  # seconds


class Session(requests.Session):
    """Its requests raise OSError or ValueError, but not for a status."""

    def __init__(self, index: Index) -> None:
        super().__init__()
        self._index = index
        self.trust_env = False  # `send` looks at the variables, for each server anew
        self.headers.update({"User-Agent": "leakbench", "Accept-Encoding": "identity"})
        tries = _uv_setting("UV_HTTP_RETRIES", 5)
        retry = _Retry(tries, status_forcelist=BUSY, backoff_factor=0.25, raise_on_status=False)
        self.adapters["http://"] = self.adapters["https://"] = self._adapter = _Adapter(
            max_retries=retry
        )

    def read(self, url: str, headers: dict[str, str]) -> tuple[requests.Response, bytes]:
        """With the body, as requests by itself tries again only until the headers have come."""
        while True:
            with self.get(url, headers=headers, stream=True) as response:
                try:
                    # Unasked, an encoding is an archive's own compression.
                    return response, response.raw.read(decode_content="Accept-Encoding" in headers)
                except HTTPError as error:
                    try:
                        retry = response.raw.retries.increment("GET", error=error)
                    except HTTPError:
                        raise OSError("its answer was cut short or damaged") from None
            retry.sleep()
            self._adapter.max_retries = retry

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Sees each redirect too, so the index's password goes to no other server."""
        url = request.url or ""
        elsewhere = self.should_strip_auth(without_credentials(self._index.url), url)
        if header := authorization(*(Index(url) if elsewhere else self._index)):
            request.headers["Authorization"] = header
        options["proxies"] = requests.utils.get_environ_proxies(url)
        options["timeout"] = options.get("timeout") or _uv_setting("UV_HTTP_TIMEOUT", 30)
        try:
            return super().send(request, **options)
        except requests.ConnectionError as error:
            cause: BaseException = error  # which is wrapped three deep, each with its own words
            while isinstance(cause, requests.ConnectionError | HTTPError) and cause.__context__:
                cause = cause.__context__
            raise OSError(str(cause)) from None

    def rebuild_proxies(self, *_: Any, **__: Any) -> dict[str, str]:
        """Else the login of one server's proxy follows a redirect to the next."""
        return {}


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        try:
            seconds = super().parse_retry_after(retry_after)
        except InvalidHeader:
            return 0
        if seconds > _LONGEST_WAIT:
            raise ValueError(f"it is busy, and asks to be left alone for {seconds:.0f} s")
        return seconds

    def is_exhausted(self) -> bool:
        return super().is_exhausted() or "CERTIFICATE_VERIFY_FAILED" in str(self.history[-1].error)


class _Adapter(HTTPAdapter):
    """Trusts the machine's certificates, in place of those that requests brings."""

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        if url.lower().startswith("https"):
            conn.conn_kw["ssl_context"] = _tls(*ssl.get_default_verify_paths()[:2])


@lru_cache
def _tls(*_trusted: str | None) -> ssl.SSLContext:
    """Once for each set of certificates, as loading them takes longer than a request."""
    return ssl.create_default_context()


def _uv_setting(name: str, default: int) -> int:
    """So that one variable holds for uv's requests and for ours."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else default
