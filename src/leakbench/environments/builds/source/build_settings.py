"""A build's settings as the user typed them, checked."""

import datetime
import os
import re
from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.catalog.lock import Build
from leakbench.errors import LeakbenchError
from leakbench.masking import mask, mask_arguments
from leakbench.withholding import is_private, withheld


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
            requirement = Requirement(text)
        except InvalidRequirement:
            raise LeakbenchError(
                f"--build-with '{text}' is not a requirement; write it like cython==3.0.2"
            ) from None
        if requirement.url and mask(text) == text:
            raise LeakbenchError(f"--build-with '{text}' has an address; name a release instead.")
        if mask(text) != text:
            raise LeakbenchError(
                f"--build-with '{text}' has a secret, which would be stored; put it in ~/.netrc."
            )
    for text in env:
        if not re.match(r"[A-Za-z_][A-Za-z0-9_]*=", text):
            raise LeakbenchError(f"--build-env '{text}' is not NAME=VALUE.")
    folder = os.path.normpath(subdir) if subdir else ""
    if folder.split("/")[0] in ("", "..") and folder:
        raise LeakbenchError(f"--subdir '{subdir}' is not a folder within the repository.")
    return Build(
        conda=list(conda),
        requires=list(requires),
        env={name: _storable(name, value) for name, value in (text.split("=", 1) for text in env)},
        before=_storable("build_before", before or ""),
        subdir=folder,
        as_of=as_of,
    )


def _storable(name: str, value: str) -> str:
    """Locks and commits.toml keep these settings."""
    words = [f"{name}={value}", *value.split()]
    private = mask_arguments(words) != words or is_private(value)
    return withheld(name, value) if private else value
