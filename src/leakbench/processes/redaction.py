"""Keeps passwords out of what a tool's output adds to messages and traces."""

import re

# A user and password before the host, even with a slash in them; a conda token after it.
_SECRET = re.compile(r"(?<=://)[^\s/@:]*(?::\S*)?@|(?<=/t/)[\w-]{16,}(?=/)")


def redact(text: str) -> str:
    return _SECRET.sub(lambda found: "" if found[0].endswith("@") else "TOKEN", text)
