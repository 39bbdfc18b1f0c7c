"""The container files. Nothing here needs a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import uuid

import pytest
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache

BASE = os.environ.get("LEAKBENCH_TEST_BASE_IMAGE")


@pytest.fixture
def compose(network):
    with environment(read_lock(ROOT / "tests/locks/docker-compose.toml"), Cache()) as prefix:
        yield next(path for path in prefix.rglob("docker-compose") if path.is_file())


def configured(compose, home, **variables):
    argv = [compose, "-f", ROOT / "docker/compose.yaml", "--profile=*", "config", "--format=json"]
    return json.loads(subprocess.check_output(argv, env={"HOME": home, **variables}))["services"]


def test_compose_accepts_the_file(compose, tmp_path):
    services = configured(compose, tmp_path, LEAKBENCH_USER="1234:5678")
    assert {service["user"] for service in services.values()} == {"1234:5678"}
    assert [port["host_ip"] for port in services["dashboard"]["ports"]] == ["127.0.0.1"]
    assert (
        services["gpu"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    )
    mounts = {volume["target"]: volume for volume in services["cpu"]["volumes"]}
    assert mounts["/cache"]["type"] == "volume"
    assert mounts["/project/results"]["source"] == str(ROOT / "results")


def test_the_self_test_gets_the_card_and_runs_first(compose, tmp_path):
    services = configured(compose, tmp_path)
    assert services["self-test"]["deploy"] == services["gpu"]["deploy"]
    assert not services["self-test"].get("command")
    ran = launch(tmp_path / "bin", ["docker", "nvidia-smi", "nvidia-ctk"], "gpu")
    assert [line.split()[-1] for line in ran.stdout.splitlines()] == ["self-test", "gpu"]


def test_variables_reach_the_container_only_if_they_are_set(compose, tmp_path):
    mirrors = ("UV_DEFAULT_INDEX", "PIP_INDEX_URL", "LEAKBENCH_CONDA_CHANNEL", "JULIA_PKG_SERVER")
    others = {"CUDA_VISIBLE_DEVICES": "", "LEAKBENCH_CACHE_MAX": "5GB", "LEAKBENCH_BASE_URL": "a"}
    for given in ({}, others, dict.fromkeys(mirrors, "mine")):
        services = configured(compose, tmp_path, **given)
        for service in services.values():
            passed = {key: text for key, text in service["environment"].items() if text is not None}
            assert passed == {"LEAKBENCH_MACHINE": "docker", **given}
    assert services["gpu"]["deploy"]["resources"]["reservations"]["devices"][0]["count"] == -1


def test_the_index_reaches_the_build_as_a_secret(compose, tmp_path):
    services = configured(compose, tmp_path, PIP_INDEX_URL="https://a:hush@host/simple")
    for build in (service["build"] for service in services.values()):
        assert "hush" not in json.dumps(build)
        assert [secret["source"] for secret in build["secrets"]] == ["pip_index_url"]
    recipe = (ROOT / "docker/Dockerfile").read_text()
    assert "--mount=type=secret,id=pip_index_url" in recipe and "ARG PIP" not in recipe


def launch(folder, programs, *arguments, cwd=None, **variables):
    """docker/run in the checkout `folder`, among stand-ins that print their arguments."""
    shutil.copytree(ROOT / "docker", folder / "docker", dirs_exist_ok=True)
    (path := folder / uuid.uuid4().hex).mkdir()
    for name in ("id", "dirname", "env", "grep", "sed", "mkdir", "git"):
        (path / name).symlink_to(shutil.which(name))
    for name in programs:
        (path / name).write_text('#!/bin/sh\necho "$LEAKBENCH_USER" "$@"\n')
        (path / name).chmod(0o755)
    env = {"PATH": str(path), **variables}
    argv = [folder / "docker/run", *arguments]
    return subprocess.run(argv, env=env, cwd=cwd or folder, capture_output=True, text=True)


def test_the_launcher_passes_an_indexs_password_by_name(tmp_path):
    ran = launch(tmp_path, ["docker"], "cpu", UV_INDEX_MINE_PASSWORD="hush", OTHER_PASSWORD="hush")
    assert ran.stdout.endswith("--service-ports --env UV_INDEX_MINE_PASSWORD cpu\n")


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
    ran = launch(tmp_path, programs, "gpu")
    assert ran.returncode == code
    assert said in ran.stdout + ran.stderr


WITH_A_CARD = ["docker", "nvidia-smi", "nvidia-ctk"]


def test_the_site_lands_in_a_folder_of_the_callers(compose, tmp_path):
    services = configured(compose, tmp_path)
    for name in ("asv", "asv-gpu", "dashboard"):
        mounts = {volume["target"]: volume["source"] for volume in services[name]["volumes"]}
        assert mounts["/project/html"] == str(ROOT / "html")
        assert mounts.keys() >= {volume["target"] for volume in services["cpu"]["volumes"]}
    assert services["asv-gpu"] == services["asv"] | {"deploy": services["gpu"]["deploy"]}
    assert "deploy" not in services["asv"]
    for arguments in (["dashboard"], ["asv", "publish"]):
        assert launch(tmp_path, ["docker"], *arguments).returncode == 0
        assert (tmp_path / "html").is_dir()
    for arguments in (["preview"], ["publish", "-o", "lost"], ["publish", "--html-dir=lost"]):
        assert launch(tmp_path, ["docker"], "asv", *arguments).returncode == 2


@pytest.mark.parametrize(
    ("programs", "command", "variables", "service", "said"),
    [
        (WITH_A_CARD, "run", {}, "asv-gpu", ""),
        (WITH_A_CARD, "publish", {}, "asv", ""),
        (WITH_A_CARD, "run", {"CUDA_VISIBLE_DEVICES": ""}, "asv", "hides every GPU"),
        (["docker"], "continuous", {}, "asv", "GPU variants are skipped: no working NVIDIA"),
    ],
)
def test_asv_gets_the_cards_if_there_are_any(tmp_path, programs, command, variables, service, said):
    ran = launch(tmp_path, programs, "asv", command, "a..b", **variables)
    assert ran.stdout.endswith(f"--service-ports {service} {command} a..b\n")
    assert said in ran.stderr


def mounts_of(ran):
    return set(re.findall(r"--volume (.*?):\1:(r[ow])", ran.stdout))


def test_a_folder_and_its_librarys_repository_keep_their_paths(project, tmp_path):
    library, worktree, leaks = (tmp_path / name for name in ("a library", "worktree", "my leaks"))
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "-C", library]
    library.mkdir(), leaks.mkdir()
    for command in (["init"], ["commit", "--allow-empty", "-m."], ["worktree", "add", worktree]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    ours = {(str(leaks), "rw"), (str(worktree), "ro"), (f"{library}/.git", "ro")}

    ran = launch(tmp_path / "bin", ["docker"], "init", "--repo", "../worktree", cwd=leaks)
    assert mounts_of(ran) == ours
    project.leakbench("init", leaks, "--case", "toy@2.8.0", "--repo", worktree)
    ran = launch(tmp_path / "bin", WITH_A_CARD, "asv", "run", "HEAD^!", cwd=leaks)
    assert mounts_of(ran) == {*ours, (str(project.case), "ro")}
    assert f"--workdir {leaks} " in ran.stdout

    ran = launch(tmp_path / "bin", ["docker"], "asv", "--repo", "../a library", "show", cwd=leaks)
    assert (str(library), "ro") in mounts_of(ran) and ran.stdout.endswith(" asv show\n")
    shutil.rmtree(worktree)
    ran = launch(tmp_path / "bin", ["docker"], "asv", "run", cwd=leaks)
    assert (ran.returncode, ran.stdout) == (2, "") and "there is no folder" in ran.stderr


def test_a_url_is_not_mounted_and_neither_is_the_checkout(tmp_path):
    url, checkout = "--repo=https://git.example/a", tmp_path / "bin"
    assert mounts_of(launch(checkout, ["docker"], "init", url, cwd=tmp_path)) == {
        (str(tmp_path), "rw")
    }
    assert launch(checkout, ["docker"], "init", url).returncode == 2
    assert not mounts_of(launch(checkout, ["docker"], "asv", "run", cwd=tmp_path))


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
