"""The user's files that must not go into a case, which is made to be committed and shared."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

from leakbench.environments.builds.source.git import environ

_CREDENTIALS = re.compile(
    r"(?i)(.*[_.-])?(credentials?|secrets?|passwords?|token|api[_-]?keys?|service[_-]?account)"
    r"(\.(?!py$)\w+)?$|id_(rsa|dsa|ecdsa|ed25519)$|.*\.(pem|key|p12|pfx|jks|env)$"
)


def private_among(folder: Path, names: Collection[Path]) -> dict[Path, str]:
    """Each of those paths from `folder` that is private, with why. A link is as its target is."""
    folder = folder.resolve()
    targets = {name: (folder / name).resolve() for name in names}
    inside = {n: t.relative_to(folder) for n, t in targets.items() if t.is_relative_to(folder)}
    ignored = _ignored(folder, {*inside, *inside.values()})
    found = {}
    for name in names:
        both = (name, inside.get(name, name))
        if any(part.startswith(".") for path in both for part in path.parts):
            found[name] = "hidden"
        elif name not in inside:
            found[name] = "a link that leaves the folder"
        elif ignored.intersection(both):
            found[name] = "ignored by git"
        elif any(_CREDENTIALS.match(path.name) for path in both):
            found[name] = "named like credentials"
    return found


def _ignored(folder: Path, names: set[Path]) -> set[Path]:
    if not names:
        return set()
    if not shutil.which("git"):  # then any of them may be
        above = (one / ".gitignore" for one in (folder, *folder.parents))
        return (
            {name for name in names if name.suffix != ".py"}
            if any(map(os.path.exists, above))
            else set()
        )
    if (found := _ask(folder, [], names)) is not None:
        return found
    # No repository yet, another owner's, or a path in a submodule: the .gitignore files count.
    top = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)
    with tempfile.TemporaryDirectory(prefix="leakbench-") as empty:
        subprocess.run(["git", "init", "--quiet", "--bare", empty], env=environ(), check=False)
        plain = {n for n in names if (folder / n).parent.resolve() == (folder / n).parent}
        found = _ask(folder, [f"--git-dir={empty}", f"--work-tree={top}"], plain)
    return names if found is None else found


def _ask(folder: Path, options: list[str], names: set[Path]) -> set[Path] | None:
    done = subprocess.run(
        ["git", *options, "check-ignore", "-z", "--stdin"],
        input=b"".join(b"./%b\0" % bytes(name) for name in names),
        capture_output=True,
        cwd=folder,
        env=environ(),
    )
    if done.returncode > 1:
        return None
    return {Path(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name}
