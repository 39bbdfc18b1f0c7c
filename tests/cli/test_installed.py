"""The wheel, in a fresh environment and an empty folder."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import BIN, ROOT, TOY

pytestmark = pytest.mark.network("installs the wheel's dependencies, and TensorFlow")

CASE = "tfa-cutout-xla"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    uv, venv, empty = BIN / "uv", folder / "venv", folder / "empty"
    subprocess.run([uv, "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    wheel = next(folder.glob("*.whl"))
    install = [uv, "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.run([*install, "--python", venv, wheel], check=True)
    empty.mkdir()

    def run(program, *arguments, code=0):
        env = {**os.environ, "LEAKBENCH_MACHINE": "tester"}
        argv = [venv / "bin" / program, *arguments]
        ran = subprocess.run(argv, cwd=empty, env=env, capture_output=True, text=True)
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran.stdout

    run.folder = empty
    return run


def test_a_real_leak_either_side_of_its_fix_then_the_dashboard(installed):
    pins = (f"{CASE}@0.19.0", f"{CASE}@0.20.0")
    output = installed("leakbench", "run", *pins, "--variant", "reported", "--json")
    leaking, fixed = json.loads(output)["measurements"]
    assert (leaking["reproduced"], fixed["reproduced"]) == (True, False)
    assert leaking["growth_per_step"] > 10 * fixed["growth_per_step"]
    assert (installed.folder / "results/tester/traces" / CASE).is_dir()

    cases = json.loads(installed("leakbench", "show", "--json"))["cases"]
    assert {case["case"] for case in cases} >= set(os.listdir(ROOT / "cases"))
    [shown] = [case for case in cases if case["case"] == CASE]
    assert [(m["machine"], m["affected"][0]["fixed"]) for m in shown["machines"]] == [
        ("reference", "0.20.0"),
        ("tester", "0.20.0"),
    ]
    installed("leakbench", "publish")
    assert CASE in (installed.folder / "html/index.html").read_text()


def test_the_commands_for_a_users_own_code(installed):
    (installed.folder / "leak.py").write_text(
        "def setup():\n    return []\ndef step(kept):\n    kept.append(bytearray(100_000))\n"
    )
    assert (
        "growing"
        in installed("leakbench", "check", "leak.py", "--max-memory=200MB", code=1).lower()
    )
    assert "bytearray" in installed("leakbench", "explain", "leak.py", "--budget", "4")
    (installed.folder / "requirements.txt").write_text("pytorch-forecasting==0.9.1\n")
    assert "timeseries-lru-cache" in installed("leakbench", "audit", "requirements.txt", code=1)


def test_a_new_case_and_stock_asv(installed):
    (installed.folder / "zones.py").write_text((TOY / "workload.py").read_text())
    installed("leakbench", "new", "zones", "--package=python-dateutil", "--workload=zones.py")
    installed("leakbench", "pin", "zones", "2.8.0")
    for name in ("2.6.1.toml", "2.7.0.toml"):  # whose builds other tests share
        shutil.copy(TOY / "locks" / name, installed.folder / "cases/zones/locks")
    installed("leakbench", "init", ".")
    installed("asv", "continuous", "--bench=track_reproduced", "zones@2.6.1", "zones@2.7.0", code=1)
    assert "introduced in 2.7.0" in installed("leakbench", "show", "zones")
