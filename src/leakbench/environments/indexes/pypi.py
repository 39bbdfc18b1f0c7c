"""Python packages, through uv."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from leakbench.catalog.lock import Wheel
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import unpacked_wheels, uv_messages
from leakbench.environments.indexes.configured import default_index, extra_indexes
from leakbench.environments.indexes.simple_api import comes_back
from leakbench.errors import BuildError, Unanswered
from leakbench.processes.supervised import ToolFailed, run_tool
from leakbench.progress import Progress

# Settings that say where packages come from. Any other could change what gets installed.
_UV_PASSED = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX", "UV_HTTP_", "UV_NATIVE_TLS",
              "UV_SYSTEM_CERTS", "UV_OFFLINE", "UV_KEYRING", "UV_INSECURE_HOST")  # fmt: skip


def is_offline() -> bool:
    return os.environ.get("UV_OFFLINE", "").lower() in ("1", "true", "t", "yes", "y", "on")


def run_uv(
    arguments: Sequence[str | Path],
    cwd: Path,
    cache: Cache,
    progress: Progress,
    what: str,
    said: list[str] | None = None,
) -> None:
    """Raises the kind of BuildError that uv's words call for. They are also added to `said`."""
    if is_offline():
        arguments = [one for one in arguments if not str(one).startswith("--refresh")]
    for retries_left in (2, 1, 0):
        try:
            return _run(arguments, cwd, cache, progress, what, [] if said is None else said)
        except Unanswered as error:
            # uv has tried again for some seconds, but does not read Retry-After.
            address = uv_messages.busy_address(error)
            if not (retries_left and address and comes_back(address)):
                raise


def _run(
    arguments: Sequence[str | Path],
    cwd: Path,
    cache: Cache,
    progress: Progress,
    what: str,
    said: list[str],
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
    env["UV_NO_WRAP"] = "1"
    argv = [find_uv_bin(), "--no-config", "--color=never", *arguments]
    unpacked_wheels.forget_what_is_gone(cache, progress)
    unpacks = {"install", "build"} & set(arguments[:2])
    with unpacked_wheels.verified(cache, cwd, progress) if unpacks else cache.downloading():
        try:
            said.append(run_tool(argv, env, cwd, what=what, on_output=progress.detail))
        except ToolFailed as error:
            said.append(error.output)
            raise uv_messages.failure(what, error.output) from None


def make_venv(python: Path, folder: Path, cache: Cache, progress: Progress, *options: str) -> None:
    create = ["venv", "--quiet", "--no-project", "--allow-existing", f"--python={python}"]
    run_uv([*create, *options, "."], folder, cache, progress, "making a virtual environment")


def install(wheels: Sequence[Wheel], prefix: Path, cache: Cache, progress: Progress) -> None:
    """Wheels only: uv would build with the machine's compiler."""
    wanted = [(f"{wheel.name}=={wheel.version}", wheel.sha256) for wheel in wheels]
    strict = ["--require-hashes", "--only-binary=:all:"]
    strict.append("--index-strategy=unsafe-first-match")  # any index will do, given the hashes
    install_exactly(wanted, prefix, cache, progress, "installing wheels", strict)


def install_exactly(
    wanted: Sequence[tuple[str, Sequence[str]]],
    prefix: Path,
    cache: Cache,
    progress: Progress,
    what: str,
    options: Sequence[str] = (),
) -> None:
    """Each requirement with one of its hashes, and nothing else."""
    arguments = ["pip", "install", f"--python={prefix / 'bin/python'}", "--no-deps", *options]
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:  # an address may hold a login
        lines = (" --hash=sha256:".join([text, *hashes]) for text, hashes in wanted)
        (file := Path(folder, "requirements.txt")).write_text("\n".join(lines))
        arguments += ["--link-mode=hardlink", "-r", str(file)]
        try:
            run_uv(arguments, prefix, cache, progress, what)
        except BuildError as error:
            # uv knows a download by its name, and the index may have replaced the file.
            if "Hash mismatch" not in str(error):
                raise
            run_uv([*arguments, "--refresh"], prefix, cache, progress, what)
