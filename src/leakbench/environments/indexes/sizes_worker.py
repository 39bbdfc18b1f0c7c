"""Asks the package servers for sizes, in a process of its own so that it can be killed."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from leakbench.catalog.lock import CondaPackage, Wheel
from leakbench.environments.indexes.configured import Index, all_indexes
from leakbench.environments.indexes.simple_api import list_files, size_at
from leakbench.errors import NoAnswer

_AT_ONCE = 8


def _of_conda(packages: list[CondaPackage], pool: ThreadPoolExecutor) -> list[int | None]:
    if not packages:
        return []
    from leakbench.environments.indexes.conda_worker import addresses  # which loads rattler

    channel, urls = addresses(packages)
    return list(pool.map(lambda url: size_at(Index(channel), url), urls))


def _of_wheel(wheel: Wheel) -> int | None:
    """The largest of the files that the lock allows."""
    for index in all_indexes():
        with suppress(NoAnswer):
            files = list_files(index, wheel.name) or []
            locked = [file for file in files if file.hashes.get("sha256") in wheel.sha256]
            if sizes := list(filter(None, (f.size or size_at(index, f.url) for f in locked))):
                return max(sizes)
    return None


def main(file: Path) -> None:
    conda, wheels = msgspec.json.decode(
        file.read_bytes(), type=tuple[list[CondaPackage], list[Wheel]]
    )
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        of_wheels = pool.map(_of_wheel, wheels)
        file.write_bytes(msgspec.json.encode([*_of_conda(conda, pool), *of_wheels]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # rattler's threads can crash an orderly interpreter shutdown
