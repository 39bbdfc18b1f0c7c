"""Packages over an interpreter, in a layer that is known by the very files that it holds."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from leakbench.catalog.lock import Tools, digest
from leakbench.environments.builds import python_info
from leakbench.environments.builds.bytecode import compile_sources
from leakbench.environments.builds.dependencies import Resolution
from leakbench.environments.builds.source import toolchain
from leakbench.environments.cache import Cache
from leakbench.environments.cache.manifest import sha256
from leakbench.environments.indexes import pypi
from leakbench.environments.indexes.configured import origins
from leakbench.environments.indexes.releases import release_files
from leakbench.environments.indexes.resolver_requests import exact_pin
from leakbench.errors import BuildError
from leakbench.progress import Progress


class Layer(Struct, frozen=True):
    key: str
    tools: list[Tools]  # whose libraries its builds from source load


class Gone(BuildError):
    """A layer was evicted or damaged."""


@contextmanager
def made(
    base: Path, resolution: Resolution, what: str, cache: Cache, progress: Progress
) -> Iterator[tuple[Layer, Path]]:
    """Held for the block, with its Python. Raises BuildError."""
    described = python_info.describe(base)
    wanted = {one.name: (one.requirement, one.sha256) for one in resolution.found}
    for name, built in resolution.built.items():
        wanted[name] = f"{name} @ {built.wheel.as_uri()}", [sha256(built.wheel).hex()]

    def build(folder: Path) -> None:
        progress.say(f"installing {what}")
        pypi.make_venv(base, folder, cache, progress)
        pypi.install_exactly(list(wanted.values()), folder, cache, progress, f"installing {what}")
        compile_sources(folder)
        # The interpreter's own packages are not copied, so a change to them is seen.
        lines = [f"import site; site.addsitedir({path!a})\n" for path in described.folders]
        packages = next(folder.glob("lib/*/site-packages"))
        (packages / "zz-leakbench-base.pth").write_text("".join(lines))

    key = f"with-{digest([str(base), described, wanted, origins()])}"
    with cache.built(key, build, progress) as folder:
        tools = [built.source.tools for built in resolution.built.values()]
        yield Layer(key, tools), folder / "bin/python"


@contextmanager
def again(layer: Layer, cache: Cache, progress: Progress) -> Iterator[Path]:
    """Its Python, with no word to an index. Raises Gone."""

    def build(_: Path) -> None:
        raise Gone("the layer is no longer in the cache.")

    with cache.built(layer.key, build, progress) as folder, ExitStack() as stack:
        for tools in layer.tools:
            stack.enter_context(toolchain.installed(tools, cache, progress))
        yield folder / "bin/python"


def alone(
    wanted: str, base: Path, cache: Cache, progress: Progress
) -> AbstractContextManager[Path]:
    """A folder with one package and none that it needs. `wanted` is NAME==VERSION, or a wheel."""
    content: Sequence[object]
    if pin := exact_pin(wanted):
        files = release_files(pin[0])[1].get(Version(pin[1]), [])
        content = [origins(), *((file.filename, file.hashes) for file in files)]
    else:
        content = [sha256(Path(wanted)).hex()]

    def build(folder: Path) -> None:
        add = ["pip", "install", f"--python={base}", "--no-deps", "--target=.", "--refresh", wanted]
        pypi.run_uv(add, folder, cache, progress, f"installing {Path(wanted).name}")

    key = f"alone-{digest([wanted, content, python_info.describe(base).build])}"
    return cache.built(key, build, progress)
