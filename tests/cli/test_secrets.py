"""No secret and no private path reaches a comment, a stored file, JSON or a message."""

import json
import subprocess
import tomllib

import pytest
from library import Library
from support import ROOT

from leakbench import masking
from leakbench.environments.builds.source.build_settings import from_options
from leakbench.errors import BuildError
from leakbench.withholding import restored

CRASH = """
import os, sys
for n in range(100):
    print("connecting to", os.environ["DATABASE_URL"], os.environ["DATABASE_URL"][13:20])
    raise OSError(f"401 for {os.environ['HF_TOKEN']} with {sys.argv[1:]} at {__file__}")
"""
VARIABLES = {"HF_TOKEN": "MADEUP_1*a", "DATABASE_URL": "postgres://a:MADEUP2@db/x"}
ARGUMENTS = ["--api-key", "MADEUP_3", "--password=MADEUP4", "https://host/x?n=1&token=MADEUP5"]


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(masking, "_given", set())
    monkeypatch.setattr("os.environ", {"HOME": "/home/ada", "KERAS_BACKEND": "tensorflow"})
    masking.refresh()
    yield
    masking.refresh()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://ada:pa/ss@host/simple", "https://host/simple"),
        ("git+https://MADEUP@host/a.git", "git+https://host/a.git"),
        ("https://host/a?sv=1&sig=abc%3D&X-Amz-Signature=f", "https://host/a?sv=1&sig=***&X-Amz-Signature=***"),
        ("Authorization: Bearer abcDEF123456", "Authorization: Bearer ***"),
        ('Client(api_key="abcdef12", n=1)', 'Client(api_key="***", n=1)'),
        ("{'password': 'hunter22'}", "{'password': '***'}"),
        ("host=db password=hunter2 user=ada", "host=db password=*** user=ada"),
        (f"login({'hf_' + 'Ab1' * 9!r})", "login('***')"),
    ],
)  # fmt: skip
def test_the_forms_of_a_secret(text, masked):
    assert masking.mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "generate(max_tokens=100, eos_token='</s>', tokenizer='sentencepiece', key='column')",
        "ssh://git@host/a.git and http://host:8080/@scope/name",
        "hf_hub_download_with_retries of tensorflow: Basic configuration",
        "KeyError: 'token' in connect(password=password)",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert masking.mask(text) == text


def test_no_text_of_a_bundled_case_is_masked():
    files = [*ROOT.glob("cases/*/case.toml"), *ROOT.glob("results/reference/explanations/*/*")]
    assert files
    assert [path for path in files if masking.mask(path.read_text()) != path.read_text()] == []


def test_arguments_are_masked_there_and_wherever_else_they_turn_up():
    words = [
        "--hf-token",
        "abcd",
        "db.password=efgh",
        "-H",
        "X-Api-Key: ijkl",
        "--max-tokens",
        "abc",
    ]
    assert " ".join(masking.mask_arguments(words)) == (
        "--hf-token *** db.password=*** -H X-Api-Key: *** --max-tokens abc"
    )
    assert masking.mask("abcd, efgh and ijkl, but abcde") == "***, *** and ***, but abcde"


def test_a_random_value_is_a_secret_under_any_name(monkeypatch):
    random, commit, model = "q7Lm2Xw9Rt4Zb8Nc1Vd6", "0a1b2c3d4e" * 4, "Llama-2-7b-chat-hf-GPTQ"
    monkeypatch.setattr("os.environ", {"SHOP": f"shop_{random}", "SHA": commit, "MODEL": model})
    assert masking.mask(f"shop_{random} {commit} {model}") == f"*** {commit} {model}"
    words = ["-k", random, f"--id={random}", model]
    assert masking.mask_arguments(words) == ["-k", "***", "--id=***", model]


def test_a_weak_password_does_not_garble_an_answer():
    masking.mask_arguments(["--password", "memory"])
    found = {"resource": "memory", "reason": "wrong password: memory"}
    assert masking.throughout(found) == {"resource": "memory", "reason": "wrong password: ***"}


def test_folders_are_dropped_and_routes_are_not():
    text = "open('/tmp/acme/a.csv') ~/acme/b.py /dev/shm/x get('/api/v1/items') a/b/c"
    assert masking.without_folders(text) == (
        "open('a.csv') b.py /dev/shm/x get('/api/v1/items') a/b/c"
    )


def test_a_builds_private_settings_come_from_variables():
    env = [
        "NPM_TOKEN=MADEUP1",
        "CFLAGS=-O1 -I/tmp/acme/include",
        "HDF5_DIR=$PREFIX/lib",
        "A=/usr/lib",
    ]
    build = from_options([], [], env, "curl https://a:MADEUP2@host/x", None, None)
    assert "MADEUP" not in repr(build) and "acme" not in repr(build)
    assert [f"{name}={restored(value)}" for name, value in build.env.items()] == env
    assert (build.env["HDF5_DIR"], build.env["A"]) == ("$PREFIX/lib", "/usr/lib")
    with pytest.raises(BuildError, match="set the variable LEAKBENCH_SECRET_OTHER"):
        restored("${LEAKBENCH_SECRET_OTHER}")


class TestCommands:
    @pytest.fixture(autouse=True)
    def nothing_known(self):
        pass

    @pytest.mark.parametrize(
        "command", [["check"], ["check", "--json"], ["check", "--markdown"], ["explain"]]
    )
    def test_a_crash_that_quotes_them(self, desk, command):
        desk.write({"c.py": CRASH})
        private = desk.home / "acme/data.csv"
        ran = desk.run(*command, desk.work / "c.py", "--", *ARGUMENTS, private, code=3, **VARIABLES)
        assert "401 for ***" in ran.stderr
        assert "MADEUP" not in ran.stdout + ran.stderr
        assert str(desk.top) not in ran.stdout + ran.stderr and "acme" not in ran.stdout

    @pytest.mark.quick
    def test_a_refusal_that_quotes_one(self, desk):
        desk.write({"c.py": CRASH})
        for option in ("--with=a b https://u:MADEUP@host/x", "--budget=https://host?key=MADEUP"):
            assert "MADEUP" not in desk.run("check", "c.py", option, code=2).stderr

    def test_a_case_and_its_trace(self, project):
        (project.folder / "c.py").write_text(
            "import sys\nfor n in range(99):\n    raise OSError(len(sys.argv[2]), sys.argv)"
        )
        report = "--report=https://host/issue?private_token=MADEUP6"
        arguments = ["--api-key", "MADEUP_3", "--data=/tmp/acme/x", "--epochs", "3"]
        new = ("new", "mine", "--package=python-dateutil", "--workload=c.py", report)
        assert "LEAKBENCH_SECRET_ARG_2" in project.leakbench(*new, "--", *arguments).stdout
        case = project.folder / "cases/mine"
        (case / "locks").mkdir()
        (case / "locks/2.7.0.toml").write_text((project.case / "locks/2.7.0.toml").read_text())
        assert tomllib.loads((case / "case.toml").read_text())["script"] == {
            "args": [
                "--api-key",
                "${LEAKBENCH_SECRET_ARG_2}",
                "--data=${LEAKBENCH_SECRET_ARG_3}",
                "--epochs",
                "3",
            ],
            "contained": True,
        }
        [row] = project.json("run", "mine", code=3)["measurements"]
        assert "set the variable LEAKBENCH_SECRET_ARG_2" in row["reason"]
        env = {"LEAKBENCH_SECRET_ARG_2": "MADEUP_3", "LEAKBENCH_SECRET_ARG_3": "/tmp/acme/x"}
        [row] = project.json("run", "mine", code=3, env=env)["measurements"]
        assert "[Errno 8]" in row["reason"]
        for path in [*case.rglob("*.*"), *project.results.rglob("*.json*")]:
            assert "MADEUP" not in path.read_text() and "acme" not in path.read_text(), path

    @pytest.mark.quick
    def test_the_settings_for_commits(self, project, tmp_path):
        Library(tmp_path / "library")
        address = "https://ada:MADEUP1@host.invalid/library"
        rewrite = {
            "GIT_CONFIG_KEY_0": f"url.{tmp_path}/library.insteadOf",
            "GIT_CONFIG_VALUE_0": address,
        }
        env = rewrite | {"GIT_CONFIG_COUNT": "1", "LEAKBENCH_CACHE": str(tmp_path / "cache")}
        init = ("init", "gate", "--case=toy", f"--repo={address}", "--build-env=API_KEY=MADEUP2")
        ran = project.leakbench(*init, env=env)
        stored = (project.folder / "gate/cases/toy-commits/commits.toml").read_text()
        assert "MADEUP" not in stored + ran.stdout + ran.stderr
        assert tomllib.loads(stored)["repo"] == "https://host.invalid/library"
        assert "LEAKBENCH_SECRET_API_KEY" in ran.stdout

    @pytest.mark.quick
    @pytest.mark.parametrize("repository", [True, False])
    def test_private_files_stay_out_of_a_case(self, desk, repository):
        private = ["app/.env", "app/.git/config", "app/local.yaml", "settings.json", "token.json"]
        desk.write(dict.fromkeys([*private, "../home/other.txt"], "MADEUP"))
        desk.write(
            {".gitignore": "local.*\n/settings.json\n", "app/__init__.py": "", "rows.csv": ""}
        )
        (desk.work / "linked.txt").symlink_to(desk.home / "other.txt")
        names = json.dumps(["settings.json", "token.json", "rows.csv", "linked.txt"])
        desk.write({"leak.py": f"import app\nfor n in range(9):\n    list(map(open, {names}))"})
        if repository:
            subprocess.run(["git", "init", "-q", desk.work], check=True)
        said = desk.run("new", "mine", "--package=six", "--workload=leak.py").stdout
        assert "Copied: app/__init__.py, rows.csv, workload.py\n" in said
        assert "Left out settings.json (ignored by git). The script needs it" in said
        assert "Left out app/.env (hidden).\n" in said
        copied = [path for path in (desk.work / "cases").rglob("*") if path.is_file()]
        assert len(copied) == 5 and not any("MADEUP" in path.read_text() for path in copied)

    @pytest.mark.parametrize("sizes", [[21], [8, 8, 8]])
    def test_the_size_limit_holds_within_a_package(self, desk, sizes):
        desk.write({"app/__init__.py": "", "leak.py": "import app\nfor n in range(9): app.f()"})
        desk.write({f"app/{n}.bin": "x" * size * 10**6 for n, size in enumerate(sizes)})
        said = desk.run("new", "mine", "--package=six", "--workload=leak.py", code=2).stderr
        assert "0.bin" in said and "over 20 MB" in said
        assert not (desk.work / "cases").exists()
