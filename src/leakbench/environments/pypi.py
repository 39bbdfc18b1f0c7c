"""Python packages, through uv. Wheels only: uv would build with the machine's compiler."""

import datetime
import os
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from uv import find_uv_bin

from leakbench.catalog.lock import Request, Wheel
from leakbench.environments import unpacked_wheels
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import default_index, extra_indexes
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress

# Settings that say where packages come from. Any other could change what gets installed.
_UV_PASSED = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX", "UV_HTTP_", "UV_NATIVE_TLS",
              "UV_SYSTEM_CERTS", "UV_OFFLINE", "UV_KEYRING", "UV_INSECURE_HOST")  # fmt: skip


def run_uv(
    arguments: Sequence[str | Path], cwd: Path, cache: Cache, progress: Progress, what: str
) -> None:
    env = {
        key: value
        for key, value in os.environ.items()
        if key.startswith(_UV_PASSED) or not key.startswith(("UV_", "PYTHON", "VIRTUAL_ENV"))
    }
    # uv gets no configuration file, so it is told what the files say of indexes.
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"):
        env.pop(name, None)
    if index := default_index():
        env["UV_DEFAULT_INDEX"] = str(index)
    if extra := extra_indexes():
        env["UV_INDEX"] = " ".join(map(str, extra))
    env |= {"UV_CACHE_DIR": str(cache.downloads("uv")), "UV_PYTHON_DOWNLOADS": "never"}
    argv = [find_uv_bin(), "--no-config", "--color=never", *arguments]
    unpacks = {"install", "build"} & set(arguments[:2])
    checked = unpacked_wheels.verified(cache.downloads("uv"), cwd) if unpacks else nullcontext()
    with cache.downloading(), checked:
        run_tool(argv, env, cwd, what=what, on_output=progress.detail)


def install(wheels: Sequence[Wheel], prefix: Path, cache: Cache, progress: Progress) -> None:
    lines = (
        " --hash=sha256:".join([f"{wheel.name}=={wheel.version}", *wheel.sha256])
        for wheel in wheels
    )
    (prefix / "requirements.txt").write_text("\n".join(lines))
    arguments = ["pip", "install", f"--python={prefix / 'bin/python'}", "--require-hashes"]
    arguments += ["--no-deps", "--only-binary=:all:", "--link-mode=hardlink"]
    arguments += ["--index-strategy=unsafe-first-match"]  # any index will do, given the hashes
    run_uv([*arguments, "-r", "requirements.txt"], prefix, cache, progress, "installing wheels")


def solve(
    request: Request,
    python: Path,
    provided: Mapping[str, str],
    prefer: Mapping[str, str],
    cache: Cache,
    progress: Progress,
    *,
    oldest: bool = False,
) -> list[tuple[Wheel, datetime.date | None]]:
    """The wheels for `request`, each with its upload date.

    `provided` is installed already, and left out. Versions in `prefer` are kept where they fit.
    With `oldest`, what the request names gets the oldest version that has a wheel.
    """
    with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
        folder = Path(name)
        files = {
            "requirements.in": request.pypi,
            "overrides.txt": request.overrides,
            "excludes.txt": [*request.without, *provided],
            "solved.txt": [f"{name}=={version}" for name, version in prefer.items()],
        }
        for file, lines in files.items():
            (folder / file).write_text("\n".join(lines))
        common = ["pip", "compile", "--quiet", f"--python={python}", "--only-binary=:all:"]
        common += ["--python-platform=x86_64-manylinux_2_33"]
        if request.as_of:
            common += [f"--exclude-newer={request.as_of}T23:59:59Z"]
        what = f"resolving {', '.join(request.pypi)}"
        # uv takes preferences from a requirements file, but only pylock.toml has a hash per wheel.
        first = ["--overrides=overrides.txt", "--excludes=excludes.txt", "requirements.in"]
        first += ["--resolution=lowest-direct"] * oldest
        run_uv([*common, *first, "-o", "solved.txt"], folder, cache, progress, what)
        run_uv(
            [*common, "--no-deps", "solved.txt", "-o", "pylock.toml"], folder, cache, progress, what
        )
        packages = tomllib.loads((folder / "pylock.toml").read_text()).get("packages", [])
    solved = []
    for package in packages:
        if "wheels" not in package:  # asked for as a file
            continue
        hashes = sorted(wheel["hashes"]["sha256"] for wheel in package["wheels"])
        uploaded = package["wheels"][0].get("upload-time")
        wheel = Wheel(name=package["name"], version=package["version"], sha256=hashes)
        solved.append((wheel, uploaded.date() if uploaded else None))
    return solved
