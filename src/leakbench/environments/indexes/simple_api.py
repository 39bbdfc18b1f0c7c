"""A package's files as an index lists them, in JSON or in HTML."""

import datetime
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

import msgspec

from leakbench.environments.indexes.configured import Index, all_indexes
from leakbench.environments.indexes.credentials import without_credentials
from leakbench.errors import Unanswered
from leakbench.masking import mask

if TYPE_CHECKING:
    from leakbench.environments.indexes.retrying import Session

_LISTING = {
    "Accept": "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2,"
    " text/html;q=0.1",
    "Accept-Encoding": "gzip",
}
_FAILED = (OSError, ValueError, msgspec.DecodeError)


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


def list_files(index: Index, package: str) -> list[File] | None:
    """None if the index has no such package. Raises Unanswered."""
    try:
        page = f"{_address(index).rstrip('/')}/{package}/"
        if page.startswith("file:"):
            file = _path(page) / "index.html"
            return _from_html(file.read_bytes(), page) if file.exists() else None
        with _session(index) as session:
            response, body = session.read(page, _LISTING)
        # PyTorch's index refuses what it lacks, and uv goes on to the next for that one alone.
        pytorch = "pytorch" in (urlsplit(page).hostname or "").split(".")
        if response.status_code == 404 or (response.status_code == 403 and pytorch):
            return None
        response.raise_for_status()
        is_json = "json" in response.headers.get("Content-Type", "")
        return (_from_json if is_json else _from_html)(body, response.url)
    except _FAILED as error:
        raise _unanswered(f"cannot list the releases of {package}", index, error) from None


def download(index: Index, file: File) -> bytes:
    """Raises Unanswered."""
    try:
        if _is_local(index, file.url):
            return _path(file.url).read_bytes()
        with _session(index) as session:
            response, body = session.read(file.url, {})
        response.raise_for_status()
        return body
    except _FAILED as error:
        raise _unanswered(f"cannot download {file.filename}", index, error) from None


def size_at(index: Index, url: str) -> int | None:
    """Of a file, without fetching it; None if the server does not say."""
    with suppress(*_FAILED, KeyError), _session(index) as session:
        if _is_local(index, url):
            return _path(url).stat().st_size
        if response := session.head(url, allow_redirects=True, timeout=10):
            return int(response.headers["Content-Length"])
    return None


def comes_back(url: str) -> bool:
    """Waits for a busy server, for as long as it asks within a bound."""
    from leakbench.environments.indexes.retrying import BUSY

    own = (one for one in all_indexes() if _address(one).startswith(urljoin(url, "/")))
    with (
        suppress(*_FAILED),
        _session(next(own, Index(url))) as session,
        session.get(url, headers=_LISTING, stream=True) as response,
    ):
        return response.status_code not in BUSY
    return False


def _from_json(body: bytes, page: str) -> list[File]:
    """Not by pypi-simple, which is slow to import: each `--with NAME==VERSION` comes here."""
    files = msgspec.json.decode(body, type=_Page).files
    for file in files:
        if not file.url.startswith(("http://", "https://")):
            file.url = urljoin(page, file.url)
    return files


def _from_html(body: bytes, page: str) -> list[File]:
    """By its links, as pypi-simple's own records of them leave out the dates."""
    from pypi_simple import RepositoryPage, UnsupportedRepoVersionError

    try:
        with warnings.catch_warnings(action="ignore"):  # of a later minor version of the format
            links = RepositoryPage.from_html(body, page).links
    except UnsupportedRepoVersionError as error:
        raise ValueError(str(error)) from None
    files = []
    for link in links:
        parts, time = urlsplit(link.url), link.get_str_attrib("data-upload-time")
        file = File(
            unquote(parts.path.rpartition("/")[2]),
            link.get_str_attrib("data-requires-python"),
            datetime.datetime.fromisoformat(time) if time else None,
            "data-yanked" in link.attrs,
            link.url,
            dict(parse_qsl(parts.fragment)),
        )
        files.append(file)
    return files


def _session(index: Index) -> "Session":
    from leakbench.environments.indexes.retrying import Session  # most commands ask no index

    return Session(index)


def _address(index: Index) -> str:
    """An index may be a folder."""
    if "://" in index.url:
        return without_credentials(index.url)
    return Path(index.url).absolute().as_uri()


def _is_local(index: Index, url: str) -> bool:
    """Only a folder may point to this machine's files."""
    return url.startswith("file:") and _address(index).startswith("file:")


def _path(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def _unanswered(what: str, index: Index, error: Exception) -> Unanswered:
    return Unanswered(mask(f"{what} at {index.url}: {error}"))
