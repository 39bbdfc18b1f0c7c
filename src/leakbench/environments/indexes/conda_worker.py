"""Calls py-rattler, in a process of its own so that it can be killed and its memory goes back."""

import asyncio
import datetime
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError
from rattler.networking import AddHeadersMiddleware, Client, RetryMiddleware
from rattler.package import BuildString
from rattler.package_cache import PackageCache, PackageCacheLayer, ValidationMode

from leakbench.catalog.lock import CondaPackage
from leakbench.environments.indexes.conda import UNRESOLVABLE
from leakbench.environments.indexes.credentials import authorization, without_credentials

# The oldest system that leakbench measures on, so that a lock made here installs there.
_SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.33"}


class Order(msgspec.Struct):
    packages: list[CondaPackage]
    specs: list[str] = []
    prefix: str = ""
    as_of: datetime.date | None = None


def _address() -> str:
    return os.environ.get("LEAKBENCH_CONDA_CHANNEL") or "conda-forge"


def _channel() -> rattler.Channel:
    """Without its password, which rattler would write into each prefix."""
    try:
        return rattler.Channel(without_credentials(_address()))
    except ValueError as error:
        raise ValueError(f"LEAKBENCH_CONDA_CHANNEL: {error}") from None


def _client() -> Client:
    base = _channel().base_url
    home = urlsplit(base).hostname
    header = authorization(_address() if "://" in _address() else base)

    def headers(host: str, _path: str) -> dict[str, str] | None:
        return {"Authorization": header} if header and host == home else None

    return Client([RetryMiddleware(), AddHeadersMiddleware(headers)])


def _record(package: CondaPackage) -> rattler.RepoDataRecord:
    base = _channel().base_url.rstrip("/")
    file = f"{package.name}-{package.version}-{package.build}.{package.archive}"
    record = rattler.PackageRecord(
        package.name,
        package.version,
        BuildString(package.build),
        0,
        package.subdir,
        noarch="python" if package.noarch_python else None,
        sha256=bytes.fromhex(package.sha256),
    )
    return rattler.RepoDataRecord(record, file, f"{base}/{package.subdir}/{file}", base)


def addresses(packages: list[CondaPackage]) -> tuple[str, list[str]]:
    """The channel's, with any password, and each package's."""
    channel = _address() if "://" in _address() else _channel().base_url
    return channel, [_record(package).url for package in packages]


def _package(record: rattler.RepoDataRecord) -> CondaPackage:
    if not record.sha256:
        raise ValueError(f"the channel gives no sha256 for {record.file_name}")
    return CondaPackage(
        name=record.name.normalized,
        version=str(record.version),
        build=str(record.build),
        subdir=record.subdir,
        archive="conda" if record.file_name.endswith(".conda") else "tar.bz2",
        sha256=record.sha256.hex(),
        noarch_python=record.noarch.python,
    )


async def _install(order: Order, downloads: Path) -> None:
    # By default, rattler links what it has unpacked without a look.
    layer = PackageCacheLayer(downloads / "packages").with_validation_mode(ValidationMode.full())
    await rattler.install(
        [_record(package) for package in order.packages],
        order.prefix,
        package_cache=PackageCache.from_layers([layer]),
        execute_link_scripts=False,
        show_progress=False,
        client=_client(),
    )


def _gateway(downloads: Path) -> tuple[rattler.Gateway, list[rattler.Subdir]]:
    gateway = rattler.Gateway(cache_dir=downloads / "repodata", client=_client())
    return gateway, [rattler.Subdir("linux-64"), rattler.Subdir("noarch")]


async def _list(order: Order, downloads: Path) -> list[dict[str, object]]:
    gateway, platforms = _gateway(downloads)
    found = await gateway.query([_channel()], platforms, order.specs, recursive=False)
    return [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "build": str(record.build),
            "depends": record.depends,
            "date": record.timestamp and record.timestamp.date(),
        }
        for group in found
        for record in group
    ]


async def _solve(order: Order, downloads: Path) -> list[CondaPackage]:
    gateway, platforms = _gateway(downloads)
    day = order.as_of
    until = datetime.datetime.combine(day, datetime.time.max, datetime.UTC) if day else None
    hashes = {bytes.fromhex(package.sha256) for package in order.packages}
    names = [package.name for package in order.packages]
    found = await gateway.query([_channel()], platforms, names, recursive=False) if names else []
    records = await rattler.solve(
        [_channel()],
        # Given as text, a spec is read strictly, which refuses conda's own NAME=VERSION=BUILD.
        [rattler.MatchSpec(spec) for spec in order.specs],
        gateway=gateway,
        platforms=platforms,
        locked_packages=[record for group in found for record in group if record.sha256 in hashes],
        exclude_newer=until,
        timestamp_policy="allow-missing",  # only builds from before 2019 have none
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), BuildString("0")
            )
            for name, version in _SYSTEM.items()
        ],
    )
    return sorted(map(_package, records), key=lambda package: package.name)


def main(verb: str, file: Path, downloads: Path) -> int:
    order = msgspec.json.decode(file.read_bytes(), type=Order)
    try:
        work = {"install": _install, "list": _list, "solve": _solve}[verb]
        file.write_bytes(msgspec.json.encode(asyncio.run(work(order, downloads))))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        return UNRESOLVABLE if isinstance(error, SolverError | InvalidMatchSpecError) else 1
    return 0


if __name__ == "__main__":
    # rattler's threads can crash an orderly interpreter shutdown.
    os._exit(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
