"""Questions to a repository, and checkouts of it elsewhere."""

import datetime
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leakbench.catalog.commits import Commit, is_url
from leakbench.catalog.lock import digest
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError, LeakbenchError, unknown
from leakbench.files import locked
from leakbench.processes.supervised import run_tool
from leakbench.progress import SILENT, Progress

# Git sets these for hooks and aliases. Any of them would point our commands at that checkout.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                        "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_PREFIX")  # fmt: skip

# Fetched once per process, so that a branch cannot move in the middle of a command.
_fetched: set[Path] = set()


class Repository:
    """A local one is read in place; a remote one through a bare copy in the cache."""

    def __init__(self, source: str, cache: Cache, progress: Progress = SILENT) -> None:
        """Raises BuildError if `source` cannot be read."""
        if not shutil.which("git"):
            raise BuildError("git is not installed, and commits cannot be read without it.")
        self._progress = progress
        if is_url(source):
            self.source = source
            self.path = cache.downloads("git") / digest(source)
            with cache.in_use(), locked(self.path.with_suffix(".lock")):
                self._mirror()
        else:
            self.path = Path(source).expanduser().resolve()
            self.source = str(self.path)
            self._require_root()

    def commit(self, name: str) -> Commit:
        """By anything that git understands."""
        # A clone in CI often has the branch only as origin's.
        for spelt in (name, f"origin/{name}"):
            with suppress(LeakbenchError):
                verify = ["rev-parse", "--verify", "--end-of-options", f"{spelt}^{{commit}}"]
                return self.log(["--no-walk", self._ask(verify).strip()])[0]
        if self.is_shallow():
            raise LeakbenchError(
                f"there is no commit '{name}' in {self.source}, which is a shallow clone;"
                " run `git fetch --unshallow` there."
            )
        newest = ["for-each-ref", "--sort=-creatordate", "--format=%(refname:short)"]
        names = self._ask(newest).split()
        near = [other for other in names if name in other] or names[:12]
        raise unknown(f"commit in {self.source}:", name, near)

    def is_shallow(self) -> bool:
        return (self.path / self._ask(["rev-parse", "--git-path", "shallow"]).strip()).exists()

    def default_branch(self) -> str:
        """Of a checkout, HEAD only as a last resort: it may be anyone's branch."""
        if is_url(self.source):
            return "HEAD"
        with suppress(LeakbenchError):
            ref = self._ask(["symbolic-ref", "refs/remotes/origin/HEAD"]).strip()
            return ref.removeprefix("refs/remotes/origin/")
        for name in ("main", "master"):
            if self._ask(["for-each-ref", f"refs/heads/{name}", f"refs/remotes/origin/{name}"]):
                return name
        return "HEAD"

    def origin(self) -> str:
        """The address that it was cloned from, if any."""
        with suppress(LeakbenchError):
            return self._ask(["config", "remote.origin.url"]).strip()
        return ""

    def tagged(self) -> dict[str, str]:
        """Each tag's commit."""
        fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
        lines = map(str.split, self._ask(["for-each-ref", fields, "refs/tags"]).splitlines())
        return {words[0]: words[-1] for words in lines}

    def log(self, revisions: Sequence[str], stdin: Sequence[str] = ()) -> list[Commit]:
        """What `git rev-list` lists, in its order."""
        command = ["rev-list", "--encoding=UTF-8", "--format=%H %ct %s", "--stdin", *revisions]
        commits = []
        # Each commit has a heading line, and then ours.
        for line in self._ask([*command, "--"], stdin).split("\n")[1::2]:
            hash, seconds, subject = line.split(" ", 2)
            day = datetime.datetime.fromtimestamp(int(seconds or 0), datetime.UTC).date()
            commits.append(Commit(hash, day, "".join(filter(str.isprintable, subject))))
        return commits

    def parents(self, revisions: Sequence[str]) -> dict[str, list[str]]:
        """The commits of `revisions` that still exist, each after its parents."""
        command = ["rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing"]
        lines = map(str.split, self._ask([*command, "--stdin"], revisions).splitlines())
        return {hash: parents for hash, *parents in lines}

    def tags(self, commit: str) -> list[str]:
        return self._ask(["tag", "--points-at", commit]).split()

    def nearest_tag(self, commit: str) -> str:
        """With the distance from it. Many projects take their version from that."""
        return self._ask(
            ["describe", "--tags", "--always", "--long", "--abbrev=40", commit]
        ).strip()

    def release_commit(self, package: str, version: str) -> str:
        """By its tag, such as v1.2, 1.2.0, name-1.2 or rel_1_2."""
        name = re.sub(r"[-_.]+", "[-_.]?", package)
        before = rf"(?i)^(({name}|python|py|release|rel|version)[-_/@ ]?)*v?\.?(?=\d)"
        for tag in self._ask(["tag"]).split():
            if same_version(re.sub(before, "", tag).replace("_", "."), version):
                return self.commit(f"refs/tags/{tag}").hash
        raise LeakbenchError(f"the repository has no tag for {version}.")

    def merge_base(self, one: str, other: str) -> str:
        return self._ask(["merge-base", one, other]).strip()

    def files(self, commit: str) -> list[str]:
        return self._ask(["ls-tree", "-r", "-z", "--name-only", commit]).split("\0")

    def check_out(self, commit: str, folder: Path) -> None:
        """With history and tags, from which many projects take their version."""

        def git(*arguments: str) -> None:
            self._work(arguments, folder, f"checking out {commit[:8]}")

        git("clone", "--quiet", "--shared", "--no-checkout", "--", str(self.path), ".")
        if (folder / ".git/shallow").exists():  # then git has copied the branches only
            git("fetch", "--quiet", "--update-shallow", "origin", commit)
        git("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", commit)
        if (folder / ".gitmodules").exists():
            # A submodule's address can be relative to the origin's.
            with suppress(LeakbenchError):
                origin = self._ask(["remote", "get-url", "origin"]).strip()
                git("remote", "set-url", "origin", origin)
            git("submodule", "update", "--quiet", "--init", "--recursive")

    def _require_root(self) -> None:
        try:
            inside = self._ask(["rev-parse", "--show-prefix"]).strip()
        except LeakbenchError as error:
            raise BuildError(f"{self.source} cannot be read as a repository: {error}") from error
        if inside:
            raise BuildError(f"{self.source} is not the top folder of a git repository.")

    def _mirror(self) -> None:
        if self.path in _fetched and self.path.exists():
            return
        what = f"fetching {re.sub('//[^/]*@', '//', self.source)}"  # without a password
        self._progress.say(what)
        self.path.mkdir(exist_ok=True)
        # Ours is the only git here, so any lock was left by one that was killed.
        for stale in self.path.rglob("*.lock"):
            stale.unlink()
        self._work(["init", "--quiet", "--bare"], self.path, what)
        self._work(["config", "remote.origin.url", self.source], self.path, what)
        self._work(["symbolic-ref", "HEAD", "refs/default"], self.path, what)
        refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/default"]
        fetch = ["-c", "gc.auto=0", "fetch", "--quiet", "--prune", "--update-shallow", "origin"]
        self._work([*fetch, *refs], self.path, what)
        _fetched.add(self.path)

    def _work(self, arguments: Sequence[str], cwd: Path, what: str) -> None:
        run_tool(["git", *arguments], environ(), cwd, what=what, on_output=self._progress.detail)

    def _ask(self, arguments: Sequence[str], stdin: Sequence[str] = ()) -> str:
        done = subprocess.run(
            ["git", "-C", self.path, *arguments],
            input="".join(f"{line}\n" for line in stdin).encode(),
            capture_output=True,
            # A partial clone would otherwise download what it lacks, into the user's .git.
            env=environ() | {"GIT_NO_LAZY_FETCH": "1"},
        )
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise LeakbenchError(f"git says: {reason.removeprefix('fatal: ')}")
        return done.stdout.decode(errors="replace")


def open_repository(source: str, cache: Cache, progress: Progress = SILENT) -> Repository:
    """For a source that the user has just named: not being able to read it is bad input."""
    try:
        return Repository(source, cache, progress)
    except BuildError as error:
        raise LeakbenchError(str(error)) from error


def environ() -> dict[str, str]:
    env = {key: value for key, value in os.environ.items() if key not in REPOSITORY_VARIABLES}
    return env | {"GIT_TERMINAL_PROMPT": "0"}
