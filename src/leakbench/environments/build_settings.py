"""A build's settings as the user typed them, checked."""

import datetime
import os
import re
from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.catalog.lock import Build
from leakbench.errors import LeakbenchError


def from_options(
    conda: Sequence[str],
    requires: Sequence[str],
    env: Sequence[str],
    before: str | None,
    as_of: datetime.date | None,
    subdir: str | None,
) -> Build:
    for spec in conda:
        if not re.fullmatch(r"\w[\w.-]*(\s*[=<>!~ ][\w\s.*,|=<>!~+]+)?", spec):
            raise LeakbenchError(f"--build-conda '{spec}' is no package; write it like hdf5=1.12")
    for text in requires:
        try:
            Requirement(text)
        except InvalidRequirement:
            raise LeakbenchError(
                f"--build-with '{text}' is not a requirement; write it like cython==3.0.2"
            ) from None
    for text in env:
        if not re.match(r"[A-Za-z_][A-Za-z0-9_]*=", text):
            raise LeakbenchError(f"--build-env '{text}' is not NAME=VALUE.")
    folder = os.path.normpath(subdir) if subdir else ""
    if folder.split("/")[0] in ("", "..") and folder:
        raise LeakbenchError(f"--subdir '{subdir}' is not a folder within the repository.")
    return Build(
        conda=list(conda),
        requires=list(requires),
        env=dict(text.split("=", 1) for text in env),
        before=before or "",
        subdir=folder,
        as_of=as_of,
    )
