"""The container files. Nothing here needs a Docker engine."""

import json
import os
import shutil
import subprocess
import uuid

import pytest
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache

BASE = os.environ.get("LEAKBENCH_TEST_BASE_IMAGE")


@pytest.fixture
def compose():
    with environment(read_lock(ROOT / "tests/locks/docker-compose.toml"), Cache()) as prefix:
        yield next(path for path in prefix.rglob("docker-compose") if path.is_file())


def test_compose_accepts_the_file(compose, tmp_path):
    argv = [compose, "-f", ROOT / "docker/compose.yaml", "--profile=*", "config", "--format=json"]
    env = {"LEAKBENCH_USER": "1234:5678", "HOME": str(tmp_path)}
    services = json.loads(subprocess.check_output(argv, env=env))["services"]
    assert {service["user"] for service in services.values()} == {"1234:5678"}
    assert [port["host_ip"] for port in services["dashboard"]["ports"]] == ["127.0.0.1"]
    assert (
        services["gpu"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    )
    mounts = {volume["target"]: volume for volume in services["cpu"]["volumes"]}
    assert mounts["/cache"]["type"] == "volume"
    assert mounts["/project/results"]["source"] == str(ROOT / "results")


@pytest.mark.parametrize(
    ("programs", "code", "said"),
    [
        ([], 3, "needs Docker"),
        (["docker"], 3, "NVIDIA driver"),
        (["docker", "nvidia-smi"], 3, "NVIDIA Container Toolkit"),
        (["docker", "nvidia-smi", "nvidia-ctk"], 0, f"{os.getuid()}:{os.getgid()} compose"),
    ],
)
def test_the_launcher_names_what_a_gpu_run_lacks(tmp_path, programs, code, said):
    for name in ("id", "dirname", "grep"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name in programs:
        (tmp_path / name).write_text('#!/bin/sh\necho "$LEAKBENCH_USER" "$@"\n')
        (tmp_path / name).chmod(0o755)
    argv = [ROOT / "docker/run", "gpu"]
    ran = subprocess.run(argv, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert ran.returncode == code
    assert said in ran.stdout + ran.stderr


@pytest.mark.skipif(not BASE, reason="opt-in: needs buildah, root and LEAKBENCH_TEST_BASE_IMAGE")
def test_the_image_builds_and_measures_a_case(tmp_path):
    env = os.environ | {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs"}

    def buildah(*arguments, check=True):
        ran = subprocess.run(["buildah", *arguments], env=env, stdout=subprocess.PIPE, text=True)
        assert not check or ran.returncode == 0, ran.stdout
        return ran.stdout.strip()

    name = f"leakbench-test-{uuid.uuid4().hex[:8]}"
    results = tmp_path / "results"
    results.mkdir()
    os.chown(results, 1234, 1234)
    try:
        buildah(
            "build", f"--build-arg=BASE={BASE}", "-f", ROOT / "docker/Dockerfile", "-t", name, ROOT
        )
        buildah("from", "--name", name, f"localhost/{name}")
        assert buildah("run", name, "id", "-u") == "1000"
        inside = (
            "run",
            "--user=1234:1234",
            f"--volume={results}:/project/results",
            name,
            "leakbench",
        )
        pins = ("tfa-cutout-xla@0.19.0", "tfa-cutout-xla@0.20.0")
        output = buildah(*inside, "run", *pins, "--variant=reported", "--variant=gpu", "--json")
        rows = json.loads(output)["measurements"]
        assert [row["reproduced"] for row in rows if row["variant"] == "reported"] == [True, False]
        assert all("Container Toolkit" in row["reason"] for row in rows if row["variant"] == "gpu")
        assert {path.stat().st_uid for path in results.rglob("*")} == {1234}
        assert "index.html" in buildah(*inside, "publish", "--out=/tmp/html")
    finally:
        buildah("rm", name, check=False)
        buildah("rmi", f"localhost/{name}", check=False)
