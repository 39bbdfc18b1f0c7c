"""A release built from its source archive, which is known by its hash."""

import hashlib
import io
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache as remembered
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench.catalog.lock import Build, Source
from leakbench.environments.builds.source import wheel_build
from leakbench.environments.builds.source.wheel_build import Built, Sources
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.releases import Release, archives_among, release_files
from leakbench.environments.indexes.simple_api import File, download
from leakbench.errors import BuildError, LeakbenchError
from leakbench.progress import Progress


class FirstBuild(NamedTuple):
    source: Source  # the entry by which a lock builds it again
    wheel: Path
    substitutions: Sequence[str]


@contextmanager
def first_build(
    release: Release,
    settings: Build,
    python: Path,
    cache: Cache,
    progress: Progress,
    portable: bool = True,
) -> Iterator[FirstBuild]:
    """Held for the block, with the native libraries that it loads. Raises BuildError."""
    name, version = canonicalize_name(release.package), release.version
    sha256 = archive_of(release).hashes.get("sha256") or _sha256(_fetch(name, version, None))
    unpack = _Unpacker(name, version, sha256)
    sources = Sources(sha256, unpack, name, settings, release.date, portable=portable)
    with wheel_build.of_its_day(sources, python, cache, progress) as built:
        source = Source(name, version, sha256, settings.env, settings.before, **asdict(built.tools))
        with locked_build(source, python, cache, progress, built.wheel) as kept:
            yield FirstBuild(source, kept.wheel, built.substitutions)


def archive_of(release: Release) -> File:
    if not release.archive:
        raise BuildError(f"{release.package} {release.version} has no source archive.")
    return release.archive


def locked_build(
    source: Source, python: Path, cache: Cache, progress: Progress, made: Path | None = None
) -> AbstractContextManager[Built]:
    """Raises BuildError."""
    unpack = _Unpacker(source.name, source.version, source.sha256)
    settings = Build(env=source.env, before=source.before)
    sources = Sources(source.sha256, unpack, source.name, settings)
    return wheel_build.with_tools(sources, source.tools, python, cache, progress, made)


class _Unpacker:
    """Downloads the archive when it is first needed, and once."""

    def __init__(self, name: str, version: str, sha256: str) -> None:
        self._what = f"the source archive of {name} {version}"
        self._data = remembered(lambda: _fetch(name, version, sha256))

    def __call__(self, folder: Path) -> Path:
        data = io.BytesIO(self._data())
        try:
            if data.getvalue().startswith(b"PK"):
                zipfile.ZipFile(data).extractall(folder)
            else:
                with tarfile.open(fileobj=data) as archive:
                    _extract(archive, folder)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, OSError) as error:
            raise BuildError(f"{self._what} cannot be unpacked: {error}") from error
        inside = list(folder.iterdir())
        return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _extract(archive: tarfile.TarFile, folder: Path) -> None:
    if hasattr(tarfile, "data_filter"):
        return archive.extractall(folder, filter="data")
    for member in archive:  # before Python 3.11.4
        places = [member.name, *([member.linkname] if member.islnk() else [])]
        if not all((folder / one).resolve().is_relative_to(folder.resolve()) for one in places):
            raise tarfile.TarError(f"{member.name} would be written outside of its folder")
        if not member.isdev():
            archive.extract(member, folder)


def _fetch(name: str, version: str, sha256: str | None) -> bytes:
    try:
        index, files = release_files(name)
        found = archives_among(files.get(Version(version), []))
        for file in found:
            if sha256 is None or file.hashes.get("sha256", sha256) == sha256:
                data = download(index, file)
                if sha256 in (None, _sha256(data)):
                    return data
    except BuildError:
        raise
    except LeakbenchError as error:
        raise BuildError(str(error)) from error
    if found:
        raise BuildError(f"the source archive of {name} {version} does not have the hash {sha256}.")
    raise BuildError(f"the package index has no source archive of {name} {version}.")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
