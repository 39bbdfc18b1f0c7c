"""Scala workloads, compiled with the probe by the pin's own compiler."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from leakbench.catalog.lock import Lock, digest
from leakbench.catalog.tomlfile import read_text
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.environments.languages import maven
from leakbench.errors import BuildError
from leakbench.measuring.runtimes.base import PROBES, Launch, Runtime
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress

_PROBE_NEEDS = ("org.scala-lang:scala-compiler", "net.java.dev.jna:jna")
_JVM = (
    "-XX:+UseSerialGC",
    # Everything goes in the working folder, which is removed even after a kill.
    "-XX:-UsePerfData",
    "-Djava.io.tmpdir=.",
    "-Djna.tmpdir=.",
)
_MEASURING = (
    # Compilers take malloc memory all through a run, which reads as a slow leak. So do the
    # classes that reflection generates for a method once it has been called a few times.
    "-Xint",
    "-Dsun.reflect.inflationThreshold=2147483647",
    # The verifier's scratch memory goes back seconds later, and that fall can hide a leak.
    "-XX:-BytecodeVerificationRemote",
    # The defaults follow the machine's memory, and the peak would with them.
    "-Xms64m",
    "-Xmx1g",
    # A full collection may otherwise leave dead objects in place, and softly held ones.
    "-XX:MarkSweepAlwaysCompactCount=1",
    "-XX:SoftRefLRUPolicyMSPerMB=0",
)


class Scala(Runtime):
    name = "scala"
    probe_version = 1

    @contextmanager
    def prepare(
        self, workload: Path, args: Sequence[str], lock: Lock, cache: Cache, progress: Progress
    ) -> Iterator[Launch]:
        if missing := [name for name in _PROBE_NEEDS if name not in lock.versions()]:
            raise BuildError(f"a Scala workload needs {' and '.join(missing)} in its lock.")
        with (
            environment(lock, cache, progress) as prefix,
            maven.jars(lock.maven, prefix, cache, progress) as folder,
        ):
            java = prefix / "bin/java"
            jars = ":".join(map(str, sorted(folder.glob("*.jar"))))
            sources = {
                path.name: read_text(path) for path in (PROBES / "scala_probe.scala", workload)
            }

            def build(classes: Path) -> None:
                progress.say(f"compiling {workload.name}")
                _compile(java, jars, sources, classes)

            key = f"classes-{digest([lock.digest(), sources])}"
            with cache.built(key, build, progress) as classes:
                options = [*_JVM, *_MEASURING, *args, "-cp", f"{classes}:{jars}"]
                yield Launch([java, *options, "leakbench.Probe"], {}, prefix, count_mappings=False)


def _compile(java: Path, jars: str, sources: dict[str, str], classes: Path) -> None:
    """In a JVM of its own, so that the compiler is not in the heap that gets measured."""
    for name, text in sources.items():
        (classes / name).write_text(text, encoding="utf-8")
    compiler = ["-XX:TieredStopAtLevel=1", "-Xss8m", "-cp", jars, "scala.tools.nsc.Main"]
    options = ["-usejavacp", "-nowarn", "-encoding", "UTF-8", "-d", "."]
    argv: list[str | Path] = [java, *_JVM, *compiler, *options, *sources]
    run_tool(argv, {"LANG": "C.UTF-8"}, classes, what="compiling", timeout=600)
