"""A package's files as an index lists them, in JSON or in HTML."""

import datetime
import gzip
import http.client
import ssl
import urllib.error
import urllib.request
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

import msgspec

from leakbench.environments.indexes.configured import Index, all_indexes
from leakbench.environments.indexes.credentials import authorization, without_credentials
from leakbench.environments.indexes.retrying import Passing, patiently, uv_setting
from leakbench.errors import Unanswered
from leakbench.masking import mask

_HEADERS = {
    "Accept": "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2,"
    " text/html;q=0.1",
    "Accept-Encoding": "gzip",
    "User-Agent": "leakbench",
}
_BUSY = (408, 425, 429)
_DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, msgspec.DecodeError)
_FAILED = (Passing, OSError, ValueError, http.client.HTTPException, msgspec.DecodeError)


class File(msgspec.Struct, rename="kebab"):
    filename: str
    requires_python: str | None = None
    upload_time: datetime.datetime | None = None
    yanked: bool | str | None = False  # or the reason
    url: str = ""
    hashes: dict[str, str] = {}
    size: int | None = None


class _Page(msgspec.Struct):
    files: list[File]


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[File] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = dict(attrs)
        if tag == "a" and (link := found.get("href")):
            time = found.get("data-upload-time")
            file = File(
                unquote(urlsplit(link).path.rpartition("/")[2]),
                found.get("data-requires-python"),
                datetime.datetime.fromisoformat(time) if time else None,
                "data-yanked" in found,
                link,
                dict(parse_qsl(urlsplit(link).fragment)),
            )
            self.files.append(file)


class _Authorize(urllib.request.BaseHandler):
    """Sees each redirect too, so the index's password goes to no other server."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        home = urlsplit(request.full_url)[:2] == urlsplit(without_credentials(self._index.url))[:2]
        if header := authorization(*(self._index if home else Index(request.full_url))):
            request.add_unredirected_header("Authorization", header)
        return request

    https_request = http_request


def list_files(index: Index, package: str) -> list[File] | None:
    """None if the index has no such package. Raises Unanswered."""
    try:
        return patiently(lambda: _listed(index, package))
    except _FAILED as error:
        missing = isinstance(getattr(error, "reason", None), FileNotFoundError)
        status = getattr(error, "code", None)
        # PyTorch's index refuses what it lacks, and uv goes on to the next for that one alone.
        if missing or status == 404 or (status == 403 and "pytorch" in _host(index).split(".")):
            return None
        raise _unanswered(f"cannot list the releases of {package}", index, error) from None


def download(index: Index, file: File) -> bytes:
    """Raises Unanswered."""

    def read() -> bytes:
        with _response(index, file.url, {"User-Agent": _HEADERS["User-Agent"]}) as response:
            return response.read()

    try:
        if urlsplit(file.url).scheme not in ("http", "https", urlsplit(_address(index)).scheme):
            raise ValueError("its address is not on the web")
        return patiently(read)
    except _FAILED as error:
        raise _unanswered(f"cannot download {file.filename}", index, error) from None


def comes_back(url: str) -> bool:
    """Waits for a busy server, for as long as it asks within a bound."""
    own = (one for one in all_indexes() if _address(one).startswith(urljoin(url, "/")))

    def ask() -> None:
        with _response(index, url, _HEADERS):
            pass

    try:
        index = next(own, Index(url))
        patiently(ask)
    except _FAILED as error:
        return not isinstance(error, Passing)
    return True


def _listed(index: Index, package: str) -> list[File]:
    page = f"{_address(index).rstrip('/')}/{package}/"
    with _response(index, page + "index.html" * page.startswith("file:"), _HEADERS) as response:
        body, headers, page = response.read(), response.headers, response.url
        if headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        if headers.get_content_type().endswith("json"):
            files = msgspec.json.decode(body, type=_Page).files
        else:
            links = _Links()
            links.feed(body.decode(errors="replace"))
            files = links.files
    for file in files:
        if not file.url.startswith(("http://", "https://")):
            file.url = urljoin(page, file.url)
    return files


@contextmanager
def _response(
    index: Index, url: str, headers: dict[str, str]
) -> Iterator[http.client.HTTPResponse]:
    """A failure that is worth another try, also one within the block, is raised as Passing."""
    try:
        request = urllib.request.Request(url, headers=headers)
        with _opener(index).open(request, timeout=uv_setting("UV_HTTP_TIMEOUT", 30)) as response:
            yield response
    except urllib.error.HTTPError as error:
        if error.code in _BUSY or error.code >= 500:
            raise Passing(error, error.headers["Retry-After"]) from None
        raise
    except (http.client.InvalidURL, msgspec.ValidationError):
        raise
    except (OSError, http.client.HTTPException, *_DAMAGED) as error:
        untrusted = isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
        if untrusted or url.startswith("file:"):
            raise
        cut = isinstance(error, (http.client.IncompleteRead, *_DAMAGED))
        raise Passing("its answer was cut short or damaged" if cut else error) from None


def _address(index: Index) -> str:
    """An index may be a folder."""
    return (
        without_credentials(index.url)
        if "://" in index.url
        else Path(index.url).absolute().as_uri()
    )


def _host(index: Index) -> str:
    return urlsplit(_address(index)).hostname or ""


def _unanswered(what: str, index: Index, error: Exception) -> Unanswered:
    return Unanswered(mask(f"{what} at {index.url}: {error}"))


def size_at(index: Index, url: str) -> int | None:
    """Of a file, without fetching it; None if the server does not say."""
    try:
        if urlsplit(url).scheme not in ("http", "https", urlsplit(index.url).scheme):
            return None
        headers = {"User-Agent": _HEADERS["User-Agent"]}
        request = urllib.request.Request(url, headers=headers, method="HEAD")
        with _opener(index).open(request, timeout=10) as response:
            return int(response.headers["Content-Length"])
    except (OSError, ValueError, TypeError, http.client.HTTPException):
        return None


def _opener(index: Index) -> urllib.request.OpenerDirector:
    proxies = urllib.request.getproxies()
    if "all" in proxies:
        proxies = {"http": proxies["all"], "https": proxies["all"]} | proxies
    tls = urllib.request.HTTPSHandler(context=_tls(*ssl.get_default_verify_paths()[:2]))
    return urllib.request.build_opener(urllib.request.ProxyHandler(proxies), tls, _Authorize(index))


@lru_cache
def _tls(*_trusted: str | None) -> ssl.SSLContext:
    """Once for each set of certificates, as loading them takes longer than a request."""
    return ssl.create_default_context()
