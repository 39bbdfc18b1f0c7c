"""A git repository of a small library, which stands in for the toy case's dateutil."""

import os
import subprocess

# In the tree, so that a build needs no download.
BACKEND = """\
import base64, hashlib, os, zipfile

def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "python_dateutil-1.0-py3-none-any.whl", "python_dateutil-1.0.dist-info"
    files = {f"dateutil/{f}": open(f"dateutil/{f}").read() for f in ("__init__.py", "tz.py")}
    files[f"{info}/METADATA"] = "Metadata-Version: 2.1\\nName: python-dateutil\\nVersion: 1.0\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    lines = [f"{file},sha256={digest(text)},\\n" for file, text in files.items()]
    files[f"{info}/RECORD"] = "".join(lines) + f"{info}/RECORD,,\\n"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    return name
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
TZ = """\
kept = []

class tzoffset:
    def __init__(self, name, offset):
        {}
"""
CLEAN = {"dateutil/tz.py": TZ.format("self.name = name")}
LEAKY = {"dateutil/tz.py": TZ.format("kept.append(bytes(2000))")}
CRASHING = {"dateutil/tz.py": "raise RuntimeError('half done')\n"}
UNBUILDABLE = {"backend.py": "raise SystemExit('no compiler')\n"}
BUILDABLE = {"backend.py": BACKEND}


class Library:
    def __init__(self, folder):
        self.folder, self.day = folder, "2024-05-01"
        (folder / "dateutil").mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        files = {"pyproject.toml": PYPROJECT, "dateutil/__init__.py": "", **BUILDABLE, **CLEAN}
        self.first = self.commit("Start", files)

    def git(self, *arguments):
        who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
        # Fixed dates give the same hashes each time, and so let the cache keep the builds.
        dates = {f"GIT_{role}_DATE": f"{self.day}T12:00:00Z" for role in ("AUTHOR", "COMMITTER")}
        env = {**os.environ, **dates, "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", *who, *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, env=env, text=True).strip()

    def commit(self, subject, files=None):
        for name, text in (files or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def pad(self, count):
        return [self.commit(f"Tidy up {number}") for number in range(count)]

    def snapshot(self):
        """Of everything in the checkout, .git included."""
        stats = {path: path.lstat() for path in [self.folder, *self.folder.rglob("*")]}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
