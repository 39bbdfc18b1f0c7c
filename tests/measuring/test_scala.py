"""The Scala probe and Maven, on a real JVM."""

import shutil

import pytest
from msgspec.structs import replace
from runtime_support import measure, plant
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.environments.languages import maven
from leakbench.environments.languages.runtime_locks import scala_request
from leakbench.errors import BuildError
from leakbench.progress import SILENT

pytestmark = pytest.mark.network("fetches a JVM and jars")

CASE = "tensorflow-scala-tensors"
LOCK = read_lock(ROOT / "cases" / CASE / "locks/0.1.1.toml")
JUNIT, HAMCREST = (
    next(jar for jar in LOCK.maven if jar.name == name)
    for name in ("junit:junit", "org.hamcrest:hamcrest-core")
)

# The twin frees its native block only in a finalizer, so the probe has to wait for those.
PLANTED = """
import com.sun.jna.Native
object Workload {
  val mode = sys.env.getOrElse("MODE", "leak")
  class Block {
    val onHeap = new Array[Byte](2000)
    val address = Native.malloc(3000)
    override def finalize(): Unit = Native.free(address)
  }
  def setup() = new java.util.ArrayList[Block]
  def step(kept: java.util.ArrayList[Block]): Unit = {
    require(mode != "throw" || kept.size < 25, "no \\"more\\" rööm")
    kept.add(new Block)
    if (mode == "fixed") kept.clear()
  }
}
"""


@pytest.fixture
def prefix():
    with environment(LOCK, Cache()) as folder:
        yield folder


def test_a_planted_leak_is_told_from_its_fixed_twin(project):
    plant(project, LOCK, "workload.scala", PLANTED, ["fixed", "throw"])
    found = measure(project, "planted")

    assert (found["reported"]["verdict"], found["reported"]["reproduced"]) == ("growing", True)
    assert found["reported"]["growth_per_step"] == pytest.approx(2000 + 3000, rel=0.05)
    assert found["fixed"]["verdict"] in ("flat", "plateau")
    assert found["fixed"]["reproduced"] is False
    assert (found["throw"]["status"], found["throw"]["steps"]) == ("crashed", 25)
    assert found["throw"]["reason"].endswith('no "more" rööm (workload.scala:12)')


def test_a_compile_error_gives_the_compilers_message(project):
    plant(project, LOCK, "workload.scala", "object Workload { def setup() = nowhere }")
    found = measure(project, "planted", code=3)["reported"]
    assert found["status"] == "unbuildable"
    assert "workload.scala:1: error: not found: value nowhere" in found["reason"]


def test_the_real_library_leaks_its_tensors_data_included(project):
    case = shutil.copytree(ROOT / "cases" / CASE, project.folder / "cases" / CASE) / "case.toml"
    case.write_text(case.read_text().replace("steps = 1280", "steps = 192"))
    found = measure(project, f"{CASE}@0.1.1", "--variant", "reported")["reported"]
    assert (found["verdict"], found["reproduced"]) == ("growing", True)
    # Three 16x16 float tensors a step, in the jemalloc that this TensorFlow brings.
    assert found["growth_per_step"] > 3 * 16 * 16 * 4


def test_solving_locks_a_jar_with_its_dependencies(prefix):
    assert maven.solve([f"junit:junit:{JUNIT.version}"], prefix, Cache(), SILENT) == [
        JUNIT,
        HAMCREST,
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sha256": "0" * 64}, f"has the sha256 {HAMCREST.sha256}"),
        ({"version": "../1.3"}, "is no jar"),
    ],
)
def test_a_jar_that_differs_from_its_lock_is_refused(prefix, change, message):
    jars = maven.jars([replace(HAMCREST, **change)], prefix, Cache(), SILENT)
    with pytest.raises(BuildError, match=message), jars:
        pass


def test_pin_locks_another_version_as_the_committed_lock_has_it(project):
    plant(project, LOCK, "workload.scala", "", package="org.platanios:tensorflow")
    said = project.leakbench("pin", "planted", "0.2.4", "0.0.404", code=3)
    locks = project.folder / "cases/planted/locks"
    committed = read_lock(ROOT / "cases" / CASE / "locks/0.2.4.toml")
    assert read_lock(locks / "0.2.4.toml").digest() == committed.digest()
    assert "no lock written for planted@0.0.404" in said.stderr
    assert not (locks / "0.0.404.toml").exists()


@pytest.mark.quick
def test_another_compiler_brings_its_libraries_and_its_suffix():
    extra = ["org.scala-lang:scala-compiler:2.12.18", "conda:openjdk=11"]
    request = scala_request("org.platanios:tensorflow", "0.4.1", extra, LOCK)
    assert request.conda == ["openjdk=11", "maven=3.9"]
    assert set(request.maven) == {
        "org.platanios:tensorflow_2.12:0.4.1:linux-cpu-x86_64",
        *(f"org.scala-lang:scala-{part}:2.12.18" for part in ("compiler", "library", "reflect")),
        "net.java.dev.jna:jna:5.14.0",
    }
