"""What uv's output means. Its exit code does not tell a conflict from a server's refusal."""

import re

from packaging.utils import canonicalize_name

from leakbench.errors import BuildError, Unanswered, Unresolvable
from leakbench.masking import mask

_LINES = 14
_UNANSWERED = re.compile(
    r"Failed to fetch|Request failed after|error decoding response body|Received some unexpected"
    r"|network timeout|Git operation failed"
    # uv takes these for a package that does not exist.
    r"|valid authentication credentials|403 Forbidden|[Nn]etwork (was|connectivity is) disabled"
)
_BUSY = re.compile(r"\((429|503) |Received some unexpected JSON")
_NOT_BUILT = re.compile(r"Failed to (?:download and )?build `([\w.-]+)(?:==([^`]+)| @ [^`]+)`")
_UNDATED = re.compile(r"warning: `?([\w.-]+?)-\d\S* is missing an upload date")


class NotBuilt(BuildError):
    """uv had to build a package, and could not. One that was named by address has no `version`."""

    def __init__(self, message: str, package: str, version: str | None) -> None:
        super().__init__(message)
        self.package, self.version = canonicalize_name(package), version


def failure(what: str, output: str) -> BuildError:
    lines = [
        one.rstrip() for one in output.splitlines() if one.strip() and not _UNDATED.search(one)
    ]
    start = next((n for n, line in enumerate(lines) if line.startswith(("error", "  \xd7"))), 0)
    said, shown = "\n".join(lines[start:]), lines[-_LINES:]
    if len(lines) - start > _LINES:
        shown = [*lines[start : start + 3], "...", *shown[4:]]
    message = "\n".join([mask(f"{what} failed:"), *(mask(line)[:400] for line in shown)])
    # A build's own output may say anything.
    if _UNANSWERED.search(re.split(r"\[std(?:out|err)\]", said)[0]):
        return Unanswered(message)
    if found := _NOT_BUILT.search(said):
        return NotBuilt(message, found[1], found[2])
    return Unresolvable(message) if "No solution found" in said else BuildError(message)


def busy_address(error: Unanswered) -> str | None:
    """That of a request which is worth making again later."""
    found = re.search(r"https?://[^\s`)]+", str(error).partition("\n")[2])
    return found[0] if found and _BUSY.search(str(error)) else None


def undated(output: str) -> set[str]:
    """The packages of which uv passed over files, for want of their dates."""
    return {canonicalize_name(name) for name in _UNDATED.findall(output)}
