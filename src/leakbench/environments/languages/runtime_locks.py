"""A lock for one version of Julia, of a Julia package, or of a jar."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from leakbench.catalog import conda_names
from leakbench.catalog.lock import Lock, Request
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.locking import resolve
from leakbench.environments.cache import Cache
from leakbench.environments.languages import julia_packages, maven
from leakbench.errors import BuildError, LeakbenchError
from leakbench.progress import Progress

_JULIA_SPEC = re.compile(r"[A-Za-z_]\w*(@\d+\.\d+\.\d+[\w.+-]*)?")
_SCALA_PARTS = [f"org.scala-lang:scala-{part}" for part in ("compiler", "library", "reflect")]
_JNA = "net.java.dev.jna:jna"
_SCALA_SUFFIX = re.compile(r"_2\.\d+$")


def julia_request(package: str, version: str, extra: Sequence[str], like: Lock | None) -> Request:
    """`like`'s request, for this version and with `extra`: `Name@version` or `conda:SPEC`."""
    conda, wanted = conda_names.split(extra)
    if package == "julia":
        conda.append(f"julia=={version}")
    else:
        wanted.append(f"{package}@{version}")
    for spec in wanted:
        if not _JULIA_SPEC.fullmatch(spec):
            raise LeakbenchError(f"'{spec}' is not a Julia package; write it like Lux@0.5.10")
    base = like.request if like else Request()
    inherited = base.julia or [f"{p.name}@{p.version}" for p in (like.julia if like else [])]
    request = replace(
        base,
        conda=conda_names.merged(["julia", *base.conda, *conda]),
        julia=_merged([*inherited, *wanted], lambda spec: spec.partition("@")[0]),
    )
    for spec in wanted:
        name, _, release = spec.partition("@")
        if name == "PythonCall" and release:  # it works only with the wheel of its own version
            request = replace(
                request,
                conda=conda_names.merged(["python=3.11", *request.conda]),
                pypi=conda_names.merged([*request.pypi, f"juliacall=={release}"]),
                without=_merged([*request.without, "juliapkg"], str),
            )
    return request


def scala_request(package: str, version: str, extra: Sequence[str], like: Lock | None) -> Request:
    """`like`'s request, for this version and with `extra`: coordinates or `conda:SPEC`."""
    conda, wanted = conda_names.split(extra)
    base = like.request if like else Request()
    own = _jar_name(package)
    # A lock that does not say what was asked for: its package, and what the probe needs.
    inherited = base.maven or [
        maven.coordinate_of(jar.name, jar.version, jar.classifier)
        for jar in (like.maven if like else [])
        if _jar_name(jar.name) in (own, _JNA, _SCALA_PARTS[0])
    ]
    defaults = [f"{package}:{version}", f"{_SCALA_PARTS[0]}:2.12.18", f"{_JNA}:5.14.0"]
    given = [*defaults, *inherited, *wanted]
    if bad := [text for text in given if not maven.is_coordinate(text)]:
        raise LeakbenchError(f"'{bad[0]}' is no jar; write group:artifact:version[:classifier].")
    jars = {_jar_name(text): text.split(":") for text in given}
    jars[own][2] = version
    # The compiler decides its own libraries' version, and the suffix of every Scala library.
    scala = jars[_SCALA_PARTS[0]][2]
    jars |= {name: [*name.split(":"), scala] for name in _SCALA_PARTS}
    for parts in jars.values():
        parts[1] = _SCALA_SUFFIX.sub(f"_{scala.rpartition('.')[0]}", parts[1])
    return replace(
        base,
        conda=conda_names.merged(["openjdk=8", "maven=3.9", *base.conda, *conda]),
        maven=[":".join(parts) for parts in jars.values()],
    )


def lock_request(
    request: Request,
    package: str,
    version: str,
    like: Lock | None,
    cache: Cache,
    progress: Progress,
) -> Lock:
    """Moves as little as possible from `like`. Raises BuildError with the resolver's reason."""
    limited = request
    if not request.maven:  # which libcurl works depends on the Julia that the request gets
        bare = resolve(
            replace(request, pypi=[]), package, version, cache, like=like, progress=progress
        )
        if spec := julia_packages.libcurl_needed(bare):
            limited = replace(request, conda=[*request.conda, spec])
    lock = resolve(limited, package, version, cache, like=like, progress=progress)
    lock = replace(lock, request=request)  # or the next pin would inherit this Julia's limit
    if request.maven:
        with environment(lock, cache, progress) as prefix:
            lock = replace(lock, maven=maven.solve(request.maven, prefix, cache, progress))
    elif like and like.julia and like.request.julia == request.julia:
        # Another Julia is tried on the very same packages, so that nothing else moves.
        lock = replace(lock, julia=like.julia)
    elif request.julia:
        with environment(lock, cache, progress) as prefix:
            prefer = like.julia if like else []
            lock = replace(
                lock, julia=julia_packages.solve(request.julia, prefer, prefix, progress)
            )
    held = {_jar_name(name): found for name, found in lock.versions().items()}
    if (found := held.get(_jar_name(package))) != version:
        raise BuildError(f"the lock would hold {package} {found}, not {version}; give it in full.")
    return lock


def _merged(specs: Iterable[str], name: Callable[[str], str]) -> list[str]:
    """The last spec for each name, in the place of the first."""
    return list({name(spec): spec for spec in specs}.values())


def _jar_name(text: str) -> str:
    """group:artifact, whichever Scala it is built for."""
    return _SCALA_SUFFIX.sub("", ":".join(text.split(":")[:2]))
