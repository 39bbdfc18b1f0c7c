"""What a build from source can read besides its sources and its tools."""

import os
import re
from pathlib import Path

from leakbench.catalog.lock import Build
from leakbench.environments.cache.manifest import sha256
from leakbench.withholding import restored

# These say where a command runs and how it reaches the network. Any other may change a build.
_INCIDENTAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|HOSTNAME|COLUMNS|LINES|DISPLAY|STY|WINDOW(ID)?|INVOCATION_ID|TMPDIR|NETRC"
    r"|JOURNAL_STREAM|(NO|FORCE)_COLOR|COLORTERM|LS_COLORS|CI|(?i:.*_PROXY)|PYTHON.*|VIRTUAL_ENV.*"
    r"|(TERM|TMUX|KITTY|KONSOLE|GNOME|WAYLAND|VSCODE|WSL|WT_|SSH_|XDG_|DBUS_|SYSTEMD_|GPG_).*"
    r"|(GITHUB|ACTIONS|RUNNER|CI|SLURM|DASK|ASV|PYTEST|LEAKBENCH|UV|PIP|CONDA|SSL)_.*"
)


def outside_inputs(settings: Build) -> object:
    """For a key: the variables, and the content of the files that the settings name.

    Raises BuildError if a private setting is not given.
    """
    text = " ".join(map(restored, [*settings.env.values(), settings.before]))
    named = set(re.findall(r"\$\{?(\w+)", text))
    variables = {
        name: os.fsencode(value)
        for name, value in os.environ.items()
        if name in named or not _INCIDENTAL.fullmatch(name)
    }
    written = re.compile(r">>?\s*\S+")
    words = re.split(r"""[\s'"=:;,<|&()]+""", written.sub(" ", os.path.expandvars(text)))
    paths = (os.path.expanduser(word) for word in words)
    files = (one for one in paths if os.path.isabs(one) and os.path.isfile(one))
    return [variables, [sha256(Path(one)).hex() for one in files if os.access(one, os.R_OK)]]
