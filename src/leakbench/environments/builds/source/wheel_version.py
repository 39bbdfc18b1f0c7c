"""Mends a version that the setuptools of its day wrote and that no installer takes any more."""

import base64
import csv
import hashlib
import io
import re
import shutil
import zipfile
from pathlib import Path

from packaging.utils import parse_wheel_filename

from leakbench.errors import BuildError


def copy_installable(wheel: Path, folder: Path) -> None:
    """1.4.0.dev0.post1, as made from a tag, becomes 1.4.0+dev0.post1. Raises BuildError."""
    if _is_valid(wheel.name):
        shutil.copy(wheel, folder)
        return
    found = re.fullmatch(r"([^-]+)-(\d+(?:\.\d+)*)?(.*)((?:-[^-]+){3}\.whl)", wheel.name)
    if not found:
        raise BuildError(f"the build made {wheel.name}, which is not a wheel's name.")
    rest = ".".join(re.findall(r"[A-Za-z0-9]+", found[3])) or "unknown"
    version = f"{found[2] or 0}+{rest}"
    stem = f"{found[1]}-{version}"
    if not _is_valid(name := stem + found[4]):
        raise BuildError(f"the build made {wheel.name}, which is not a wheel's name.")
    record, rows = f"{stem}.dist-info/RECORD", io.StringIO()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(folder / name, "w") as new:
        for member in old.infolist():
            data = old.read(member)
            member.filename = re.sub(r"^[^/]+-[^/]+(?=\.(dist-info|data)/)", stem, member.filename)
            if member.filename == f"{stem}.dist-info/METADATA":
                data = re.sub(rb"(?m)^Version: .*", f"Version: {version}".encode(), data, count=1)
            if member.filename != record and not member.is_dir():
                new.writestr(member, data)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()
                csv.writer(rows).writerow([member.filename, f"sha256={digest.rstrip('=')}", ""])
        new.writestr(record, f"{rows.getvalue()}{record},,\n")


def _is_valid(name: str) -> bool:
    try:
        return bool(parse_wheel_filename(name))
    except ValueError:
        return False
