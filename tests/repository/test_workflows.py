"""The weekly refresh keeps its results, whatever is pushed while it runs."""

import subprocess

import yaml
from support import ROOT


def git(folder, *arguments):
    argv = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments]
    return subprocess.check_output(argv, cwd=folder, text=True)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_every_job_has_a_time_limit_that_its_steps_fit_in():
    for file in ROOT.glob(".github/workflows/*.yml"):
        for job in yaml.safe_load(file.read_text())["jobs"].values():
            steps = sum(step.get("timeout-minutes", 0) for step in job["steps"])
            assert steps < job["timeout-minutes"] <= 360  # GitHub's own limit


def test_results_land_on_top_of_pushes_and_undo_none(tmp_path):
    origin, author, runner, measured = (tmp_path / name for name in "oarm")
    git(tmp_path, "init", "--bare", "--initial-branch=main", origin)
    git(tmp_path, "clone", origin, author)
    locks = {"cases/a/locks/1.toml": "old", "cases/b/locks/1.toml": "old"}
    write(author, {"cases/a/case.toml": "", "cases/b/case.toml": "", **locks})

    def commit():
        git(author, "add", ".")
        git(author, "commit", "-m", "change")

    commit()
    git(author, "push", "origin", "HEAD:main")
    git(tmp_path, "clone", "--depth=1", f"file://{origin}", runner)
    kept = {"cases/a/locks/3.toml": "bot", "results/github/traces/a/3/reported.jsonl": "bot"}
    dropped = ("cases/a/locks/2.toml", "cases/b/locks/2.toml", "cases/a/workload.py")
    write(measured, locks | kept | dict.fromkeys(dropped, "bot"))

    pushed = {"cases/a/locks/1.toml": "mine", "cases/a/locks/2.toml": "mine"}
    write(author, pushed)
    git(author, "rm", "-r", "cases/b")
    commit()
    git(author, "push", "origin", "HEAD:main")
    # One more push arrives between the runner's fetch and its own push.
    write(author, {"late": "mine"})
    commit()
    hook = runner / ".git/hooks/post-commit"
    push = f"env -i git -C '{author}' push origin HEAD:main"
    write(runner, {hook: f'#!/bin/sh\nrm "$0"\n{push}\n'})
    hook.chmod(0o755)

    subprocess.run([ROOT / ".github/store-results", measured, "main"], cwd=runner, check=True)
    names = git(origin, "ls-tree", "-r", "--name-only", "main").split()
    stored = {name: git(origin, "show", f"main:{name}") for name in names}
    assert stored == {"cases/a/case.toml": "", "late": "mine", **pushed, **kept}
