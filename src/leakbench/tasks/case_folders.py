"""Case folders under ./cases, which appear whole or not at all."""

import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from leakbench.catalog import Case

CASES = Path("cases")


def create(name: str, files: Mapping[Path, bytes]) -> Path:
    # The catalog passes over a folder whose name starts with a dot.
    partial = CASES / f".{uuid.uuid4().hex}.partial"
    try:
        for path, data in files.items():
            (partial / path).parent.mkdir(parents=True, exist_ok=True)
            (partial / path).write_bytes(data)
        return partial.rename(CASES / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def is_local(case: Case) -> bool:
    return case.folder.resolve() == (CASES / case.name).resolve()


def local_copy(case: Case) -> Case:
    """A bundled case belongs to the installed package, so it is changed in a copy."""
    files = {
        path.relative_to(case.folder): path.read_bytes()
        for path in case.folder.rglob("*")
        if path.is_file() and path.parent.name != "__pycache__"
    }
    return Case(create(case.name, files).absolute())
